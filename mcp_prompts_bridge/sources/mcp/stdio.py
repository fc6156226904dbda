"""A server as a child process.

The SDK's transport has no size limit, hides the exit code and stderr, and on 1.x is quadratic.
"""

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

from ..._settings import MIB, ServerSettings
from .exchange import Exchange, Json, Wire
from .faults import FEW_ATTEMPTS, Fault, nonsense
from .lines import EDGE, Lines, Oversized

# The SDK's list, repeated so that a child can start while the SDK is still being imported.
if sys.platform == "win32":
    _INHERITED = (
        "APPDATA HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PATHEXT PROCESSOR_ARCHITECTURE "
        "SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE"
    )
else:
    _INHERITED = "HOME LOGNAME PATH SHELL TERM USER"

_STDERR_BYTES = 1200
_LAST_WORDS_SECONDS = 0.2
_EXIT_SECONDS = 0.5
_REPLY_START = re.compile(rb'\{\s*"(?:jsonrpc|id|result|error)"\s*:')


class Child(asyncio.SubprocessProtocol):
    """Reads a child's replies and the end of its stderr, and notices when it is gone."""

    def __init__(self, exchange: Exchange):
        self.exited = asyncio.Event()
        self._exchange = exchange
        self._lines = Lines(exchange.reply_limit)
        self._stderr = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast("asyncio.SubprocessTransport", transport)

    async def send(self, message: Json, headers: Mapping[str, str] | None) -> None:
        stdin = cast("asyncio.WriteTransport", self._process.get_pipe_transport(0))
        if not stdin.is_closing():
            stdin.write(json.dumps(message).encode() + b"\n")

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._stderr = (self._stderr + data)[-_STDERR_BYTES:]
            return
        for line in self._lines.feed(data):
            if isinstance(line, Oversized):
                self._exchange.hand_on(self._exchange.fail_oversized(line))
            else:
                self._exchange.hand_on(self._read(line))

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd != 2:
            self._end_soon()

    def process_exited(self) -> None:
        self.exited.set()
        self._end_soon()

    def connection_lost(self, exc: Exception | None) -> None:
        self._end()

    def last_words(self) -> str:
        """The end of the child's stderr, since its last reply."""
        text = self._stderr.decode(errors="replace").strip()
        return f"Its stderr ends with:\n{text}" if text else ""

    def _end_soon(self) -> None:
        # A grandchild can hold the pipes open, and a child can close them and live on.
        asyncio.get_running_loop().call_later(_LAST_WORDS_SECONDS, self._end)

    def _end(self) -> None:
        code = self._process.get_returncode()
        what = "closed its pipes" if code is None else f"exited with code {code}"
        reason, quote = f"its process {what}.", self.last_words()
        fault = Fault(reason, quote=quote, attempts=FEW_ATTEMPTS, dialect=True, costly=True)
        self._exchange.end(fault)

    def _read(self, line: bytearray) -> Json | None:
        """Hand on a message. Banners and log lines are skipped, even right in front of a reply."""
        message = _parsed(line)
        if message is None and (start := _REPLY_START.search(line)):
            message = _parsed(line[start.start() :]) if start.start() else None
            if message is None and start.start() == 0:
                edges = bytes(line[:EDGE] + line[-EDGE:])
                return self._exchange.fail_unreadable(edges, nonsense("invalid JSON or UTF-8"))
            if message and "method" in message:
                return None  # A log line that quotes a request.
        if message and not message.keys().isdisjoint(("jsonrpc", "result", "error")):
            self._stderr = b""  # What it logged about one call is not for the error of the next.
            return self._exchange.receive(message)
        return None


def _parsed(line: bytearray) -> Json | None:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return message if isinstance(message, dict) else None


@asynccontextmanager
async def open_stdio(settings: ServerSettings, exchange: Exchange) -> AsyncIterator[Wire]:
    """Start the child; on leaving, end it and all that it started."""
    assert settings.command is not None
    inherited = {name: os.environ[name] for name in _INHERITED.split() if name in os.environ}
    env = {k: v for k, v in inherited.items() if not v.startswith("()")} | dict(settings.env)
    command = settings.command
    if sys.platform == "win32":
        command = shutil.which(command, path=env.get("PATH")) or command  # npx is npx.cmd
    try:
        process, child = await asyncio.get_running_loop().subprocess_exec(
            lambda: Child(exchange),
            command,
            *settings.args,
            env=env,
            cwd=settings.cwd,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise Fault(_why_not_started(settings, error)) from None
    _widen(process.get_pipe_transport(1))
    try:
        yield child
    finally:
        await _stop(process, child)


def _why_not_started(settings: ServerSettings, error: Exception) -> str:
    program, *rest = (settings.command or "").split(" ")
    if settings.cwd and not os.path.isdir(settings.cwd):
        return f"its working folder {settings.cwd!r} does not exist."
    if not isinstance(error, FileNotFoundError):
        return f"the command {program!r} cannot be run: {getattr(error, 'strerror', error)}."
    if rest and shutil.which(program):
        return f"the command {program!r} has its arguments attached. Put them in 'args'."
    return f"there is no command {settings.command!r}. Install it, or give its full path."


def _widen(pipe: Any) -> None:
    """A larger pipe buffer moves an image in a fraction of the reads."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError, AttributeError, ValueError):
            fcntl.fcntl(pipe.get_extra_info("pipe").fileno(), fcntl.F_SETPIPE_SZ, MIB)


async def _stop(process: asyncio.SubprocessTransport, child: Child) -> None:
    """Close its input, then ask its process tree to end, then insist."""

    async def wait() -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(child.exited.wait(), _EXIT_SECONDS)

    if stdin := process.get_pipe_transport(0):
        stdin.close()
    await wait()
    for force in (False, True):
        _signal_tree(process.get_pid(), force)
        await wait()
    process.close()


def _signal_tree(pid: int, force: bool) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL if force else signal.SIGTERM)
