"""Files as people save and type them."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from mcp_prompts_bridge import Bridge, ConfigError, LimitError
from mcp_prompts_bridge._documents import parse_documents
from mcp_prompts_bridge.definitions import read_definitions

CLEAN = {
    "greet.json": '{\n"version": 1.10,\n"tags": ["no"],\n"template": "Hé {{ who }}\\n  bye"\n}\n',
    "greet.yaml": "version: 1.10\ntags: [no]\ntemplate: |-\n  Hé {{ who }}\n    bye\n",
    "greet.md": "---\nversion: 1.10\ntags: no\n---\nHé {{ who }}\n  bye\n",
}
SAVED = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: f"\n \n{text}\n\n".encode(),
    "capitals": lambda text: text.replace("version", "Version").replace("tags", "TAGS").encode(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", CLEAN)
def test_how_a_file_is_saved_changes_nothing(write, name, saved):
    bridge = Bridge(write(name, SAVED[saved](CLEAN[name])))
    [info] = bridge.list_prompts()
    assert (info.name, info.version, info.tags) == ("greet", "1.10", ("no",))
    assert bridge.get_prompt("greet", {"who": "you"}).text == "Hé you\n  bye"


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("p.json", '// c\n[{"template": "http://a /* b */ ,]", /* c */},]', "http://a /* b */ ,]"),
        ("p.json", '{"prompts": [null, {"template": "a\nb", "tags": null}]}', "a\nb"),
        ("p.JSON", '{"$schema": "x", "prompts": {"p": "a"}}', "a"),
        ("p.yml", "---\nname: p\ntemplate: a # why\n---\nname: q\u200cr\ntemplate: b\n---\n", "a"),
        ("p.yaml", "- &a {name: q, template: t}\n- {<<: *a, name: p}", "t"),
        ("p.yaml", "template: 007", "007"),
        ("p.yaml", "arguments:\n- name: a\n  default: en #or de\ntemplate: is {a}", "is en"),
        ("p.yaml", '{"name" : p, title: , template: "a, b"}', "a, b"),
        ("p.yaml", "input_variables: {a: {default: b}}\ntemplate: is {a}\nenabled: yes", "is b"),
        ("p.yaml", 'title: "a\u2028b"\nmessages: [{role: user, content: c}]', "c"),
        ("p.PROMPT.MD", "body", "body"),
        ("p.yaml", "arguments: {a: {default: no}}\ntemplate: is {a}", "is no"),
        ("p.yaml", "arguments: {a: {default: 1.50, type: number}}\ntemplate: is {a}", "is 1.50"),
        ("p.yaml", "arguments: {a: {default: 2024-01-02}}\ntemplate: is {a}", "is 2024-01-02"),
        ("p.yaml", "arguments: {a: {default: [1, x]}}\ntemplate: is {a}", 'is [1, "x"]'),
        ("p.md", "    code\n\n---\n\nafter a rule", "    code\n\n---\n\nafter a rule"),
        ("p.md", "---\n---\n\nbody\n---\nmore", "body\n---\nmore"),
        ("p.md", " ---\ntags: a\n---\xa0\nbody", "body"),
        ("p.md", "  ---\n  title: |\n    ---\n  ---\nbody", "body"),
        ("p.md", "--- # settings\ntags: a\n---\nbody", "body"),
        ("p.md", '---json\n{"tags": "a"}\n---\nbody', "body"),
        ("p.prompt.md", "--- \nmode: agent\nmodel: x\nargument-hint: [a]\n--- \nbody", "body"),
        ("p.md", "---\nmessages: [{role: system, content: a}]\n---\nb", "a\n\nb"),
    ],
)
def test_ordinary_ways_to_type_a_prompt(write, name, content, text):
    assert Bridge(write(name, content)).get_prompt("p").text == text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("p.json", '{\n"name": "p"\n"template": "x"}', "line 3, column 1: .*Expecting ','"),
        ("p.json", '{"template": "C:\\Users"}', "line 1, .*backslash twice"),
        ("p.json", '{"template": "a",\n"template": "b"}', "line 2: the key 'template' is there"),
        ("p.json", '[{"name": "a", "template": "x"}, {"template": "y"}]', "prompt 2 .*a name"),
        ("p.json", '"text"', "prompt 1: it must be a mapping"),
        ("p.yaml", "name: p\ntemplate: {{ a }}", "line 2: .*in quotes"),
        ("p.yaml", "name: p\ntemplate: Note: this", "line 2, .*in quotes"),
        ("p.yaml", "template: Fix é bug #12 now", "line 1: '#' would cut"),
        ("p.yaml", "Template: Fix #12 now", "line 1: '#' would cut"),
        ("p.yaml", "prompts:\n  p: Fix #12 now", "line 2: '#' would cut"),
        ("p.yaml", "messages:\n- role: user\n  content:\n  - Fix #12", "line 4: '#' would cut"),
        ("p.yaml", "arguments:\n- name: a\n  default: #fff", "line 3: '#' would cut"),
        ("p.md", "---\ndescription: Fix #12\n---\nbody", "line 2: '#' would cut"),
        ("p.yaml", "- {name: p, template: Hello, world}", "line 1: .*a comma cuts"),
        ("p.md", "---\nenabled: false\n---\nbody", "a prompt cannot turn itself off"),
        ("p.md", "+++\ntags = []\n+++\nbody", "line 1: write the front matter as YAML"),
        ("p.yaml", "arguments: {a: {type: number, default: 1e999}}", ".*must be a number"),
        ("p.yaml", "template: *bold* text", "line 1"),
        ("p.yaml", "template: !important text", "line 1: '!' starts a YAML tag"),
        ("p.yaml", "messages:\n\t- role: user", "line 2, .*not tabs"),
        ("p.yaml", "template: a\ntemplate: b", "line 2: the key 'template' is there twice"),
        ("p.yaml", "template: a\nmetadata:\n\xa0\xa0version: 2", "line 3: .*no-break"),
        ("p.yaml", "name: p\ntemplate: a\x1b", "line 2: .*U\\+001B"),
        ("p.yaml", "template: &a [*a]", "line 1: .*no anchor"),
        ("p.md", "---\ntags: [a]\nbody", "line 1: .*no closing line"),
        ("p.md", "---\na: b\nc: d: e\n---\nbody", "line 3, "),
        ("p.md", "---\ndescripton: a\n---\nbody", ".*Did you mean 'description'"),
        ("p.md", "one\ncafé".encode("cp1252"), "line 2: .*Save the file as UTF-8"),
        ("p.md", "body".encode("utf-16"), "line 1: .*Save the file as UTF-8"),
        ("p.md", "body".encode("utf-16-le"), "line 1: .*Save the file as UTF-8"),
        ("p.md", "\n", "it is empty"),
        ("p.json", "```json\n{}\n```", "line 1: remove the Markdown code fence"),
        ("p.json", '{"name":\xa0"p"}', "line 1, .*no-break"),
        ("p.yaml", "name:\xa0p\ntemplate: a", "line 2, .*no-break"),
        ("p.txt", "body", "a prompt file's name ends with"),
    ],
)
def test_a_broken_file_gives_file_place_and_cause(write, name, content, cause):
    with pytest.raises(ConfigError, match=rf"{name}: {cause}"):
        read_definitions(write(name, content))


MANY = {
    "p.json": """[ // {
        {"name": "a", "template": "} \\" {", "metadata": {}},
        {"name": "b", "arguments": [
            {"name": "x", "type": "string"}], "messages": [
            {"role": "user", "content": "{{ x }}"}]}]""",
    "p.yaml": """prompts:
        a: text
        b: {arguments: [
            {name: x, type: string}], messages: [
            {role: user, content: "{{ x }}"}]}""",
}


@pytest.mark.parametrize("name", MANY)
@pytest.mark.parametrize(
    ("right", "wrong", "place"),
    [
        ("{{ x }}", "{{ y }}", "{{ y }} is not among"),
        ("string", "strong", "argument 'x' (line 4): there is no type"),
        ("user", "bot", "message 1 (line 5): there is no role"),
    ],
)
def test_an_error_of_meaning_gives_its_line(write, name, right, wrong, place):
    with pytest.raises(ConfigError) as refusal:
        read_definitions(write(name, MANY[name].replace(right, wrong)))
    assert f"{name}: prompt 'b' (line 3): {place}" in str(refusal.value)


def test_a_readme_is_told_from_a_prompt_about_one(write, folder):
    for name in ("README.md", "Readme.de.MD", "README_zh-CN.md", "readme_a.md", "readme.prompt.md"):
        write(name, "text")
    write("readme.yaml", "name: b\ntemplate: text")
    assert {prompt.name for prompt in read_definitions(folder)} == {"readme", "readme_a", "b"}


def test_input_past_a_limit_is_refused(write):
    laughs = "a0: &a0 [x]\n" + "".join(
        f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30)
    )
    for name, content, cause in [
        ("big.md", b"x" * (16 * 1024 * 1024 + 1), "file_bytes"),
        ("laughs.yaml", laughs, "aliases expand"),
        ("deep.yaml", "[" * 500 + "]" * 500, "nested"),
        ("deep.json", "[" * 100_000, "nested"),
    ]:
        with pytest.raises(LimitError, match=rf"{name}: .*{cause}"):
            read_definitions(write(name, content))


DATA = st.recursive(
    st.booleans() | st.integers() | st.text(st.sampled_from("ab \"'\\/*,]}#:-1.\né"), max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/*"), inner, max_size=3),
    max_leaves=8,
)


@given(DATA)
def test_data_is_read_back_from_json_with_comments_and_from_yaml(data):
    commented = f'/* " */ [{json.dumps(data, indent=1)}, // "\n]'
    assert parse_documents(commented, ".json", 10**6) == [[data]]
    assert parse_documents(yaml.safe_dump([data, data]), ".yaml", 10**6) == [[data, data]]
