"""Everyday faults of real processes and sockets: the right result, or a prompt and clear error."""

import json
import logging
import socket
import sys
from contextlib import suppress

import psutil
import pytest
from hypothesis import given, settings

from mcp_prompts_bridge import (
    AuthError,
    Bridge,
    BridgeError,
    PromptNotFoundError,
    ServerError,
    ServerUnavailableError,
)
from tests.support.servers import free_port, over_http, script, wait_until
from tests.support.strategies import any_json, results

pytestmark = pytest.mark.sdk

PLAIN = "Name three prime numbers."
RESULT = '{"jsonrpc":"2.0","id":ID,"result":%s}'
GOOD = RESULT % '{"messages":[{"role":"user","content":"fine"}]}'


@pytest.mark.parametrize(
    ("fault", "transport"),
    [
        ("exit-between", "stdio"),
        ("exit-during", "stdio"),
        ("banner", "stdio"),
        ("ignore-discover", "stdio"),
        ("die-on-discover", "stdio"),
        ("ignore-discover", "http"),
        ("503", "http"),
        ("503-discover", "http"),
        ("429", "http"),
        ("forget-session", "http"),
        ("forget-400", "http"),
        ("cut-once", "http"),
        ("resume", "http"),
    ],
)
def test_the_caller_does_not_notice(fault, transport, faulty, open_bridge):
    bridge = open_bridge(faulty(fault, transport).source)
    assert [bridge.get_prompt("plain").text for _ in range(3)] == [PLAIN] * 3


def test_a_grandchild_neither_hides_an_exit_nor_outlives_it(faulty, open_bridge):
    server = faulty("grandchild")
    assert open_bridge(server.source).get_prompt("plain").text == PLAIN
    assert server.count("start") == 3
    wait_until(lambda: len(server.running()) == 1)


def test_a_tutorial_server_works(faulty, open_bridge):
    bridge = open_bridge(faulty("tutorial", "http").source.removesuffix("mcp"))
    assert len(bridge.list_prompts()) == 20
    assert bridge.get_prompt("system_role").messages[0].role == "system"


def test_a_restarted_http_server_is_found_again(faulty, open_bridge):
    entry, port = faulty("forget-session").entry, free_port()
    bridge = open_bridge(f"http://127.0.0.1:{port}/mcp")
    with pytest.raises(ServerUnavailableError, match=f"cannot connect to http://127.0.0.1:{port}"):
        bridge.get_prompt("plain")
    for _ in range(2):
        with over_http(entry, port):
            assert [bridge.get_prompt("plain").text for _ in range(2)] == [PLAIN] * 2


def test_a_server_that_died_on_the_probe_is_not_probed_again(faulty, open_bridge):
    server = faulty("die-on-discover")
    bridge = open_bridge(server.source)
    bridge.get_prompt("plain")
    psutil.Process(server.running()[0]).kill()
    assert bridge.get_prompt("plain").text == PLAIN
    assert server.count("server/discover") <= 1


def test_a_server_without_prompts_lists_none(faulty, open_bridge):
    assert open_bridge(faulty("no-prompts").source).list_prompts() == []


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_refused_handshake_is_no_empty_list(transport, faulty, open_bridge):
    with pytest.raises(ServerError, match=r"refused the handshake.*Unsupported protocol version"):
        open_bridge(faulty("refuse-handshake", transport).source).list_prompts()


def test_a_malformed_entry_is_left_out_with_a_warning(faulty, open_bridge, caplog):
    assert len(open_bridge(faulty("bad-entry").source).list_prompts()) == 20
    assert [r.levelno for r in caplog.records if "malformed" in r.getMessage()] == [logging.WARNING]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_20_mb_image_arrives(transport, faulty, open_bridge):
    rendered = open_bridge(faulty("big-image", transport).source).get_prompt("plain")
    assert rendered.messages[0].parts[0].size == 20_000_000


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"command": "no-such-command"}, "there is no command 'no-such-command'"),
        ({"command": f"{sys.executable} server.py"}, "Put them in 'args'"),
        ({"command": sys.executable, "cwd": "no/such/folder"}, "folder 'no/such/folder'"),
        ({"command": __file__}, "Permission denied"),
    ],
)
def test_a_command_that_cannot_start_is_named(entry, words, open_bridge):
    with pytest.raises(ServerUnavailableError, match=words):
        open_bridge(entry).list_prompts()


def test_a_crash_gives_its_code_and_stderr_and_is_not_restarted_in_a_loop(faulty, open_bridge):
    server = faulty("crash")
    bridge = open_bridge(server.source)
    for _ in range(50):
        with pytest.raises(ServerUnavailableError, match=r"(?s)code 1.*ACME_API_KEY is not set"):
            bridge.get_prompt("plain")
    assert server.count("start") <= 6


@pytest.mark.parametrize("status", [401, 403])
def test_refused_credentials_are_not_retried(status, faulty, open_bridge):
    server = faulty(str(status), "http")
    with pytest.raises(AuthError, match=f"HTTP {status}") as refusal:
        open_bridge(server.source).get_prompt("plain", fallback="never used")
    assert refusal.value.status == status
    assert server.count("server/discover") + server.count("initialize") == 1


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_silent_server_does_not_cost_each_caller_a_timeout(transport, faulty, open_bridge):
    server = faulty("silent", transport)
    bridge = open_bridge(server.source, timeout=1)
    for _ in range(20):
        with pytest.raises(ServerUnavailableError, match="no answer to prompts/get in 1 s"):
            bridge.get_prompt("plain")
    assert server.count("prompts/get") <= 3


def test_nor_does_it_for_each_prompt(faulty, open_bridge):
    server = faulty("silent")
    bridge = open_bridge(server.source, timeout=1)
    for info in bridge.list_prompts():
        with pytest.raises(ServerUnavailableError, match="no answer"):
            bridge.get_prompt(info.name, {argument.name: "x" for argument in info.arguments})
    assert server.count("prompts/get") <= 3


def test_a_prompt_that_hangs_does_not_shut_out_the_others(faulty, open_bridge):
    bridge = open_bridge(faulty("one-silent").source, timeout=1)
    for words in ("no answer", "no answer", "not tried again so soon"):
        with pytest.raises(ServerUnavailableError, match=words):
            bridge.get_prompt("plain")
    assert "Summarize a" in bridge.get_prompt("with_arguments", {"text": "a"}).text


def test_nor_does_it_cost_them_their_retries(faulty, open_bridge):
    bridge = open_bridge(faulty("silent-then-exit").source, timeout=0.7)
    with pytest.raises(ServerUnavailableError, match="no answer"):
        bridge.get_prompt("plain")
    assert "Summarize a" in bridge.get_prompt("with_arguments", {"text": "a"}).text


def test_one_slow_answer_does_not_shut_the_server_out(faulty, open_bridge):
    bridge = open_bridge(faulty("slow-once").source, timeout=0.7)
    with pytest.raises(ServerUnavailableError, match="timeout"):
        bridge.get_prompt("plain")
    assert bridge.get_prompt("plain").text == PLAIN


def test_a_timeout_replaces_only_a_child_that_is_wedged(faulty, open_bridge):
    server = faulty("silent")
    bridge = open_bridge(server.source, timeout=0.8)
    with pytest.raises(ServerUnavailableError, match="timeout"):
        bridge.get_prompt("plain")
    with pytest.raises(PromptNotFoundError):
        bridge.get_prompt("absent")
    assert server.count("start") == 1

    psutil.Process(*server.running()).suspend()
    with pytest.raises(ServerUnavailableError, match="timeout"):
        bridge.get_prompt("plain")
    wait_until(lambda: not server.running())


def test_a_child_that_never_greets_is_ended(faulty, open_bridge):
    server = faulty("mute")
    with pytest.raises(ServerUnavailableError, match="start_timeout"):
        open_bridge(server.source, start_timeout=1).list_prompts()
    wait_until(lambda: not server.running())


@pytest.mark.parametrize("path", ["mcp", "sse"])
def test_a_port_that_never_answers_times_out(path, open_bridge):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        bridge = open_bridge(f"http://127.0.0.1:{listener.getsockname()[1]}/{path}", timeout=0.3)
        with pytest.raises(ServerUnavailableError, match="timeout"):
            bridge.list_prompts()


def test_a_wait_that_the_timeout_cannot_cover_is_not_begun(faulty, open_bridge):
    server = faulty("429", "http")
    with pytest.raises(ServerUnavailableError, match="HTTP 429"):
        open_bridge(server.source, timeout=0.9).get_prompt("plain")
    assert server.count("prompts/get") == 1


@pytest.mark.parametrize("fault", ["cursor-loop", "endless-cursor"])
def test_a_listing_that_never_ends_is_refused(fault, faulty, open_bridge):
    with pytest.raises(ServerError, match="never ends"):
        open_bridge(faulty(fault).source).list_prompts()


@pytest.fixture(scope="module")
def raw(puppet):
    with Bridge(puppet) as bridge:
        yield bridge.prompt("raw")


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (RESULT % "null", "not an object"),
        (RESULT % "{}", "no list of messages"),
        (RESULT % '{"messages": [', "invalid JSON|not a JSON-RPC reply"),
        (RESULT % ("[" * 100_000), "invalid JSON|not a JSON-RPC reply"),
        (RESULT % '{"messages":[{"role":"user","content":{"type":"image","data":"?"}}]}', "base64"),
        ('{"jsonrpc":"2.0","id":ID,"error":{"code":0,"message":"It broke"}}', "error 0: "),
        ('{"id":ID,"error":"It broke"}', "error 0: "),
    ],
    ids=range(7),
)
def test_nonsense_is_a_server_error(reply, words, raw):
    with pytest.raises(ServerError, match=words):
        raw.render({"reply": reply})
    assert raw.render({"reply": GOOD}).text == "fine"


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (GOOD.replace("fine", "\\ud83d"), "\ufffd"),
        (GOOD.replace("ID", '"ID"'), "fine"),
        (GOOD.replace('"result"', '"error":null,"result"'), "fine"),
    ],
)
def test_a_sloppy_reply_is_read(reply, text, raw):
    assert raw.render({"reply": reply}).text == text


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"reply": "<html>Sign in</html>", "type": "text/html"}, ServerError, "text/html"),
        ({"reply": "", "status": 202}, ServerError, "an empty body"),
        ({"reply": "data: <p>\n\n", "type": "text/event-stream"}, ServerError, "unreadable event"),
        ({"reply": ": ping\n\n", "type": "text/event-stream"}, ServerUnavailableError, "cut short"),
        ({"reply": "", "status": 500}, ServerUnavailableError, "HTTP 500"),
        ({"reply": "", "status": 413}, ServerError, "HTTP 413"),
    ],
)
def test_http_nonsense_is_named(arguments, error, words, puppet_url, open_bridge):
    with pytest.raises(error, match=words):
        open_bridge(puppet_url, timeout=1.5).get_prompt("raw", arguments)


def test_an_event_stream_may_use_every_freedom_of_its_format(puppet_url, open_bridge):
    notice = '{"jsonrpc":"2.0","method":"notifications/message"}'
    split = GOOD.replace(",", ",\r\ndata:", 1)
    reply = f": hi\r\n\r\nid: 1\ndata:\n\nevent: other\ndata: x\n\ndata: {notice}\n\ndata: {split}"
    arguments = {"reply": reply, "type": "text/event-stream; charset=utf-8"}
    assert open_bridge(puppet_url).get_prompt("raw", arguments).text == "fine"


def test_a_wrong_path_says_so(faulty, open_bridge):
    with pytest.raises(ServerError, match=r"HTTP 404.*Check the URL"):
        open_bridge(faulty("tutorial", "http").source).list_prompts()


@settings(max_examples=60)
@given(body=results.map(lambda r: {"result": r}) | any_json.map(lambda e: {"error": e}))
def test_any_json_as_a_reply_gives_a_result_or_a_bridge_error(body, raw):
    reply = '{"jsonrpc":"2.0","id":ID,' + json.dumps(body)[1:]
    with suppress(BridgeError):
        assert raw.render({"reply": reply}).origin == "live"
    assert raw.render({"reply": GOOD}).text == "fine"


def test_a_child_gets_the_sdks_small_environment_and_its_own(open_bridge, monkeypatch):
    from mcp.client.stdio import get_default_environment

    monkeypatch.setenv("UNRELATED_SECRET", "1")
    bridge = open_bridge({**script("puppet_server.py"), "env": {"REGION": "eu"}})
    env = json.loads(bridge.get_prompt("mirror").text)["env"]
    env.pop("LC_CTYPE", None)  # Python sets it for itself.
    assert env == get_default_environment() | {"REGION": "eu"}
