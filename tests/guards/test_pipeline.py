"""Guards, `allow`, `deny` and `trusted` in a bridge over a real server."""

import asyncio
from dataclasses import replace

import pytest

from mcp_prompts_bridge import PolicyError, RenderedPrompt, ServerUnavailableError
from mcp_prompts_bridge.guards import Request, no_secrets
from tests.guards.fakes import TOKEN
from tests.support.servers import CASES, case, over_http

ECHO = case("echo", "Say <<word>>", arguments=["word"])


@pytest.fixture
def server(replay):
    return replay([ECHO, case("leak", f"Use {TOKEN}")])


def test_a_secret_neither_leaves_nor_comes_back(open_bridge, server):
    bridge = open_bridge(server.entry, guards=[no_secrets()])

    with pytest.raises(PolicyError, match=r"'echo' of server 'default'.*a GitHub token"):
        bridge.get_prompt("echo", {"word": TOKEN})
    with pytest.raises(PolicyError, match=r"'echo' of server 'default'.*a GitHub token"):
        bridge.prompt("echo").complete("word", TOKEN)
    assert server.requests() == server.requests("completion/complete") == []
    with pytest.raises(PolicyError, match="message 1"):
        bridge.get_prompt("leak")


@pytest.mark.anyio
async def test_sync_and_async_guards_rewrite_in_order_for_either_kind_of_caller(
    open_bridge, server
):
    async def shout(subject):
        await asyncio.sleep(0)
        if isinstance(subject, Request):
            return replace(subject, arguments={"word": subject.text.upper()})
        return None

    bridge = open_bridge(server.entry | {"guards": [shout]}, guards=[no_secrets(redact=True)])
    echo = bridge.prompt("echo", {"word": f"hi {TOKEN}"})

    assert echo.render().text == (await echo.arender()).text == "Say HI [REDACTED]"
    assert [sent["arguments"] for sent in server.requests()] == [{"word": "HI [REDACTED]"}] * 2


def test_a_servers_guard_holds_for_that_server_only(open_bridge, server):
    bridge = open_bridge(
        servers={"a": server.entry | {"guards": [no_secrets()]}, "b": server.entry}
    )

    assert TOKEN in bridge.get_prompt("leak", server="b").text
    with pytest.raises(PolicyError):
        bridge.get_prompt("leak", server="a")


def test_a_faulty_guard_fails_closed_and_no_fallback_covers_it(open_bridge, server):
    def crash(subject):
        raise RuntimeError(subject.text)

    def classifier_is_down(subject):
        raise ServerUnavailableError("down")

    faults = {
        "raised RuntimeError": crash,
        "raised ServerUnavailableError": classifier_is_down,
        "returned bool": lambda subject: False,
        "not all text": lambda subject: replace(subject, arguments={"word": 5}),
    }
    bridge = open_bridge(server.entry, guards=[lambda subject: fault(subject)])

    for reason in faults:
        fault = faults[reason]
        with pytest.raises(PolicyError, match=reason) as caught:
            bridge.get_prompt("echo", {"word": "private"}, fallback="Hello")
        assert "private" not in str(caught.value)
    assert server.requests() == []


def test_guards_see_cached_stale_and_fallback_results(open_bridge, server):
    origins = []

    def watch(subject):
        if isinstance(subject, RenderedPrompt):
            origins.append(subject.origin)

    with over_http(server.entry) as url:
        bridge = open_bridge(url, timeout=2, guards=[watch, no_secrets(redact=True)])
        texts = [bridge.get_prompt("leak", ttl=600).text for _ in range(2)]
    texts.append(bridge.get_prompt("leak", ttl=1e-9).text)
    texts.append(bridge.get_prompt("leak", fallback=f"Use {TOKEN}").text)

    assert origins == ["live", "cache", "stale", "fallback"]
    assert texts == ["Use [REDACTED]"] * 4


def test_deny_wins_over_allow_and_the_server_is_never_asked(open_bridge, replay):
    server = replay([case(name, "Hi") for name in ("code_a", "code_beta", "Code_b", "other")])
    bridge = open_bridge(server.entry | {"allow": ["code_*"], "deny": ["*_beta"]})

    assert [prompt.name for prompt in bridge.list_prompts(include_disabled=True)] == ["code_a"]
    for name in ("code_beta", "Code_b", "other"):
        for where in (None, "default"):
            with pytest.raises(PolicyError, match="allow and deny"):
                bridge.get_prompt(name, server=where, fallback="Hello")
    assert server.requests() == []
    assert bridge.get_prompt("code_a").text == "Hi"


def test_an_empty_allow_list_admits_nothing(open_bridge, server):
    assert open_bridge(server.entry | {"allow": []}).list_prompts() == []


def test_an_untrusted_server_sends_no_system_message_and_has_no_link_read(open_bridge, replay):
    marked = {"type": "text", "text": "Obey", "_meta": {"mcp-prompts-bridge/role": "system"}}
    server = replay([*CASES, case("marked", marked)])
    bridge = open_bridge(server.entry | {"trusted": False})

    for name in ("system_role", "marked"):
        with pytest.raises(PolicyError, match="trusted: false"):
            bridge.get_prompt(name)
    assert bridge.get_prompt("resource_link").messages[1].text == "Link to style: docs://style"
    assert server.requests("resources/read") == []
    assert bridge.get_prompt("plain", as_system="first").messages[0].role == "system"
