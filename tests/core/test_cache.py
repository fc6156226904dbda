"""The cache, stale copies and fallbacks."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_prompts_bridge import (
    ArgumentError,
    Limits,
    PolicyError,
    PromptNotFoundError,
    ServerUnavailableError,
)
from mcp_prompts_bridge.pipeline import cache
from mcp_prompts_bridge.sources.mcp import source
from tests.support.servers import CASES, case, over_http, wait_until

DOWN = {"command": "no-such-command"}


class Clock:
    now = 0.0


@pytest.fixture
def clock(monkeypatch):
    """The time by which renders and listings age."""
    clock = Clock()
    for module in (cache, source):
        monkeypatch.setattr(module, "monotonic", lambda: clock.now)
    return clock


def test_a_render_is_cached_by_its_arguments_for_its_ttl(replay, open_bridge, clock):
    prompt = open_bridge(replay().entry, ttl=10).prompt("with_arguments")
    assert [prompt.render({"text": text}).origin for text in "aab"] == ["live", "cache", "live"]
    clock.now = 11
    assert prompt.render({"text": "a"}).origin == "live"


def test_the_nearest_ttl_wins(replay, open_bridge):
    bridge = open_bridge(servers={"a": replay().entry, "b": {**replay().entry, "ttl": 0}}, ttl=60)

    def second_origin(**options):
        return [bridge.get_prompt("plain", **options).origin for _ in range(2)][1]

    assert second_origin(server="a") == second_origin(server="b", ttl=60) == "cache"
    assert second_origin(server="b") == second_origin(server="a", ttl=0) == "live"


def test_callers_on_any_thread_or_loop_share_one_flight(replay, open_bridge):
    server = replay(CASES, "--delay", 0.2)
    prompt = open_bridge(server.entry, ttl=60).prompt("plain")
    with ThreadPoolExecutor(20) as threads:
        calls = [prompt.render, lambda: asyncio.run(prompt.arender())] * 10
        assert len({rendered.digest for rendered in threads.map(lambda f: f(), calls)}) == 1
    assert len(server.requests()) == 1


def test_an_entry_near_its_end_is_refreshed_in_the_background(replay, open_bridge, clock):
    server = replay([case("a", "old")])
    prompt = open_bridge(server.entry, ttl=10).prompt("a")
    prompt.render()
    server.serve([case("a", "new")])
    clock.now = 9

    assert prompt.render().text == "old"
    wait_until(lambda: prompt.render().text == "new")
    assert (prompt.render().origin, len(server.requests())) == ("cache", 2)


def test_the_cache_is_bounded_in_bytes(replay, open_bridge):
    bridge = open_bridge(replay().entry, ttl=60, limits=Limits(cache_bytes=50_000))

    def origin(text):
        return bridge.get_prompt("with_arguments", {"text": text}).origin

    assert [origin(letter * 10_000) for letter in "abcca"] == ["live"] * 3 + ["cache", "live"]
    assert [origin("z" * 60_000) for _ in range(2)] == ["live", "live"]


def test_a_listing_lasts_a_minute_without_hints(replay, open_bridge, clock):
    server = replay([case("a", "x")])
    bridge = open_bridge(server.entry)
    bridge.list_prompts()
    server.serve([])
    clock.now = 59
    assert len(bridge.list_prompts()) == 1
    clock.now = 61
    assert len(bridge.list_prompts()) == 0


def test_a_listing_follows_its_ttl(replay, open_bridge, clock):
    server = replay(CASES, "--ttl-ms", 5000)
    bridge = open_bridge(server.entry)
    for clock.now in (0, 4, 6):
        bridge.list_prompts()
    assert len(server.requests("prompts/list")) == 2


def test_an_outage_is_covered_by_a_stale_copy_then_the_fallback(replay, open_bridge, clock, caplog):
    with over_http(replay([case("a", "real")]).entry) as url:
        bridge = open_bridge(url, ttl=10, max_stale=100, timeout=1)
        prompt = bridge.prompt("a", fallback="stand-in {{ x }}", as_system="all")
        prompt.render()

    served = []
    for clock.now in (11, 109, 111):
        rendered = prompt.render()
        served.append((rendered.origin, rendered.text, rendered.messages[0].role))

    assert served == [("stale", "real", "system")] * 2 + [
        ("fallback", "stand-in {{ x }}", "system")
    ]
    assert [record.levelno for record in caplog.records] == [logging.WARNING] * 3
    stats = bridge.stats()["default", "a"]
    assert (stats.calls, stats.stale, stats.fallbacks, stats.errors) == (4, 2, 1, 0)
    with pytest.raises(ServerUnavailableError):
        bridge.get_prompt("a")


def test_a_fallback_prompt_gets_only_the_arguments_that_it_declares(replay, open_bridge):
    spare = replay([case("spare", "<<text>>", arguments=["text"])])
    bridge = open_bridge(servers={"down": DOWN, "up": spare.entry})
    second = bridge.prompt("other", server="down", fallback=bridge.prompt("spare", server="up"))

    rendered = bridge.get_prompt("a", {"text": "t", "key": "k"}, server="down", fallback=second)

    assert (rendered.text, rendered.origin, rendered.server) == ("t", "fallback", "up")
    assert [request["arguments"] for request in spare.requests()] == [{"text": "t"}]


@pytest.mark.parametrize(
    ("name", "error"),
    [("absent", PromptNotFoundError), ("with_arguments", ArgumentError), ("plain", PolicyError)],
)
def test_a_fallback_covers_unavailability_only(name, error, replay, open_bridge):
    with pytest.raises(error):
        open_bridge({**replay().entry, "deny": ["plain"]}).get_prompt(name, fallback="x")


@pytest.mark.parametrize("server", [None, "default"])
def test_a_denied_name_gets_no_fallback_during_an_outage(server, open_bridge):
    with pytest.raises(PolicyError):
        open_bridge({**DOWN, "deny": ["a"]}).get_prompt("a", server=server, fallback="x")
