"""`mcp-prompts check`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_prompts_bridge import Image, Message, RenderedPrompt, Text
from mcp_prompts_bridge.lock.diff import changes_between
from mcp_prompts_bridge.lock.entry import Entry, Key, Sample, messages_of
from tests.guards.fakes import TOKEN
from tests.lock.prompts import CHANGES, OTHER, review
from tests.support.servers import case


@pytest.fixture
def server(project, replay):
    server = replay([review(), OTHER])
    project.use(server.entry)
    project.write()
    return server


@pytest.mark.parametrize(("changed", "line", "breaking"), CHANGES.values(), ids=CHANGES)
def test_a_change_is_shown_and_marked_if_it_breaks(project, server, changed, line, breaking):
    server.serve([changed, OTHER])

    checked = project.run("check")

    assert checked.exit_code == 1
    assert line in checked.stdout
    marked = [text.partition("BREAKING: ")[2] for text in checked.stdout.splitlines()]
    assert list(filter(None, marked)) == breaking
    assert "team/other" not in checked.stdout


def test_prompts_that_come_and_go_are_changes_until_they_are_locked(project, server):
    server.serve([review(), case("new", "Hi \x1b[2J")])

    changes = json.loads(project.run("check", "--json").stdout)["changes"]

    summary = [(change["name"], change["kind"], change["breaking"]) for change in changes]
    assert summary == [("new", "added", []), ("other", "removed", ["the prompt is removed"])]
    assert r"Hi \x1b[2J" in project.run("lock").stdout
    assert project.run("check").exit_code == 0


def test_a_sample_that_no_longer_renders_is_a_change(project, server):
    server.serve([review(role="tool"), OTHER])

    checked = project.run("check")

    assert (checked.exit_code, "+ no samples: it rejects" in checked.stdout) == (1, True)


def test_it_cannot_check_without_a_lock_or_an_unknown_name(project, server):
    assert project.run("check", "nothing").exit_code == 2
    assert project.run("check", "--server", "nobody").exit_code == 2
    assert project.run("check", "--lock", str(project.lock) + "x").exit_code == 2


def test_lint_findings_are_warnings_unless_strict(project, replay):
    def described(*names):
        return {"arguments": [{"name": name, "description": "Its " + name} for name in names]}

    server = replay(
        [
            case("clean", "Say <<a>>") | described("a"),
            case("bare", "Say <<a>>", arguments=["a"], description=" "),
            case("unused", "Say <<a>> 1") | described("a", "b"),
            case("old", "Hi", deprecated=True),
            case("hidden", "Hi", description="Says\u202e hi"),
            case("leaky", f"Use {TOKEN}"),
        ]
    )
    project.use(server.entry | {"samples": {"clean": {"a": TOKEN}}})
    project.write()

    checked = project.run("check")

    assert checked.exit_code == 0
    assert checked.stderr.replace("Warning: team/", "").splitlines() == [
        "bare: it has no description.",
        "bare: it has no description for the argument 'a'.",
        "hidden: it has hidden characters (U+202E RIGHT-TO-LEFT OVERRIDE) in the description.",
        "leaky: it has a GitHub token in message 1.",
        "old: it is deprecated.",
        "unused: the argument 'b' seems unused: no value tried changes the messages.",
    ]
    assert project.run("check", "--strict").exit_code == 1
    assert project.run("check", "--strict", "clean").exit_code == 0


def change(old, new):
    def entries(messages):
        sample = Sample({}, messages_of(RenderedPrompt("s", "p", tuple(messages))))
        return {Key("s", "p", None): Entry({}, (sample,))}

    return next(iter(changes_between(entries(old), entries(new))), None)


def turns(*pairs):
    return [Message(role, (Text(text),)) for role, text in pairs]


def test_a_message_that_only_moved_has_not_changed_its_role():
    old = turns(("user", "a"), ("assistant", "b"), ("user", "c"))

    assert change(old, turns(("system", "new")) + old).breaking == ()
    moved = turns(("user", "new"), ("user", "a"), ("system", "b"), ("user", "c"))
    assert change(old, moved).breaking == (
        "the role of message 3 changed from assistant to system",
    )


parts = st.builds(Text, st.text("a \r\n\u2028|", max_size=4)) | st.builds(
    Image.from_bytes, st.binary(max_size=1), st.just("image/png")
)
messages = st.lists(
    st.builds(
        Message, st.sampled_from(["user", "system"]), st.tuples(parts) | st.tuples(parts, parts)
    ),
    max_size=2,
)


@given(messages, messages)
def test_any_difference_shows_in_single_lines(old, new):
    found = change(old, new)

    assert (found is None) == (old == new)
    if found:
        assert any(line[0] in "+-" for line in found.diff)
        assert all(len(line.splitlines()) == 1 for line in found.diff)
