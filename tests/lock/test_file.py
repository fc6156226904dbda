"""The lockfile as git, editors and merges leave it."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_prompts_bridge import Bridge, ConfigError, PolicyError
from mcp_prompts_bridge.lock import check_lock, write_lock
from mcp_prompts_bridge.lock.entry import Digest, Entry, Key, Sample
from mcp_prompts_bridge.lock.file import Lockfile, read_lock, save_lock

# Every later release must read this. Add to it; never change it.
FORMAT_1 = r"""{
  "mcp-prompts-lock": 1,
  "scope": "all",
  "prompts": [
    {
      "server": "default", "name": "greet", "version": "1.0",
      "definition": {"arguments": [{"name": "who", "required": true}]},
      "samples": [
        {"arguments": {"who": "a"},
         "messages": [{"role": "user", "parts": [{"text": ["Hej\n", "a, på dig"]}]}]},
        {"arguments": {"who": "b"},
         "messages": [{"role": "user", "parts": {
           "$sha256": "2d2770e6db832e2a822c6748359a791777e0e0f430ab6e7fa4cbe80896086c0f"}}]}
      ]
    }
  ]
}
"""


@pytest.fixture
def source(tmp_path):
    greet = {"name": "greet", "version": "1.0", "template": "Hej\n{{ who }}, på dig"}
    (tmp_path / "greet.json").write_text(json.dumps(greet), "utf-8")
    return tmp_path / "greet.json"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "prompts.lock"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_format_1_reads_alike_however_it_was_saved(source, path, encoding, newline):
    path.write_text(FORMAT_1, encoding, newline=newline)

    assert check_lock(Bridge(source), path).changes == []
    assert Bridge(source, lock=path).get_prompt("greet", {"who": "c"}).text == "Hej\nc, på dig"


def test_a_merge_conflict_is_named_and_only_a_whole_lock_replaces_it(source, path):
    conflict = "\n".join(["<" * 7 + " HEAD", "  x", "=" * 7, "  y", ">" * 7 + " theirs", ""])
    path.write_text(FORMAT_1.replace('  "scope"', conflict + '  "scope"'), "utf-8")

    with pytest.raises(ConfigError, match="merge conflict at line 3"):
        Bridge(source, lock=path)
    with pytest.raises(ConfigError, match="merge conflict"):
        write_lock(Bridge(source), path, ["greet"])
    write_lock(Bridge(source), path)
    assert check_lock(Bridge(source), path).changes == []


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (FORMAT_1.replace('lock": 1', 'lock": 2').encode(), "format 2.*Upgrade"),
        (b'{"mcpServers": {}}', "some other file"),
        (FORMAT_1[:100].encode(), "not JSON.*line 6"),
        (FORMAT_1.encode("cp1252"), "UTF-8"),
        (FORMAT_1.replace('"samples"', '"smples"').encode(), "damaged at entry 1"),
    ],
    ids=["newer", "other", "cut short", "code page", "damaged"],
)
def test_a_file_that_is_not_understood_is_neither_trusted_nor_overwritten(
    source, path, content, reason
):
    path.write_bytes(content)

    with pytest.raises(ConfigError, match=reason):
        Bridge(source, lock=path)
    with pytest.raises(ConfigError, match=reason):
        write_lock(Bridge(source), path)
    assert path.read_bytes() == content


def test_a_missing_lock_fails_closed(source, path):
    with pytest.raises(ConfigError, match="does not exist"):
        Bridge(source, lock=path)


def test_an_entry_that_a_merge_doubled_is_refused(path):
    document = json.loads(FORMAT_1)
    path.write_text(json.dumps(document | {"prompts": document["prompts"] * 2}), "utf-8")

    with pytest.raises(ConfigError, match="'greet' of 'default' twice"):
        read_lock(path)


@given(st.text() | st.text("a\r\n\x7f\x85\u200b\u2028\u202e\U000e0061"))
def test_any_text_reads_back_and_nothing_in_the_file_is_hidden(path, text):
    sample = Sample({text: Digest.of(text)}, [{"role": "user", "parts": [{"text": [text]}]}])
    lock = Lockfile({Key(text, text, text): Entry({"title": text}, (sample,))})

    save_lock(lock, path)

    assert read_lock(path) == lock
    assert not set(path.read_bytes().decode()) & set("\r\x7f\x85\u200b\u2028\u202e\U000e0061")


def mutants(value):
    """`value` with one thing in it of the wrong shape."""
    yield from (None, 1, "x", [], {}, [1], {"$sha256": "0" * 64})
    if isinstance(value, dict):
        yield from (value | {key: m} for key in value for m in mutants(value[key]))
    if isinstance(value, list):
        yield from ([m, *value[1:]] for m in mutants(value[0]))


def test_no_damage_gives_anything_but_a_result_or_a_clear_error(source, path):
    refused = 0
    for document in mutants(json.loads(FORMAT_1)):
        path.write_text(json.dumps(document), "utf-8")
        try:
            locked = Bridge(source, lock=path)
        except ConfigError:
            refused += 1
            continue
        check_lock(locked, path)
        with suppress(PolicyError):
            locked.get_prompt("greet", {"who": "c"})

    assert refused > 50
