"""A server at a URL: the SDK's transports, over a client that reports each fault precisely.

Left alone, the SDK loses the status of a refusal, lets one failure end every call in flight,
and waits forever on some replies.
"""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cache
from typing import Any

import anyio

from ..._errors import AuthError, ConfigError
from ..._io_loop import THREAD_NAME
from ..._settings import ServerSettings
from . import sdk
from .exchange import LISTEN, Exchange, Json, Wire
from .faults import PERSISTENT_ATTEMPTS, Fault, Unreachable, nonsense, too_large
from .http_events import EventSieve
from .http_status import Forgotten, refusal, stays_within_origin
from .scrub import origin
from .sdk import httpx

_COURTESY_SECONDS = 1
_ERROR_BODY_BYTES = 64 * 1024
_MOST_REDIRECTS = 5


class _Client(httpx.AsyncClient):
    """Gives every reply and failure to the exchange, and the SDK a harmless stand-in."""

    def __init__(
        self, settings: ServerSettings, headers: Mapping[str, str], exchange: Exchange, sse: bool
    ):
        try:
            super().__init__(headers=headers, auth=settings.auth, verify=_tls(), timeout=None)
        except TypeError:
            reason = f"auth must be an instance of {httpx.__name__}.Auth with this SDK version."
            raise Fault(reason, ConfigError) from None
        self._seconds = settings.timeout
        self._exchange = exchange
        self._sse = sse

    async def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        message = json.loads(request.content) if request.method == "POST" else {}
        method = message.get("method")
        request_id = message.get("id") if method else None
        is_courtesy = request.method == "DELETE" or method == "notifications/cancelled"
        seconds = _COURTESY_SECONDS if is_courtesy else self._seconds + 1
        is_endless = request.method == "GET" or method == LISTEN
        timeout = httpx.Timeout(seconds, read=None if is_endless else seconds)
        request.extensions["timeout"] = timeout.as_dict()
        try:
            return await self._sift(await self._send(request, options), request_id)
        except Fault as fault:
            if request.method == "GET":
                if self._sse:
                    raise
                return httpx.Response(405, request=request)
            reply = None if request_id is None else self._exchange.fail(request_id, fault)
            if _ends_connection(fault, method, request_id):
                self._exchange.end(fault)
            return httpx.Response(200, json=reply or {}, request=request)

    async def _send(self, request: httpx.Request, options: dict[str, Any]) -> httpx.Response:
        try:
            for _ in range(_MOST_REDIRECTS):
                response = await super().send(request, **options)
                if response.next_request is None or not stays_within_origin(response):
                    break
                await response.aclose()
                request = response.next_request
        except httpx.HTTPError as error:
            raise _network_fault(error, request) from None
        except Exception as error:
            reason = f"its auth failed with {type(error).__name__}. Check the credentials."
            raise Fault(reason, AuthError) from None
        return response

    async def _sift(self, response: httpx.Response, request_id: Any) -> httpx.Response:
        request, limit = response.request, self._exchange.reply_limit
        kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        session = response.headers.get("mcp-session-id")
        headers = {"mcp-session-id": session} if session else {}
        if not response.is_success:
            body = await _body(response, _ERROR_BODY_BYTES)
            raise refusal(response, body or b"", request_id)
        expects_reply = request_id is not None and not self._sse
        if kind == "text/event-stream" and (expects_reply or request.method == "GET"):
            stream = EventSieve(response, self._exchange, request_id)
            headers["content-type"] = kind
            return httpx.Response(200, headers=headers, stream=stream, request=request)
        if request.method == "GET":
            await response.aclose()
            raise nonsense(f"{kind!r:.40} where an event stream was due")
        body = await _body(response, limit)
        if not expects_reply:
            return httpx.Response(200, request=request)
        if body is None:
            raise too_large(limit)
        reply = self._exchange.receive(_reply(body, kind) | {"id": request_id})
        return httpx.Response(200, headers=headers, json=reply, request=request)


async def _body(response: httpx.Response, limit: int) -> bytearray | None:
    """The whole body; None as soon as it proves to be over the limit."""
    body = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > limit:
                return None
    except httpx.HTTPError as error:
        raise _network_fault(error, response.request) from None
    finally:
        await response.aclose()
    return body


def _reply(body: bytearray, kind: str) -> Json:
    with suppress(ValueError, RecursionError):
        message = json.loads(body)
        if isinstance(message, dict) and "method" not in message:
            return message
    what = f"{kind!r:.40} that is not a JSON-RPC reply" if body else "an empty body"
    raise nonsense(f"{what}. Check that the URL is an MCP endpoint")


def _network_fault(error: httpx.HTTPError, request: httpx.Request) -> Fault:
    where = origin(str(request.url))
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        reason = f"cannot connect to {where} ({error or 'timed out'}). Is the server running?"
        return Unreachable(reason, attempts=PERSISTENT_ATTEMPTS)
    reason = f"the connection to {where} broke ({type(error).__name__})."
    return Fault(reason, attempts=PERSISTENT_ATTEMPTS, dialect=True)


def _ends_connection(fault: Fault, method: str | None, request_id: Any) -> bool:
    if method == "notifications/initialized":
        return fault.attempts > 1 and not fault.dialect  # Without it, servers refuse what follows.
    is_handshake = method in ("initialize", "server/discover")
    is_call = request_id is not None and not is_handshake and method != LISTEN
    return is_call and isinstance(fault, Forgotten)


@cache
def _tls() -> Any:
    """Loading the trusted certificates takes longer than a handshake, so clients share them."""
    return httpx.create_ssl_context()


class _Streams:
    """The SDK transport's streams, as a wire."""

    def __init__(self, write: Any, exchange: Exchange):
        self._write = write
        self._exchange = exchange

    async def send(self, message: Json, headers: Mapping[str, str] | None) -> None:
        try:
            await self._write.send(sdk.wrap(message, headers))
        except (anyio.BrokenResourceError, anyio.ClosedResourceError):
            self._exchange.end(_closed())

    async def relay(self, read: Any, to_session: Callable[[Json], None]) -> None:
        with suppress(anyio.ClosedResourceError):
            async for envelope in read:
                if not isinstance(envelope, Exception):
                    message = sdk.unwrap(envelope)[0]
                    if self._exchange.is_for_session(message):
                        to_session(message)
                    else:
                        # A stand-in, unless the SDK itself has given up on the request.
                        self._exchange.fail(message.get("id"), _closed())
        self._exchange.end(_closed())


def _closed() -> Fault:
    return Fault("it closed the connection.", attempts=PERSISTENT_ATTEMPTS)


@asynccontextmanager
async def open_http(
    settings: ServerSettings,
    headers: Mapping[str, str],
    exchange: Exchange,
    to_session: Callable[[Json], None],
    *,
    sse: bool,
) -> AsyncIterator[Wire]:
    """Open the SDK's Streamable HTTP or SSE transport."""
    assert settings.url is not None
    client = _Client(settings, headers, exchange, sse)
    async with sdk.http_streams(settings.url, client, sse=sse) as (read, write):
        wire = _Streams(write, exchange)
        relay = asyncio.create_task(wire.relay(read, to_session))
        try:
            yield wire
        finally:
            relay.cancel()


def _hide_url(record: logging.LogRecord) -> bool:
    """The HTTP library logs whole URLs at INFO. Ours are cut to their origin."""
    if record.threadName == THREAD_NAME and isinstance(record.args, tuple):
        record.args = tuple(origin(str(a)) if isinstance(a, httpx.URL) else a for a in record.args)
    return True


logging.getLogger(httpx.__name__).addFilter(_hide_url)
