"""`mcp-prompts serve`, as a process."""

import json
import os
import signal
import socket
import subprocess

import pytest
from click.testing import CliRunner

from mcp_prompts_bridge import Bridge
from mcp_prompts_bridge.cli import main
from tests.gateway.harness import (
    ADMIN,
    ERAS,
    MODERN,
    READER,
    SERVE,
    command,
    request,
    write_prompts,
)
from tests.support.servers import case, python_of

CHANGED = "notifications/prompts/list_changed"


@pytest.mark.parametrize(("era", "admin"), [(ERAS[0], True), (MODERN, False)])
def test_stdio(era, admin, tmp_path):
    files, store = write_prompts(tmp_path / "prompts", greet="Hello {{ who }}"), tmp_path / "s.db"
    arguments = [*SERVE, "-s", files, "--store", store, *["--admin"] * admin]
    env = os.environ | {"MCP_PROMPTS_ADMIN_TOKEN": ADMIN}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    with subprocess.Popen(arguments, env=env, text=True, **pipes) as process:

        def send(message):
            print(json.dumps(message), file=process.stdin, flush=True)

        def ask(method, number=1, **params):
            send(request(method, params, era)[0] | {"id": number})
            return json.loads(process.stdout.readline())

        if era == MODERN:
            ask("subscriptions/listen", 2, notifications={"promptsListChanged": True})
        else:
            client = {"name": "test", "version": "1"}
            hello = ask("initialize", protocolVersion=era, capabilities={}, clientInfo=client)
            assert hello["result"]["capabilities"]["prompts"] == {"listChanged": True}
            send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        assert [p["name"] for p in ask("prompts/list")["result"]["prompts"]] == ["greet"]
        got = ask("prompts/get", name="greet", arguments={"who": "you"})
        assert got["result"]["messages"][0]["content"]["text"] == "Hello you"
        assert bool(ask("tools/list")["result"]["tools"]) == admin
        assert ("result" in ask("tools/call", name="get_all_prompts")) == admin

        with Bridge(store=store) as other:
            other.catalog.add({"name": "new", "template": "x"})

        assert json.loads(process.stdout.readline())["method"] == CHANGED
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
        assert process.stderr.read() == ""


@pytest.mark.parametrize("era", ERAS)
def test_requests_that_are_piped_in_are_answered_before_the_end(era, replay, tmp_path):
    config = tmp_path / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"team": replay([case("a", "Answer")]).entry}}))
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": era, "capabilities": {}, "clientInfo": client}
    sent = [request("initialize", hello)[0], {"method": "notifications/initialized"}]
    if era == MODERN:
        sent = [request("subscriptions/listen", {"notifications": {}}, era)[0]]
    sent.append(request("prompts/get", {"name": "a"}, era)[0] | {"id": 2})
    lines = "".join(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in sent)

    ran = subprocess.run([*SERVE, "-c", config], input=lines, capture_output=True, text=True)

    replies = {reply.get("id"): reply for reply in map(json.loads, ran.stdout.splitlines())}
    assert replies[2]["result"]["messages"][0]["content"]["text"] == "Answer"
    assert (ran.returncode, ran.stderr) == (0, "")


def test_http_from_a_config_and_a_clean_end_with_streams_open(replay, tmp_path):
    section = {"admin_token": ADMIN, "callers": {"ci": {"token": "${CI_TOKEN}", "prompts": ["a"]}}}
    servers = {"team": replay([case("a", "x"), case("b", "y")]).entry}
    config = tmp_path / "mcp.json"
    config.write_text(json.dumps({"mcpServers": servers, "gateway": section}))

    with command("-c", config, env={"CI_TOKEN": READER}) as gateway:
        assert gateway.post("prompts/list").status_code == 401
        assert gateway.using(READER).names() == ["a"]
        admin = gateway.using(ADMIN)
        assert admin.tool("disable_prompts", prompts=["b"], server_id="team").json() == ["b"]
        with admin.listening(), gateway.using(READER, MODERN).listening() as heard:
            gateway.process.terminate()
            assert list(heard) == [None]  # The subscription's closing result.
            said = gateway.process.communicate(timeout=60)[1]

    assert gateway.process.returncode == 0
    assert said.replace(f"Changes are kept in {tmp_path / 'mcp-prompts.db'}\n", "") == ""


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--http", "0", "--host", "192.0.2.1"], "needs credentials"),
        (["--http", "0", "--admin"], "MCP_PROMPTS_ADMIN_TOKEN"),
        (["--host", "127.0.0.1"], "--http"),
        (["--http", "TAKEN"], "already in use"),
        (["--http", "0", "--lock", "absent.lock"], "absent.lock"),
    ],
)
def test_a_start_that_cannot_work_ends_with_one_message(options, words, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        options = [o.replace("TAKEN", str(taken.getsockname()[1])) for o in options]
        result = CliRunner().invoke(main, ["serve", "-s", str(tmp_path), *options])

    assert result.exit_code != 0
    assert words in result.output
    assert "Traceback" not in result.output


def test_on_mcp_1_the_error_gives_the_install_command(tmp_path):
    ran = subprocess.run(
        [python_of("mcp1"), *SERVE[1:], "-s", tmp_path], capture_output=True, text=True
    )

    assert ran.returncode == 1
    assert ran.stderr.endswith('pip install "mcp-prompts-bridge[gateway]"\n')
