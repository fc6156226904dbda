"""Placeholders, arguments, includes, attachments and versions."""

import json
import tracemalloc
from base64 import b64encode
from math import nan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_prompts_bridge import (
    ArgumentError,
    Audio,
    ConfigError,
    File,
    Image,
    LimitError,
    Limits,
    PromptNotFoundError,
    Text,
)
from mcp_prompts_bridge.definitions import PromptSet, parse_definition, read_definitions

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(32))
BRACY = st.text(st.sampled_from("{}\\ ab\n$é"), max_size=20)


def render(values, **stated):
    prompts = PromptSet("files", [parse_definition({"name": "p", **stated})], Limits())
    return prompts.render(prompts.listing.find("p"), values).text


def user(*content):
    return [{"role": "user", "content": list(content)}]


def including(name, *others):
    return {"name": name, "messages": [{"include": other} for other in others]}


@pytest.mark.parametrize(
    ("template", "arguments", "expected"),
    [
        ("{{a}} {{ a }} {{\ta\n}}", None, "A A A"),
        ('{"k": {{ a }}} {"x": {"y": 1}}', None, '{"k": A} {"x": {"y": 1}}'),
        ("{{{ a }}}", None, "{A}"),
        (r"\{{ a }} {{ a }}", None, "{{ a }} A"),
        ("{{ a | upper }} {% if a %} {{}} {{ a }}", None, "{{ a | upper }} {% if a %} {{}} A"),
        ("{a} {{ a }}", None, "{a} A"),
        ('{a} {other} {"k": {a}} { a }', ["a"], 'A {other} {"k": A} { a }'),
        (r"\{{a}} {a}", ["a"], "{{a}} A"),
        ("{{ a }}[{{ b }}]", ["a", {"name": "b", "required": "false"}], "A[]"),
        ("{{ a }} {{ b }}", {"a": None, "b": {"default": "{{ a }}"}}, "A {{ a }}"),
        ("{{ a }} {{ b c }}", ["a", {"name": "b c", "default": 0}], "A 0"),
    ],
)
def test_placeholders(template, arguments, expected):
    assert render({"a": "A"}, template=template, arguments=arguments) == expected


@given(BRACY, BRACY)
def test_a_value_is_never_expanded(a, b):
    values = {"a": a + "{{ b }}{b}", "b": b}
    for template in ("<{{ a }}|{{ b }}>", "<{a}|{b}>"):
        assert render(values, template=template, arguments=["a", "b"]) == f"<{values['a']}|{b}>"


@given(BRACY)
def test_any_text_can_be_escaped(text):
    assert render({}, template="." + text.replace("{{", r"\{{")) == "." + text


def test_placeholders_become_required_arguments(load):
    bridge = load({"name": "p", "template": "{{ b }} {{ a }} {{ b }}"})
    assert [(a.name, a.required) for a in bridge.prompt("p").info().arguments] == [
        ("b", True),
        ("a", True),
    ]


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ({"template": "{{ cod }}", "arguments": ["code"]}, r"Did you mean 'code'\?.*\\\{\{"),
        ({"template": "{{ a }}", "arguments": []}, "not among its arguments"),
        ({"template": "{{ a }} {b}", "arguments": ["a", "b"]}, r"mixes \{\{ a \}\} with \{b\}"),
        ({"messages": user("{{ a }}", "{a}"), "arguments": ["a"]}, "mixes"),
        ({"template": "x", "messages": user("y")}, "both"),
        ({"template": " "}, "needs a 'template' or 'messages'"),
        ({"tempalte": "x"}, "Did you mean 'template'"),
        ({"template": "x", "system": "y"}, "system text goes in 'messages'"),
        ({"template": "x", "version": "1", "metadata": {"version": "2"}}, "differs"),
        ({"template": "x", "metadata": {"version": 1.10}}, "version must be text"),
        ({"template": "x", "name": "a\x1b[0m"}, "visible characters"),
        ({"messages": [{"role": "bot", "content": "x"}]}, "message 1: there is no role 'bot'"),
        ({"messages": [{"content": "x"}]}, "'role' and 'content'"),
        ({"messages": user({"type": "image", "data": "!"})}, "base64"),
        ({"messages": user({"image": "a.png"})}, "only a prompt file can name a path"),
        ({"messages": user({"type": "file", "path": "a.txt"})}, "only a prompt file"),
        ({"template": "x", "arguments": ["a", "a"]}, "argument 'a': it is declared twice"),
        ({"template": "x", "arguments": [{"name": "a", "type": "intger"}]}, "'integer'"),
        ({"template": "x", "arguments": [{"name": "a", "choices": [1]}]}, "no key 'choices'"),
        ({"template": "x", "arguments": [{"name": "a", "required": "maybe"}]}, "true or false"),
        ({"template": "x", "arguments": {"a": {"enum": [1], "default": 2}}}, "its default must"),
        ({"template": "x", "arguments": {"a": {"type": "number", "default": nan}}}, "a number"),
        ({"template": "x", "arguments": {"a": "string"}}, "say what its value is"),
    ],
)
def test_a_wrong_definition_names_its_cause(stated, cause):
    with pytest.raises(ConfigError, match=cause):
        parse_definition({"name": "p"} | stated)


@pytest.mark.parametrize(
    ("rule", "good", "bad"),
    [
        ({"type": "integer"}, ["5", 5, -3], ["5.5", "1_0", "\u0665", "", True, "9" * 5000]),
        ({"type": "number"}, ["1.50", 2, "1e3"], ["nan", "inf", "1,5"]),
        ({"type": "boolean"}, [True, "false", "True"], ["maybe", 2]),
        ({"type": "array"}, [[1], "[]"], ["{}", "[" * 5000]),
        ({"type": "object"}, [{"k": 1}], ["[]", "secret"]),
        ({"enum": ["x", 1]}, ["x", 1, "1"], ["X", "secret"]),
        ({"type": "integer", "enum": ["1", 2]}, [1, "2"], [3]),
        ({"max_length": 3}, ["ééé", ""], ["secret"]),
    ],
)
def test_values_are_checked_at_render(load, rule, good, bad):
    prompt = load({"name": "p", "template": "{{ a }}", "arguments": {"a": rule}}).prompt("p")
    for value in good:
        assert prompt.render({"a": value}).text == (
            value if isinstance(value, str) else json.dumps(value)
        )
    for value in bad:
        with pytest.raises(ArgumentError, match=r"prompt 'p'.*the argument 'a'") as refusal:
            prompt.render({"a": value})
        assert "secret" not in str(refusal.value)


def test_a_blank_form_field_gives_the_default():
    arguments = {"n": {"type": "integer", "default": 5}, "s": {"default": "x"}}
    assert render({"n": "", "s": ""}, template="{{n}}[{{s}}]", arguments=arguments) == "5[]"


def test_choices_complete(load):
    arguments = {"a": {"enum": ["Python", "perl", "go"]}, "b": None}
    prompt = load({"name": "p", "template": "{{ a }}", "arguments": arguments}).prompt("p")
    assert (prompt.complete("a", "p"), prompt.complete("b")) == (["Python", "perl"], [])


def test_versions(load, caplog):
    bridge = load(
        {"name": "p", "version": "1.9", "deprecated": "true", "template": "old"},
        {"name": "p", "metadata": {"version": "1.10"}, "template": "new"},
        including("highest", "p"),
        {"name": "pinned", "messages": [{"include": "p", "version": "1.9"}]},
    )
    assert [bridge.get_prompt(n).text for n in ("p", "highest", "pinned")] == ["new", "new", "old"]
    assert [bridge.get_prompt("p", version="1.9").text for _ in range(2)] == ["old", "old"]
    assert caplog.text.count("deprecated") == 1
    with pytest.raises(PromptNotFoundError, match=r"'1\.10', '1\.9'"):
        bridge.get_prompt("p", version="1.1")


def test_an_include_brings_its_messages_and_arguments(load):
    arguments = {"who": None, "tone": {"default": "calm", "enum": ["calm", "loud"]}}
    bridge = load(
        {"name": "base", "role": "system", "template": "{who} {tone}", "arguments": arguments},
        {"name": "open", "include": "base", "template": "{{ task }}"},
        {"name": "bound", "include": {"include": "base", "arguments": {"who": "Dr {{ n }}"}}},
    )
    listed = bridge.prompt("open").info().arguments
    assert [(a.name, a.required) for a in listed] == [
        ("task", True),
        ("who", True),
        ("tone", False),
    ]
    rendered = bridge.get_prompt("open", {"task": "go", "who": "{tone}"})
    assert [(m.role, m.text) for m in rendered.messages] == [
        ("system", "{tone} calm"),
        ("user", "go"),
    ]
    assert bridge.get_prompt("bound", {"n": "No", "tone": "loud"}).text == "Dr No loud"
    with pytest.raises(ArgumentError, match="'tone' must be one of"):
        bridge.get_prompt("bound", {"n": "No", "tone": "odd"})


@pytest.mark.parametrize(
    ("prompts", "cause"),
    [
        ([including("a", "b"), including("b", "c"), including("c", "b")], "a -> b -> c -> b"),
        ([including("a", "a")], "a -> a"),
        ([including("a", "bas"), {"name": "base", "template": "x"}], "Did you mean 'base'"),
        ([{"name": "a", "template": "x"}, {"name": "a", "template": "y"}], "there twice"),
    ],
)
def test_a_set_that_does_not_fit_together(load, prompts, cause):
    with pytest.raises(ConfigError, match=rf"prompts\.json: prompt 'a': .*{cause}"):
        load(*prompts)


@pytest.mark.parametrize("order", [1, -1])
def test_includes_go_sixteen_deep(load, order):
    chain = [{"name": "p0", "template": "end"}]
    chain += [including(f"p{n}", f"p{n - 1}") for n in range(1, 2000)]
    assert load(*chain[:17][::order]).get_prompt("p16").text == "end"
    with pytest.raises(LimitError, match=r"16 deep: p17 -> p16 -> .* -> p0"):
        load(*chain[:18][::order])
    with pytest.raises(LimitError, match="16 deep"):
        load(*chain[::order])


def test_an_include_explosion_is_refused(load):
    layers = [including(f"p{n}", *[f"p{n - 1}"] * 10) for n in range(1, 15)]
    with pytest.raises(LimitError, match="includes expand"):
        load({"name": "p0", "template": "x"}, *layers)


def test_an_oversized_render_is_refused_before_it_is_built(load):
    swell = {"include": "p", "arguments": {"a": "{{ a }}" * 1000}}
    bridge = load({"name": "p", "template": "{{ a }}" * 1000}, {"name": "q", "include": swell})
    value = {"a": "x" * 100_000}
    tracemalloc.start()
    try:
        for name in "pq":
            with pytest.raises(LimitError, match="reply_bytes"):
                bridge.get_prompt(name, value)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_attachments_render_and_travel_with_the_definition(load, write, folder):
    write("media/1\u202fPM.png", PNG)
    write("media/beep.wav", b"RIFF\0\0\0\0WAVEfmt ")
    write("media/spec.pdf", b"%PDF-1.4 \xff")
    write("media/schema.json", '{"not a prompt": "{{ a }}"}')
    blocks = user(
        {"type": "text", "text": "{{ a }}", "annotations": {"priority": 1}},
        {"image": "media\\1\u202fPM.png"},
        {"type": "audio", "path": "media/beep.wav"},
        {"file": "./media/spec.pdf"},
        {"file": "media/schema.json"},
        {"type": "image", "data": b64encode(PNG).decode(), "mimeType": "image/png"},
    )
    bridge = load({"name": "p", "messages": blocks})
    parts = bridge.get_prompt("p", {"a": "A"}).messages[0].parts
    assert [type(part) for part in parts] == [Text, Image, Audio, File, Text, Image]
    assert (parts[0].text, parts[0].annotations.priority) == ("A", 1)
    assert parts[1].data == parts[5].data == PNG
    assert (parts[3].filename, parts[3].mime_type) == ("spec.pdf", "application/pdf")
    assert parts[4].text == 'Contents of file:///schema.json:\n{"not a prompt": "{{ a }}"}'
    [definition] = read_definitions(folder)
    assert parse_definition(json.loads(json.dumps(definition.to_mapping()))) == definition


@pytest.mark.parametrize("path", ["../outside.txt", "..\\outside.txt", "link.txt", "{absolute}"])
def test_a_path_stays_inside_the_folder(load, folder, path):
    (outside := folder.parent / "outside.txt").write_text("private")
    (folder / "link.txt").symlink_to(outside)
    with pytest.raises(ConfigError, match="must stay inside"):
        load({"name": "p", "messages": user({"file": path.format(absolute=outside)})})


def test_one_attachment_many_times_is_refused(load, write):
    write("big.txt", "x" * 1000)
    with pytest.raises(LimitError, match="attach"):
        load(
            {"name": "p", "messages": user(*[{"file": "big.txt"}] * 100)},
            limits=Limits(reply_bytes=10_000),
        )


def test_placeholders_in_the_uri_of_a_resource(load):
    def prompt(**content):
        return {"name": "p", "messages": user({"resource": {"uri": "doc://{{ a }}", **content}})}

    [part] = load(prompt(text="On {{ a }}")).get_prompt("p", {"a": "tea"}).messages[0].parts
    assert (part.uri, part.text) == ("doc://tea", "Contents of doc://tea:\nOn tea")
    with pytest.raises(ConfigError, match="placeholders in its uri"):
        parse_definition(prompt(blob="AAAA"))


WORDS = st.sampled_from(
    [
        "name",
        "template",
        "messages",
        "role",
        "user",
        "content",
        "arguments",
        "type",
        "default",
        "enum",
        "required",
        "include",
        "text",
        "integer",
        "number",
        "array",
        "image",
        "data",
        "resource",
        "blob",
        "uri",
        "metadata",
        "tags",
        "max_length",
        "{{a}}",
        "a",
        "1",
    ]
)
DATA = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers(-1, 3) | st.floats() | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


@given(DATA, st.sampled_from(range(4)))
def test_any_data_is_refused_or_survives_the_trip_through_json(data, place):
    stated = [
        {"template": "{a}", "arguments": [{"name": "a", "default": data}]},
        {"template": "x", "arguments": data},
        {"messages": user(data)},
        {"template": "x"} | (data if isinstance(data, dict) else {"include": data}),
    ][place]
    try:
        definition = parse_definition({"name": "p"} | stated)
    except ConfigError:
        return
    saved = json.dumps(definition.to_mapping(), allow_nan=False, ensure_ascii=False).encode()
    assert parse_definition(json.loads(saved)) == definition
