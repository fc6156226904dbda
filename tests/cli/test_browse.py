import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_prompts_bridge import Bridge
from mcp_prompts_bridge.cli.output import echo_json, safe
from tests.support.servers import case


def test_list_in_a_pipe_is_one_tab_separated_line_per_prompt(cli):
    assert cli("list -s prompts.yaml").stdout.splitlines() == [
        "greet\tdefault\t1.0\t\tsocial\twho [mood]\tSay hello",
        "chat\tdefault\t\t\t\t\t",
        "echo\tdefault\t\t\t\ttext\t",
    ]


@pytest.mark.parametrize("option", ["--name REE", "--description HELLO", "--tag social"])
def test_list_filters_and_gives_json(cli, option):
    [listed] = json.loads(cli(f"list --json -s mine=prompts.yaml {option}").stdout)

    assert (listed["server"], listed["name"], listed["tags"]) == ("mine", "greet", ["social"])
    assert [(a["name"], a["required"]) for a in listed["arguments"]] == [
        ("who", True),
        ("mood", False),
    ]


def test_list_shows_the_sources_that_work_and_names_those_that_do_not(cli, project):
    broken = {"command": sys.executable, "args": ["-c", "raise SystemExit(3)"]}
    (project / "mcp.json").write_text(json.dumps({"mcpServers": {"broken": broken}}))

    result = cli("list --json -c mcp.json -s mine=prompts.yaml", exits=1)

    assert len(json.loads(result.stdout)) == 3
    assert result.stderr.count("'broken'") == 1


def test_get_prints_one_user_message_bare_and_others_under_their_roles(cli):
    assert cli("get greet who=a=b -s prompts.yaml").stdout == "Hello a=b, be calm\n"

    shown = cli("get chat -s prompts.yaml").stdout

    plain = shown.replace("\x1b[1m", "").replace("\x1b[0m", "")
    assert plain == "[system]\nBe brief.\n\n[user]\nLook\n\n[image/png, 3 bytes]\n"


def test_get_as_json_loses_nothing(cli):
    rendered = json.loads(cli("get chat --json -s prompts.yaml").stdout)

    assert rendered["digest"] == Bridge("prompts.yaml").get_prompt("chat").digest
    assert rendered["messages"][1] == {
        "role": "user",
        "parts": [
            {"type": "text", "text": "Look"},
            {"type": "image", "base64": "AAAA", "mime_type": "image/png"},
        ],
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("source", ["@value.txt", "@-"])
def test_a_value_comes_from_a_file_however_it_was_saved(cli, project, encoding, source):
    data = "né\r\n@two".encode(encoding)
    (project / "value.txt").write_bytes(data)

    result = cli(f"get echo text={source} --json -s prompts.yaml", input=data)

    assert json.loads(result.stdout)["text"] == "né\n@two"


def test_a_value_can_start_with_an_at_sign(cli):
    assert cli("get echo text=@@ann -s prompts.yaml").stdout == "@ann\n"


@pytest.mark.parametrize(
    ("line", "exits", "cause"),
    [
        ("get gret -s prompts.yaml", 1, "Did you mean 'greet'"),
        ("get greet -s prompts.yaml", 1, "required argument 'who'"),
        ("get greet --version 2 -s prompts.yaml", 1, "no version '2'"),
        ("get chat -s a=prompts.yaml -s b=prompts.yaml", 1, "Choose one with --server."),
        ("get echo text=@private -s prompts.yaml", 1, "write @@"),
        ("get echo private -s prompts.yaml", 2, "not KEY=VALUE"),
        ("get echo text=a text=private -s prompts.yaml", 2, "given twice"),
        ("get greet who=@- mood=@- -s prompts.yaml", 2, "stdin"),
        ("list -s absent/", 1, "no file or folder"),
        ("list -c absent.json", 1, "absent.json"),
        ("list --server other -s prompts.yaml", 1, "no server 'other'"),
        ("list --store prompts.yaml", 1, "not a database"),
        ("list", 2, "-c CONFIG"),
        ("list -s prompts.yaml -s b=prompts.yaml", 2, "need names"),
        ("list -s a=prompts.yaml -s a=prompts.yaml", 2, "Two sources"),
        ("lst", 2, "Did you mean 'list'"),
    ],
)
def test_a_failure_is_one_message_and_no_output(cli, line, exits, cause):
    result = cli(line, exits)

    assert result.stdout == ""
    assert result.stderr.count("Error: ") == 1
    assert cause in result.stderr
    assert "private" not in result.stderr


@pytest.mark.sdk
def test_a_servers_text_stays_text(cli, project, replay):
    hostile = "a\x1b]0;title\x07\x9b2J\rb\u202e"
    served = case("evil\x1b[31m\nrow", hostile, description=hostile)
    entry = replay([served]).entry
    (project / "mcp.json").write_text(json.dumps({"mcpServers": {"team": entry}}))
    name = f"'{served['name']}'"

    listed, got = cli("list -c mcp.json").stdout, cli(f"get {name} -c mcp.json").stdout
    as_json = cli(f"get {name} --json -c mcp.json").stdout

    assert listed.startswith("evil\\x1b[31m row\tteam\t")
    assert got == "a\\x1b]0;title\\x07\\x9b2J\\rb\\u202e\n"
    assert json.loads(as_json)["text"] == hostile
    assert (listed + as_json).replace("\t", "").replace("\n", "").isprintable()


@given(st.text(st.characters(max_codepoint=0xA0) | st.characters()))
def test_no_text_prints_a_control_code_and_json_reads_back(capsys, text):
    echo_json(text)
    printed = capsys.readouterr().out

    assert json.loads(printed) == text
    for shown in (printed, safe(text).replace("\r\n", "")):
        assert not [c for c in shown if (c < " " or "\x7f" <= c < "\xa0") and c not in "\t\n"]


def test_get_from_a_file_imports_nothing_heavy_and_writes_utf8(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")  # As in a pipe on Windows.
    command = ["-m", "mcp_prompts_bridge.cli", "get", "echo", "text=日本", "-s", "prompts.yaml"]

    ran = subprocess.run([sys.executable, "-X", "importtime", *command], capture_output=True)

    assert ran.stdout.decode() == "日本\n"
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.decode().splitlines()}
    assert "click" in imported
    assert not imported & {"mcp", "rich", "sqlalchemy", "asyncio", "pydantic", "opentelemetry"}
