"""Pass a server's event stream through the exchange before the SDK reads it."""

import asyncio
import json
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Any

from ..._errors import ServerError
from .exchange import Exchange, Json, parse_object
from .faults import PERSISTENT_ATTEMPTS, Fault, nonsense, too_large
from .lines import EDGE, Lines, Oversized
from .scrub import origin
from .sdk import httpx

_DRAIN_SECONDS = 1


class EventSieve(httpx.AsyncByteStream):
    """The same events, each message replaced by the little that the SDK needs of it.

    `request_id` is the request that the stream answers; None for a stream that all share.
    """

    def __init__(self, response: httpx.Response, exchange: Exchange, request_id: Any):
        self._response = response
        self._exchange = exchange
        self._request_id = request_id
        self._lines = Lines(exchange.reply_limit)
        self._fields: list[bytes] = []
        self._data = bytearray()
        self._is_message = True
        self._resumable = False
        self._answered = False
        self._fault = Fault("its reply was cut short.", attempts=PERSISTENT_ATTEMPTS, dialect=True)
        """What it means if the stream ends now, unanswered."""

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = self._response.aiter_bytes()
        try:
            async for chunk in chunks:
                events = b"".join(self._sift(chunk))
                if self._answered:
                    await _drain(chunks)
                yield events
                if self._answered:
                    return
            yield b"".join(self._sift(b"\n"))
            if parse_object(self._data) is not None:  # It lacks only its closing blank line.
                yield self._end_event()
        except httpx.HTTPError:
            self._resumable = False  # Asking again is quicker than the SDK's resumption.
        except Fault as fault:
            self._exchange.end(fault)
        if self._request_id is not None and not self._answered and not self._resumable:
            yield self._event(self._exchange.fail(self._request_id, self._fault))

    async def aclose(self) -> None:
        await self._response.aclose()

    def _sift(self, chunk: bytes) -> Iterator[bytes]:
        limit = self._exchange.reply_limit
        for line in self._lines.feed(chunk):
            if isinstance(line, Oversized):
                if self._request_id is None:
                    yield self._event(self._exchange.fail_oversized(line))
                else:
                    yield self._event(self._fail(b"", too_large(limit)))
                continue
            if line.endswith(b"\r"):
                del line[-1]
            if line.startswith(BOM_UTF8):
                del line[: len(BOM_UTF8)]
            if not line:
                yield self._end_event()
            elif line.startswith(b"data:"):
                del line[: 6 if line.startswith(b"data: ") else 5]
                self._add_data(line)
                if len(self._data) > limit:
                    edge, self._data = bytes(self._data[:EDGE]), bytearray()
                    yield self._event(self._fail(edge, too_large(limit)))
            elif line.startswith((b"event:", b"id:", b"retry:")):
                self._fields = [*self._fields[-3:], bytes(line) + b"\n"]
                if line.startswith(b"event:"):
                    self._is_message = line[6:].strip() == b"message"

    def _add_data(self, line: bytearray) -> None:
        if self._data:
            self._data += b"\n" + line
        else:
            self._data = line

    def _end_event(self) -> bytes:
        fields, data, is_message = b"".join(self._fields), self._data, self._is_message
        self._resumable |= any(field.startswith(b"id:") for field in self._fields)
        self._fields, self._data, self._is_message = [], bytearray(), True
        if not is_message:
            return self._endpoint(data) if b"endpoint" in fields else b""
        if not data.strip():
            return fields + b"data: \n\n" if fields else b""
        return fields + self._event(self._read(data))

    def _endpoint(self, data: bytearray) -> bytes:
        """Where SSE takes messages. The SDK refuses another origin too, but then waits forever."""
        url = self._response.url
        target = origin(str(url.join(data.decode(errors="replace"))))
        if target != origin(str(url)):
            reason = f"it wants its messages at {target}, another origin, where none are sent."
            raise Fault(reason, ServerError)
        return b"event: endpoint\ndata: %b\n\n" % bytes(data)

    def _read(self, data: bytearray) -> Json | None:
        message = parse_object(data)
        if message is None:
            fault = nonsense("an unreadable event")
            if data.startswith(b"{"):
                return self._fail(bytes(data[:EDGE] + data[-EDGE:]), fault)
            self._fault = fault  # It may be a keep-alive, with the reply still to come.
            return None
        if self._request_id is not None and "method" not in message:
            self._answered, message["id"] = True, self._request_id
        return self._exchange.receive(message)

    def _fail(self, edge: bytes, fault: Fault) -> Json | None:
        if self._request_id is None:
            return self._exchange.fail_unreadable(edge, fault)
        self._answered = True
        return self._exchange.fail(self._request_id, fault)

    @staticmethod
    def _event(message: Json | None) -> bytes:
        return b"data: %b\n\n" % (json.dumps(message).encode() if message else b"")


async def _drain(chunks: AsyncIterator[bytes]) -> None:
    """Read to the end, so that the TCP connection is used again. The caller has its reply."""
    with suppress(TimeoutError, httpx.HTTPError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            async for _ in chunks:
                pass
