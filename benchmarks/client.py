"""The client against a held SDK session, on whichever SDK line is installed."""

import asyncio
import compileall
import shlex
import subprocess
import sys
import tempfile
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path

from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from benchmarks.harness import compare, comparison, race, row
from mcp_prompts_bridge import Bridge
from tests.support.servers import ROOT, over_http, script

REPLAY = script("replay_server.py")
FAR_AWAY = script("replay_server.py", "--delay", 0.02)
NAME, ARGUMENTS = "with_arguments", {"text": "the quarterly report"}
HELD = "a held SDK session"
FIRST_BRIDGE = "import mcp_prompts_bridge as m; m.Bridge('http://127.0.0.1:8000')"
PEAK_MEMORY = """
import tracemalloc
from mcp_prompts_bridge import Bridge
bridge = Bridge({!r})
bridge.list_prompts()
tracemalloc.start()
size = bridge.get_prompt("plain").size
print(tracemalloc.get_traced_memory()[1] / size)
"""


@asynccontextmanager
async def held_session(source):
    if isinstance(source, str):
        transport = streamable_http_client(source)
    else:
        transport = stdio_client(StdioServerParameters(**source))
    async with transport as streams, ClientSession(*streams[:2]) as session:
        await session.initialize()
        yield session


async def live_renders(source, transport, most):
    async with held_session(source) as session, Bridge(source) as bridge:
        prompt = bridge.prompt(NAME, ARGUMENTS)
        peer = partial(session.get_prompt, NAME, ARGUMENTS)
        theirs, *ours = await race(peer, prompt.render, prompt.arender, calls=100)
    for kind, seconds in zip(("sync", "async"), ours, strict=True):
        compare(f"live render, {transport}, {kind}", HELD, theirs, seconds, 1 / most)


async def renders_without_a_server(folder):
    (folder / "summary.md").write_text("Summarize {{ text }} in plain style.")
    async with held_session(REPLAY) as session, Bridge(REPLAY, ttl=3600) as bridge:
        cached = bridge.prompt(NAME, ARGUMENTS)
        local = Bridge(folder).prompt("summary", ARGUMENTS)
        peer = partial(session.get_prompt, NAME, ARGUMENTS)
        theirs, hit, from_file = await race(peer, cached.render, local.render, calls=500)
    compare("cached render", HELD, theirs, hit, 20)
    compare("render from a file", HELD, theirs, from_file, 10)


async def concurrent_renders(url):
    async def at_once(render):
        await asyncio.gather(*(render() for _ in range(64)))

    async with held_session(url) as session, Bridge(url) as bridge:
        peer = partial(session.get_prompt, NAME, ARGUMENTS)
        ours = bridge.prompt(NAME, ARGUMENTS).arender
        times = await race(partial(at_once, peer), partial(at_once, ours))
    compare("64 live renders at once, server 20 ms away", HELD, *times, 0.9)


async def big_image():
    server = script("faulty_server.py", "big-image")
    async with held_session(server) as session, Bridge(server) as bridge:
        peer, ours = partial(session.get_prompt, "plain"), bridge.prompt("plain").arender
        times = await race(peer, ours, rounds=5)
    compare("a 20 MB image over stdio", HELD, *times, 10 if version("mcp") < "2" else None)
    command = [sys.executable, "-c", PEAK_MEMORY.format(server)]
    peak = await asyncio.to_thread(subprocess.check_output, command)
    row("its peak allocation, per byte on the wire", "", "", f"{float(peak):.1f}", "", "at most 5")


async def first_listing():
    command = shlex.join([REPLAY["command"], *REPLAY["args"]])
    slow = {"command": "sh", "args": ["-c", f"sleep 1; exec {command}"]}

    async def one_after_the_other():
        for _ in range(8):
            async with held_session(slow) as session:
                await session.list_prompts()

    async def ours():
        async with Bridge(servers={f"s{number}": slow for number in range(8)}) as bridge:
            await bridge.alist_prompts()

    times = await race(one_after_the_other, ours, rounds=1)
    compare("first listing of 8 servers that take 1 s to start", "the SDK, in turn", *times, 4)


async def whole_processes(folder):
    compileall.compile_dir(ROOT / "mcp_prompts_bridge", quiet=1)  # As an install would.

    def process(*command):
        return partial(subprocess.run, command, check=True, capture_output=True)

    python = partial(process, sys.executable, "-c")
    cli = Path(sys.executable).with_name("mcp-prompts")
    get = process(cli, "get", "summary", "text=a", "-s", folder / "summary.md")
    programs = "pass", "import mcp", "import mcp_prompts_bridge", FIRST_BRIDGE
    bare, sdk, ours, made, got = await race(*map(python, programs), get)
    compare("import", "`import mcp`", sdk - bare, ours - bare, 10)
    compare("import, and making a `Bridge`", "`import mcp`", sdk - bare, made - bare, None)
    compare("`mcp-prompts get` from a file", '`python -c "import mcp"`', sdk, got, 3)


async def main():
    comparison(f"The client on mcp {version('mcp')}")
    with over_http(REPLAY) as url, over_http(FAR_AWAY) as far, tempfile.TemporaryDirectory() as tmp:
        await live_renders(REPLAY, "stdio", most=1.7)
        await live_renders(url, "HTTP", most=1.3)
        await renders_without_a_server(Path(tmp))
        await concurrent_renders(far)
        await big_image()
        await first_listing()
        await whole_processes(Path(tmp))


if __name__ == "__main__":
    asyncio.run(main())
