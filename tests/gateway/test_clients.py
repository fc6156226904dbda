"""Other people's clients, and the official conformance suite."""

import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import mcp
import pytest

from mcp_prompts_bridge import Bridge, RenderedPrompt
from mcp_prompts_bridge.gateway import create_app
from tests.gateway.harness import running
from tests.support.servers import (
    CASES,
    VENVS,
    Replay,
    case,
    lacking,
    npm_package,
    python_of,
    script,
)

HERE = Path(__file__).parent
CALLS = {prompt["name"]: prompt["call"] for prompt in CASES}
SCENARIOS = [
    "server-initialize",
    "prompts-list",
    "prompts-get-simple",
    "prompts-get-with-args",
    "prompts-get-embedded-resource",
    "prompts-get-with-image",
    "completion-complete",
]


def assert_whole(results, bridge):
    assert results.keys() == CALLS.keys()
    for name, result in results.items():
        direct = bridge.get_prompt(name, CALLS[name])
        assert RenderedPrompt.from_mcp(result).messages == direct.messages


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.anyio
async def test_the_mcp_2_client(mode, fidelity):
    async with mcp.Client(fidelity.url, mode=mode) as client:
        names = [prompt.name for prompt in (await client.list_prompts()).prompts]
        results = {name: await client.get_prompt(name, CALLS[name]) for name in names}

    assert_whole(results, fidelity.bridge)


@pytest.mark.anyio
async def test_the_fastmcp_client(fidelity):
    import fastmcp

    async with fastmcp.Client(fidelity.url) as client:
        names = [prompt.name for prompt in await client.list_prompts()]
        results = {name: await client.get_prompt(name, CALLS[name]) for name in names}

    assert_whole(results, fidelity.bridge)


@pytest.mark.parametrize("sdk", ["mcp-1", "typescript"])
def test_a_client_in_another_process_gets_prompts_and_hears_of_a_change(sdk, serve):
    program, env = [python_of("mcp1"), HERE / "client_v1.py"], {}
    if sdk == "typescript":
        modules = npm_package("@modelcontextprotocol/sdk").parent.parent
        program, env = ["node", HERE / "client.cjs"], {"NODE_PATH": str(modules)}
    gateway = serve(bridge := Bridge(script("replay_server.py")))
    arguments = [*program, gateway.url, json.dumps(CALLS)]

    with subprocess.Popen(arguments, env=os.environ | env, stdout=subprocess.PIPE) as client:
        try:
            assert_whole(json.loads(client.stdout.readline()), bridge)
            bridge.catalog.add({"name": "new", "template": "x"})
            assert client.communicate(timeout=60)[0] == b"notifications/prompts/list_changed\n"
            assert client.returncode == 0
        finally:
            client.kill()


@cache
def node_22():
    for node in filter(None, [shutil.which(VENVS / "node22/bin/node"), shutil.which("node")]):
        version = subprocess.check_output([node, "--version"], text=True)
        if int(version[1:].partition(".")[0]) >= 22:
            return node
    return lacking("Node 22 or newer")


@pytest.fixture(scope="module")
def conforming(tmp_path_factory):
    """A gateway with the prompts that the suite asks for."""
    resource = {"uri": "<<resourceUri>>", "mimeType": "text/plain", "text": "Embedded"}
    (image,) = (prompt["messages"][1]["content"] for prompt in CASES if prompt["name"] == "image")
    prompts = [
        case("test_simple_prompt", "Simple"),
        case("test_prompt_with_arguments", "<<arg1>> <<arg2>>", arguments=["arg1", "arg2"]),
        case(
            "test_prompt_with_embedded_resource",
            {"type": "resource", "resource": resource},
            arguments=["resourceUri"],
        ),
        case("test_prompt_with_image", image, "What is it?"),
    ]
    upstream = Replay(tmp_path_factory.mktemp("conformance"), prompts)
    with Bridge(upstream.entry) as bridge, running(create_app(bridge)) as gateway:
        yield gateway


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_conformance_scenario_passes(scenario, conforming, tmp_path):
    suite = npm_package("@modelcontextprotocol/conformance") / "dist" / "index.js"
    arguments = [node_22(), suite, "server", "--url", conforming.url, "--scenario", scenario]

    ran = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)

    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "Passed: 1/1, 0 failed" in ran.stdout
