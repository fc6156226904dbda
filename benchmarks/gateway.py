"""The gateway's `prompts/get` against FastMCP and the bare SDK server, taking turns in one run.

Each server is one process on uvicorn, under the same load: a few kept-alive connections. The
upstream is the bare SDK server, over HTTP.
"""

import asyncio
import json
import re
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple

from benchmarks.harness import compare, comparison, duration, row, table
from tests.gateway.harness import ERAS, SERVE, request
from tests.support.servers import ROOT, free_port, listening

CONNECTIONS, ROUNDS, SECONDS = 8, 7, 0.5
PARAMS = {"name": "with_arguments", "arguments": {"text": "the quarterly report"}}
ANSWER = b"Summarize the quarterly report in default style."
OURS, FASTMCP, PROXY, SDK = "ours", "FastMCP", "FastMCP proxy", "the bare SDK server"
TARGETS = {PROXY: 10, FASTMCP: 1.25}


class Cost(NamedTuple):
    """Seconds per request: on the clock under load, and of the server's CPU."""

    wall: float
    cpu: float


def measure():
    """The median `Cost` by row and then by contender. A row is a source and a protocol version."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "with_arguments.md").write_text("Summarize {{ text }} in default style.")

        def start(arguments):
            port = free_port()
            command, *args = (str(port) if word == "PORT" else str(word) for word in arguments)
            process = stack.enter_context(
                listening({"command": command, "args": args}, port, cwd=ROOT)
            )
            return port, process.pid

        peer = [sys.executable, "-m", "benchmarks.gateway_peers"]
        sdk = start([*peer, "sdk", "PORT"])
        upstream = f"http://127.0.0.1:{sdk[0]}/mcp"
        sources = {
            "an upstream server": {
                OURS: start([*SERVE, "-s", upstream, "--http", "PORT"]),
                PROXY: start([*peer, "proxy", "PORT", upstream]),
            },
            "a file": {
                OURS: start([*SERVE, "-s", folder, "--http", "PORT"]),
                FASTMCP: start([*peer, "fastmcp", "PORT"]),
                SDK: sdk,
            },
        }
        return {
            f"gateway `prompts/get` from {source}, {era}": asyncio.run(take_turns(servers, era))
            for source, servers in sources.items()
            for era in ERAS
        }


async def take_turns(servers, era):
    samples = {name: [] for name in servers}
    for _ in range(ROUNDS + 1):
        for name, (port, pid) in servers.items():
            began, cpu = perf_counter(), cpu_seconds(pid)
            clients = (client(port, era, began + SECONDS) for _ in range(CONNECTIONS))
            count = sum(await asyncio.gather(*clients))
            samples[name].append(
                ((perf_counter() - began) / count, (cpu_seconds(pid) - cpu) / count)
            )
    return {
        name: Cost(*map(median, zip(*costs[1:], strict=True))) for name, costs in samples.items()
    }


async def client(port, era, until):
    """Ask again and again, and give the count. An HTTP library would cost more than a server."""
    call, headers = request("prompts/get", PARAMS, era)
    body = json.dumps(call)
    headers |= {
        "Host": f"127.0.0.1:{port}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "Content-Length": len(body),
    }
    lines = ["POST /mcp HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    sent = "\r\n".join([*lines, "", body]).encode()
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    count = 0
    while not count or perf_counter() < until:
        writer.write(sent)
        head = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        assert ANSWER in answer, answer
        count += 1
    writer.close()
    return count


def cpu_seconds(pid):
    """The CPU time of a process's threads, from Linux's /proc; elsewhere, zero."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def main():
    rows = measure()
    comparison("The gateway")
    for work, costs in rows.items():
        for peer in costs.keys() & TARGETS:
            compare(work, peer, costs[peer].wall, costs[OURS].wall, TARGETS[peer])
    table("The gateway, in detail", "work", "server", "requests/s", "CPU per request")
    for work, costs in rows.items():
        for server, cost in costs.items():
            row(work, server, f"{1 / cost.wall:,.0f}", duration(cost.cpu))


if __name__ == "__main__":
    main()
