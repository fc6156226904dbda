"""Listing, finding and rendering prompts."""

import dataclasses
import datetime
import enum
import json
import logging

import pytest

from mcp_prompts_bridge import (
    ArgumentError,
    Bridge,
    ConfigError,
    PromptNotFoundError,
    ServerUnavailableError,
)
from tests.support.judge import expected
from tests.support.servers import CASES, case, over_http

DOWN = {"command": "no-such-command"}


class Size(enum.Enum):
    LARGE = "large"


@dataclasses.dataclass
class Point:
    x: int


@pytest.mark.sdk
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_every_case_is_rendered_whole(transport, replay, open_bridge):
    entry = replay(CASES, "--page", 7).entry
    with over_http(entry) as url:
        bridge = open_bridge(url if transport == "http" else entry)
        assert [info.name for info in bridge.list_prompts()] == [each["name"] for each in CASES]
        for each in CASES:
            rendered = bridge.get_prompt(each["name"], each["call"])
            parts = [(m.role, part) for m in rendered.messages for part in m.parts]
            for (role, part), (want_role, kind, payload) in zip(parts, expected(each), strict=True):
                assert (role, type(part).__name__.lower()) == (want_role, kind)
                assert part.text.endswith(payload) if kind == "text" else part.base64 == payload


@pytest.mark.anyio
async def test_async_twins_agree_with_sync_calls_made_inside_the_loop(replay):
    async with Bridge(replay().entry) as bridge:
        prompt = bridge.prompt("with_arguments", {"text": "a"})
        assert await bridge.alist_prompts() == bridge.list_prompts()
        assert await prompt.ainfo() == prompt.info()
        assert await prompt.arender() == prompt.render()
        assert await bridge.aget_prompt("plain") == bridge.get_prompt("plain")


def test_listing_filters(replay, open_bridge):
    team = replay([case("Review", "x", _meta={"tags": ["code", "ops"]}), case("greet", "x")])
    mine = replay([case("review", "x", description="Finds a BUG", tags=["code"])])
    bridge = open_bridge(servers={"team": team.entry, "mine": mine.entry})

    def found(**filters):
        return [f"{info.server}/{info.name}" for info in bridge.list_prompts(**filters)]

    assert found() == ["team/Review", "team/greet", "mine/review"]
    assert found(name="VIEW") == found(tags="code") == ["team/Review", "mine/review"]
    assert found(description="bug") == found(server="mine") == ["mine/review"]
    assert found(tags=["ops", "code"]) == ["team/Review"]
    with pytest.raises(ConfigError, match="Did you mean 'team'"):
        found(server="taem")


def test_a_listing_raises_for_a_failed_source_unless_told_to_skip_it(replay, open_bridge, caplog):
    bridge = open_bridge(servers={"up": replay().entry, "down": DOWN})
    with pytest.raises(ServerUnavailableError, match="server 'down'"):
        bridge.list_prompts()

    listing = bridge.list_prompts(skip_unavailable=True)

    assert (len(listing), list(listing.unavailable)) == (20, ["down"])
    assert [r.levelno for r in caplog.records if "'down'" in r.getMessage()] == [logging.WARNING]


def test_a_bare_name_must_be_unique(replay, open_bridge):
    servers = {name: replay([case("same", name), case(name, name)]).entry for name in "ab"}
    bridge = open_bridge(servers=servers)
    with pytest.raises(PromptNotFoundError, match=r"'a' and 'b'.*server="):
        bridge.get_prompt("same")
    assert bridge.get_prompt("same", server="b").text == bridge.get_prompt("b").text == "b"


def test_an_outage_never_selects_another_servers_prompt(replay, open_bridge):
    bridge = open_bridge(servers={"up": replay().entry, "down": DOWN})
    with pytest.raises(ServerUnavailableError, match="server="):
        bridge.get_prompt("plain")
    assert bridge.get_prompt("plain", server="up").server == "up"


def test_naming_a_server_touches_no_other(replay, open_bridge):
    other = replay()
    open_bridge(servers={"a": replay().entry, "b": other.entry}).get_prompt("plain", server="a")
    assert other.requests("initialize") == []


@pytest.mark.parametrize(
    ("name", "arguments", "error", "words"),
    [
        ("with_argumnets", {}, PromptNotFoundError, "Did you mean 'with_arguments'"),
        ("with_arguments", {"txet": "a"}, ArgumentError, "Did you mean 'text'"),
        ("with_arguments", {"style": "a"}, ArgumentError, "required argument 'text'"),
        ("with_arguments", {"text": None}, ArgumentError, "required argument 'text'"),
        ("with_arguments", {"text": object()}, ArgumentError, "'text' .object. cannot be sent"),
        ("with_arguments", {"text": "\ud800"}, ArgumentError, "not valid Unicode"),
        ("with_arguments", ["text"], ArgumentError, "must be a mapping"),
        ("plain", {"text": "a"}, ArgumentError, "takes none"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_sent(name, arguments, error, words, replay, open_bridge):
    server = replay()
    with pytest.raises(error, match=words):
        open_bridge(server.entry).get_prompt(name, arguments)
    assert server.requests() == []


def test_values_go_as_text_or_json(replay, open_bridge):
    echo = open_bridge(replay([case("echo", "<<v>>", arguments=["v"])]).entry).prompt("echo")
    day = datetime.date(2027, 1, 2)
    values = ["", '"q"', 5, False, ["é", 1], {"on": day}, day, Size.LARGE, Point(1), {2, 1}]
    assert [echo.render({"v": value}).text for value in values] == [
        *("", '"q"', "5", "false", '["é", 1]', '{"on": "2027-01-02"}', "2027-01-02", "large"),
        *(json.dumps({"x": 1}), "[1, 2]"),
    ]


def test_values_of_the_call_win_over_bound_ones(replay, open_bridge):
    bound = {"text": "a", "style": "dry"}
    prompt = open_bridge(replay().entry).prompt("with_arguments", bound)
    bound["style"] = "changed later"
    assert prompt.render({"text": "b", "style": None}).text == "Summarize b in dry style."
    assert prompt.bind({"style": "wet"}).render().text == "Summarize a in wet style."


def test_a_refusal_never_rests_on_an_old_listing(replay, open_bridge):
    server = replay([case("a", "old"), case("gone", "x")])
    bridge = open_bridge(server.entry)
    bridge.list_prompts()

    server.serve([case("a", "<<x>>", arguments=["x"]), case("gone", "x")])
    assert bridge.get_prompt("a", {"x": "new argument"}).text == "new argument"
    server.serve([case("a", "x", arguments=["x", "y"]), case("gone", "x")])
    with pytest.raises(ArgumentError, match="required argument 'y'"):
        bridge.get_prompt("a", {"x": "1"})
    server.serve([case("b", "new prompt"), case("gone", "x")])
    assert bridge.get_prompt("b").text == "new prompt"
    server.serve([])
    with pytest.raises(PromptNotFoundError):
        bridge.get_prompt("gone")


def test_each_render_is_one_live_request_on_one_connection(replay, open_bridge):
    server = replay()
    bridge = open_bridge(server.entry)
    assert {bridge.get_prompt("plain").origin for _ in range(3)} == {"live"}
    methods = ("initialize", "prompts/list", "prompts/get")
    assert [len(server.requests(method)) for method in methods] == [1, 1, 3]


def test_as_system_and_split(replay, open_bridge):
    bridge = open_bridge(replay().entry)

    def roles(name, **options):
        halves = bridge.get_prompt(name, **options).split()
        return [[message.role for message in half.messages] for half in halves]

    assert roles("consecutive_user") == [[], ["user", "user"]]
    assert roles("consecutive_user", as_system="first") == [["system"], ["user"]]
    assert roles("consecutive_user", as_system="all") == [["system", "system"], []]
    assert roles("system_role") == [["system"], ["user"]]


def test_a_link_that_the_server_does_not_offer_stays_a_line(replay, open_bridge):
    link = {"type": "resource_link", "uri": "docs://absent", "name": "guide"}
    rendered = open_bridge(replay([case("a", link)]).entry).get_prompt("a")
    assert rendered.text == "Link to guide: docs://absent"


def test_a_server_without_completions_suggests_nothing(replay, open_bridge):
    assert open_bridge(replay().entry).prompt("with_arguments").complete("style", "d") == []


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("server.py", "never a program.*'command': 'python', 'args': ..server.py"),
        ("localhost:8000/mcp", "starts with http"),
        ("ftp://host/mcp", "url must be like"),
        ("http://host:port/mcp", "url must be like"),
        ({"comand": "python"}, "Did you mean 'command'"),
        ({"command": "python", "url": "http://host"}, "exactly one"),
        ({"command": "python", "args": "server.py"}, "args must be a list"),
        ({"command": "python", "headers": {"a": "b"}}, "'headers' goes with 'url'"),
        ({"url": "http://host", "headers": {"a": "b\nc: d"}}, "one line"),
        ({"url": "http://host", "timeout": 0}, "above zero"),
        ({"url": "http://host", "deny": "admin_*"}, "list of name patterns"),
        ({"url": "http://host", "trusted": "false"}, "true or false"),
    ],
)
def test_a_wrong_entry_is_refused_at_once(source, words):
    with pytest.raises(ConfigError, match=words):
        Bridge(source)


@pytest.mark.parametrize("option", ["limits", "elicit"])
def test_a_wrong_option_is_refused_at_once(option):
    with pytest.raises(ConfigError, match=f"{option} must be"):
        Bridge(**{option: {"links": 200}})
