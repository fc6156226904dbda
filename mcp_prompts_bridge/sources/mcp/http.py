"""A server at a URL, over the SDK's Streamable HTTP or SSE transport."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any

import anyio

from ..._settings import ServerSettings
from . import sdk
from .exchange import Exchange, Json, Wire
from .faults import PERSISTENT_ATTEMPTS, Fault
from .http_client import Client, is_call
from .http_events import EventSieve

_CONTENT = {"accept": "application/json, text/event-stream", "content-type": "application/json"}
# Just under the client's 100 connections. Its own queue takes time that grows with the square.
_POSTS_AT_ONCE = 96


class _HttpWire:
    """Sends through the SDK's transport, which keeps the session, its streams and resumption.

    A call over Streamable HTTP is one POST that needs none of those, so it skips the transport's
    queues and tasks, which would add half to its time.
    """

    def __init__(self, url: str, client: Client, write: Any, exchange: Exchange, sse: bool):
        self.posts: dict[int, asyncio.Task[None]] = {}
        self._url = sdk.httpx.URL(url)
        self._client = client
        self._write = write
        self._exchange = exchange
        self._may_skip = not sse
        self._turns = asyncio.Semaphore(_POSTS_AT_ONCE)

    async def send(self, message: Json, headers: Mapping[str, str] | None) -> None:
        method, session = message.get("method"), headers or self._client.session_headers
        if self._may_skip and session is not None and "id" in message and is_call(method):
            self.posts[message["id"]] = asyncio.create_task(self._post(message, session))
            return
        if method == "notifications/cancelled" and (
            post := self.posts.pop(message["params"]["requestId"], None)
        ):
            post.cancel()
        await self._through_transport(message, headers)

    async def relay(self, read: Any) -> None:
        with suppress(anyio.ClosedResourceError):
            async for envelope in read:
                if not isinstance(envelope, Exception):
                    reply = sdk.unwrap(envelope)[0]
                    if not self._exchange.hand_on(reply):
                        # A stand-in, unless the SDK itself has given up on the request.
                        self._exchange.fail(reply.get("id"), _closed())
        self._exchange.end(_closed())

    async def _post(self, message: Json, headers: Mapping[str, str]) -> None:
        try:
            async with self._turns:
                sent = {**_CONTENT, **headers}
                request = self._client.build_request("POST", self._url, json=message, headers=sent)
                events = await self._client.carry(request, message, has_deadline=True)
                if isinstance(events, EventSieve):
                    async with aclosing(events):
                        async for _ in events:
                            pass
        finally:
            self.posts.pop(message["id"], None)
        if self._exchange.is_waiting(message["id"]):
            self._may_skip = False  # This server ends its streams early, for clients to resume.
            await self._through_transport(message, headers)

    async def _through_transport(self, message: Json, headers: Mapping[str, str] | None) -> None:
        try:
            await self._write.send(sdk.wrap(message, headers))
        except (anyio.BrokenResourceError, anyio.ClosedResourceError):
            self._exchange.end(_closed())


def _closed() -> Fault:
    return Fault("it closed the connection.", attempts=PERSISTENT_ATTEMPTS)


@asynccontextmanager
async def open_http(
    settings: ServerSettings, headers: Mapping[str, str], exchange: Exchange, *, sse: bool
) -> AsyncIterator[Wire]:
    """Open the transport; on leaving, end its session."""
    assert settings.url is not None
    client = Client(settings, headers, exchange, sse)
    async with sdk.http_streams(settings.url, client, sse=sse) as (read, write):
        wire = _HttpWire(settings.url, client, write, exchange, sse)
        relay = asyncio.create_task(wire.relay(read))
        try:
            yield wire
        finally:
            for task in (relay, *wire.posts.values()):
                task.cancel()
