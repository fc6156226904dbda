"""The cache, stale copies and fallbacks."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import psutil
import pytest

from mcp_prompts_bridge import (
    ArgumentError,
    Limits,
    Message,
    PolicyError,
    PromptNotFoundError,
    RenderedPrompt,
    ServerUnavailableError,
    Text,
)
from mcp_prompts_bridge._flights import Flights
from mcp_prompts_bridge.pipeline import cache
from mcp_prompts_bridge.sources.mcp import health, source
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


@pytest.mark.parametrize("method", ["prompts/list", "prompts/get"])
def test_a_caller_that_just_misses_a_flight_takes_its_outcome(
    method, replay, open_bridge, monkeypatch
):
    server = replay()
    bridge = open_bridge(server.entry, ttl=60)
    if method == "prompts/get":
        bridge.list_prompts()
    join = Flights.join

    def overtaken(*args, **options):
        monkeypatch.undo()
        bridge.get_prompt("plain")
        return join(*args, **options)

    monkeypatch.setattr(Flights, "join", overtaken)
    assert bridge.get_prompt("plain").origin == "cache"
    assert len(server.requests(method)) == 1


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


@contextmanager
def frozen(server):
    process = psutil.Process(*server.running())
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def test_a_cached_render_does_not_wait_for_a_new_listing(faulty, open_bridge, clock):
    server = faulty("none")
    prompt = open_bridge(server.source, ttl=600).prompt("plain")
    prompt.render()
    clock.now = 61

    with frozen(server):
        assert [prompt.render().origin for _ in range(3)] == ["cache"] * 3

    wait_until(lambda: server.count("prompts/list") == 2)
    assert server.count("start") == 1


def test_only_a_cached_render_goes_by_an_expired_listing(replay, open_bridge, clock):
    server = replay([case("a", "<<x>>", arguments=["x"])])
    prompt = open_bridge(server.entry, ttl=600).prompt("a")
    prompt.render({"x": 1})
    server.serve([case("a", "<<x>>", arguments=["x", "y"])])
    clock.now = 61

    with pytest.raises(ArgumentError, match="missing"):
        prompt.render({"x": 2})
    assert len(server.requests()) == 1


def test_a_guard_sees_a_request_once_although_the_listing_has_expired(replay, open_bridge, clock):
    seen = []
    prompt = open_bridge(replay().entry, ttl=10, guards=[seen.append]).prompt("plain")
    prompt.info()
    clock.now = 61
    prompt.render()
    assert [type(subject).__name__ for subject in seen] == ["Request", "RenderedPrompt"]


@pytest.mark.anyio
@pytest.mark.parametrize("is_listed", [False, True])
async def test_one_call_tries_a_silent_server_again_and_nobody_waits_with_it(
    is_listed, faulty, open_bridge, monkeypatch, caplog
):
    monkeypatch.setattr(health, "_FIRST_PAUSE", 1e-9)
    server = faulty("none", "http")
    prompt = open_bridge(server.source, ttl=60, timeout=0.6).prompt("plain", fallback="spare")
    if is_listed:
        await prompt.ainfo()

    with frozen(server):
        for _ in range(2):
            await prompt.arender()
        caplog.clear()
        await asyncio.gather(*(prompt.arender() for _ in range(3)))

    assert ["not tried again" in message for message in caplog.messages] == [True, True, False]


def test_a_fallback_prompt_gets_only_the_arguments_that_it_declares(replay, open_bridge):
    spare = replay([case("spare", "<<text>>", arguments=["text"])])
    bridge = open_bridge(servers={"down": DOWN, "up": spare.entry})
    second = bridge.prompt("other", server="down", fallback=bridge.prompt("spare", server="up"))

    rendered = bridge.get_prompt("a", {"text": "t", "key": "k"}, server="down", fallback=second)

    assert (rendered.text, rendered.origin, rendered.server) == ("t", "fallback", "up")
    assert [request["arguments"] for request in spare.requests()] == [{"text": "t"}]


def test_each_guard_rewrites_a_fallback_prompt_once(replay, open_bridge):
    def signed(mark):
        def guard(subject):
            if isinstance(subject, RenderedPrompt):
                return replace(subject, messages=(Message("user", (Text(subject.text + mark),)),))
            return None

        return guard

    up = {**replay([case("spare", "text")]).entry, "guards": [signed(" up")]}
    bridge = open_bridge(servers={"down": DOWN, "up": up}, guards=[signed(" all")])
    second = bridge.prompt("b", server="down", fallback=bridge.prompt("spare", server="up"))
    assert bridge.get_prompt("a", server="down", fallback=second).text == "text up all"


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
