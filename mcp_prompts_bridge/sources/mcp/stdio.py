"""A server over its standard input and output.

The SDK's transport has no size limit, hides the exit code and stderr, and on 1.x is quadratic.
"""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from functools import partial
from typing import Any

from ..._settings import ServerSettings
from . import process
from .exchange import Exchange, Json, Wire, parse_object
from .faults import FEW_ATTEMPTS, Fault, nonsense
from .lines import EDGE, Lines, Oversized

_STDERR_BYTES = 1200
_LAST_WORDS_SECONDS = 0.2
_REPLY_START = re.compile(rb'\{\s*"(?:jsonrpc|id|result|error)"\s*:')


class _Pipe(asyncio.Protocol):
    def __init__(self, on_data: Callable[[bytes], None] | None = None):
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._on_data = on_data

    def data_received(self, data: bytes) -> None:
        if self._on_data:
            self._on_data(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set_result(None)


class Child:
    """Reads a child's replies and the end of its stderr, and notices when it is gone."""

    def __init__(self, exchange: Exchange, stdin: asyncio.WriteTransport):
        self._exchange = exchange
        self._stdin = stdin
        self._lines = Lines(exchange.reply_limit)
        self._stderr = b""

    async def send(self, message: Json, headers: Mapping[str, str] | None) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(json.dumps(message).encode() + b"\n")

    def on_stdout(self, data: bytes) -> None:
        for line in self._lines.feed(data):
            if isinstance(line, Oversized):
                self._exchange.hand_on(self._exchange.fail_oversized(line))
            else:
                self._exchange.hand_on(self._read(line))

    def on_stderr(self, data: bytes) -> None:
        self._stderr = (self._stderr + data)[-_STDERR_BYTES:]

    def last_words(self) -> str:
        """The end of the child's stderr, since its last reply."""
        text = self._stderr.decode(errors="replace").strip()
        return f"Its stderr ends with:\n{text}" if text else ""

    async def watch(self, exited: asyncio.Future[int], stdin: _Pipe, *outputs: _Pipe) -> None:
        """End the exchange once the child is gone.

        A grandchild can hold the pipes open, and a child can close them and live on.
        """
        ends: list[asyncio.Future[Any]] = [exited, stdin.closed, *(p.closed for p in outputs)]
        await asyncio.wait(ends[:-1], return_when=asyncio.FIRST_COMPLETED)  # Not stderr alone.
        await asyncio.wait(ends, timeout=_LAST_WORDS_SECONDS)
        what = f"exited with code {exited.result()}" if exited.done() else "closed its pipes"
        reason, quote = f"its process {what}.", self.last_words()
        fault = Fault(reason, quote=quote, attempts=FEW_ATTEMPTS, dialect=True, costly=True)
        self._exchange.end(fault)

    def _read(self, line: bytearray) -> Json | None:
        """Hand on a message. Banners and log lines are skipped, even right in front of a reply."""
        message = parse_object(line)
        if message is None and (start := _REPLY_START.search(line)):
            message = parse_object(line[start.start() :]) if start.start() else None
            if message is None and start.start() == 0:
                edges = bytes(line[:EDGE] + line[-EDGE:])
                return self._exchange.fail_unreadable(edges, nonsense("invalid JSON or UTF-8"))
            if message and "method" in message:
                return None  # A log line that quotes a request.
        if message and not message.keys().isdisjoint(("jsonrpc", "result", "error")):
            self._stderr = b""  # What it logged about one call is not for the error of the next.
            return self._exchange.receive(message)
        return None


@asynccontextmanager
async def open_stdio(settings: ServerSettings, exchange: Exchange) -> AsyncIterator[Wire]:
    """Start the child; on leaving, end it and all that it started."""
    loop, started = asyncio.get_running_loop(), process.start(settings)
    exited = loop.run_in_executor(None, started.wait)
    async with AsyncExitStack() as stack:
        pipes = stack.enter_context(ExitStack())  # They stay open until the child has ended.
        stack.push_async_callback(process.stop, started.pid, exited)
        writer, stdin = await loop.connect_write_pipe(_Pipe, started.stdin)
        stack.callback(writer.close)
        child = Child(exchange, writer)
        outputs = []
        for pipe, on_data in ((started.stdout, child.on_stdout), (started.stderr, child.on_stderr)):
            reader, output = await loop.connect_read_pipe(partial(_Pipe, on_data), pipe)
            pipes.callback(reader.close)
            outputs.append(output)
        stack.callback(asyncio.create_task(child.watch(exited, stdin, *outputs)).cancel)
        yield child
