"""Real server processes for the tests."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

SUPPORT = Path(__file__).parent
ROOT = SUPPORT.parent.parent
VENVS = ROOT / ".venvs"
CASES = json.loads((SUPPORT / "cases.json").read_text("utf-8"))


def case(name, *messages, arguments=(), **listed):
    """A prompt for the replay server. A message is (role, content), or a user's content.

    `<<name>>` in a text stands for an argument. An argument that ends in "?" is optional.
    """
    turns = [m if isinstance(m, tuple) else ("user", m) for m in messages]
    return {
        "name": name,
        "description": f"The {name} prompt",
        "arguments": [{"name": a.rstrip("?"), "required": a[-1] != "?"} for a in arguments],
        "messages": [
            {"role": role, "content": {"type": "text", "text": c} if isinstance(c, str) else c}
            for role, c in turns
        ],
        **listed,
    }


class Replay:
    """The replay server over prompts that a test can change, with a log of what it was sent."""

    def __init__(self, folder, cases, *options):
        folder.mkdir(parents=True, exist_ok=True)
        self._cases, self._log = folder / "cases.json", folder / "requests.jsonl"
        self._log.touch()
        self.serve(cases)
        self.entry = script("replay_server.py", self._cases, "--log", self._log, *options)

    def serve(self, cases):
        """From the next request on, serve these prompts."""
        draft = self._cases.with_suffix(".new")
        draft.write_text(json.dumps(list(cases)), "utf-8")
        draft.replace(self._cases)

    def requests(self, method="prompts/get"):
        """The params of each request for `method` so far."""
        sent = map(json.loads, self._log.read_text("utf-8").splitlines())
        return [request.get("params") for request in sent if request.get("method") == method]


def script(name, *args, python=sys.executable):
    """The entry that runs a script of this folder."""
    return {"command": str(python), "args": [str(SUPPORT / name), *map(str, args)]}


def python_of(environment):
    """The interpreter of one of the environments that `make setup` builds."""
    return VENVS / environment / "bin" / "python"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def listening(entry, port, **popen):
    """Run an entry's program until the block ends; enter once it accepts connections."""
    env = os.environ | entry.get("env", {})
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([entry["command"], *entry["args"]], env=env, **quiet | popen)
    try:
        wait_until(lambda: process.poll() is not None or _accepts(port), 60)
        assert process.poll() is None, f"{entry} exited with {process.returncode}"
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def over_http(entry, port=None):
    """Run a script that takes `--http PORT`, and give its URL."""
    port = port or free_port()
    with listening({**entry, "args": [*entry["args"], "--http", str(port)]}, port):
        yield f"http://127.0.0.1:{port}/mcp"


@contextmanager
def reference_server(transport):
    """The entry of the npm reference server over "stdio", "streamableHttp" or "sse"."""
    program = npm_package("@modelcontextprotocol/server-everything") / "dist" / "index.js"
    entry = {"command": "node", "args": [str(program), transport]}
    if transport == "stdio":
        yield entry
        return
    port = free_port()
    loopback = ["--require", str(SUPPORT / "loopback_only.cjs")]
    served = {**entry, "args": loopback + entry["args"], "env": {"PORT": str(port)}}
    with listening(served, port):
        yield {"url": f"http://127.0.0.1:{port}/{'sse' if transport == 'sse' else 'mcp'}"}


def sqlite_server(folder):
    """The entry of mcp-server-sqlite."""
    program = VENVS / "sqlite-server" / "bin" / "mcp-server-sqlite"
    return {"command": str(program), "args": ["--db-path", str(folder / "demo.db")]}


def npm_package(name):
    """The folder of an installed npm package."""
    folder = VENVS / "npm" / "node_modules" / name
    if not (shutil.which("node") and folder.exists()):
        lacking("Node and npm; install them and run `make setup`")
    return folder


def lacking(what):
    """Skip the test for want of a program. In CI nothing may skip, so there it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def wait_until(condition, seconds=15):
    """Poll for something that another process brings about."""
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return outcome


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
