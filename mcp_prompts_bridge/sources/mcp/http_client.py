"""The HTTP client under the SDK's transports, which reports each fault precisely.

Left alone, the SDK loses the status of a refusal, lets one failure end every call in flight,
and waits forever on some replies.
"""

import json
import logging
from collections.abc import Mapping
from functools import cache
from typing import Any

from ..._errors import AuthError, ConfigError
from ..._io_loop import THREAD_NAME
from ..._settings import ServerSettings
from .exchange import LISTEN, Exchange, Json, parse_object
from .faults import FEW_ATTEMPTS, PERSISTENT_ATTEMPTS, Fault, Unreachable, nonsense, too_large
from .http_events import EventSieve
from .http_status import Forgotten, raise_if_transient, refusal, stays_within_origin
from .scrub import origin
from .sdk import POOL, httpx

_COURTESY_SECONDS = 1
_ERROR_BODY_BYTES = 64 * 1024
_MOST_REDIRECTS = 5
_SESSION = "mcp-session-id"
_EVENTS = "text/event-stream"
_JSON = "application/json"
_FRAMING = ("content-length", "transfer-encoding")
_TRUST = "To trust a private authority, add it to the system's store or to SSL_CERT_FILE."


class _Cookies(httpx.Cookies):
    """Skips a response without cookies, as httpx2 does. httpx searches it at length."""

    def extract_cookies(self, response: httpx.Response) -> None:
        if "set-cookie" in response.headers:
            super().extract_cookies(response)


class Client(httpx.AsyncClient):
    """Gives every reply and failure to the exchange, and the SDK a harmless stand-in."""

    def __init__(
        self, settings: ServerSettings, headers: Mapping[str, str], exchange: Exchange, sse: bool
    ):
        try:
            super().__init__(
                headers=headers, auth=settings.auth, verify=_tls(), timeout=None, limits=POOL
            )
        except TypeError:
            reason = f"auth must be an instance of {httpx.__name__}.Auth with this SDK version."
            raise Fault(reason, ConfigError) from None
        if self.auth:
            self.event_hooks = {"response": [raise_if_transient]}
        self._cookies = _Cookies()
        self._seconds = settings.timeout
        self._exchange = exchange
        self._sse = sse
        self._session_id: str | None = None
        self.session_headers: dict[str, str] | None = None
        """What the SDK puts on each request of the older protocol, once its handshake is done."""

    async def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        """What the SDK's transports call."""
        message = json.loads(request.content) if request.method == "POST" else {}
        outcome = await self.carry(request, message)
        if message.get("method") == "notifications/initialized":
            sent = request.headers.items()
            self.session_headers = {name: value for name, value in sent if name.startswith("mcp-")}
        if isinstance(outcome, Fault):
            if self._sse:
                raise outcome
            return httpx.Response(405, request=request)
        headers = {_SESSION: self._session_id} if self._session_id else {}
        if isinstance(outcome, EventSieve):
            headers["content-type"] = _EVENTS
            return httpx.Response(200, headers=headers, stream=outcome, request=request)
        return httpx.Response(200, headers=headers, json=outcome or {}, request=request)

    async def carry(
        self, request: httpx.Request, message: Json, *, has_deadline: bool = False
    ) -> EventSieve | Json | Fault | None:
        """Make a request. Gives its event stream, the stand-in for its reply, or a GET's fault.

        With `has_deadline`, the caller decides how long the reply may take.
        """
        method = message.get("method")
        request_id = message.get("id") if method else None
        is_courtesy = request.method == "DELETE" or method == "notifications/cancelled"
        seconds = _COURTESY_SECONDS if is_courtesy else self._seconds + 1
        is_endless = has_deadline or request.method == "GET" or method == LISTEN
        transfer = None if is_endless else seconds
        timeout = httpx.Timeout(seconds, read=transfer, write=transfer)
        request.extensions["timeout"] = timeout.as_dict()
        try:
            return await self._sift(await self._fetch(request), request_id)
        except Fault as fault:
            if request.method == "GET":
                return fault
            reply = None if request_id is None else self._exchange.fail(request_id, fault)
            if _ends_connection(fault, method, request_id):
                self._exchange.end(fault)
            return reply

    async def _fetch(self, request: httpx.Request) -> httpx.Response:
        try:
            for _ in range(_MOST_REDIRECTS):
                response = await super().send(request, stream=True, follow_redirects=False)
                if response.next_request is None or not stays_within_origin(response):
                    return response
                await response.aclose()
                request = response.next_request
        except Fault:
            raise
        except Exception as error:
            if self.auth is None or isinstance(error, httpx.TransportError):
                raise _network_fault(error, request) from None
            reason = f"its auth failed with {type(error).__name__}. Check the credentials."
            raise Fault(reason, AuthError) from None
        raise nonsense("one redirect after another")

    async def _sift(self, response: httpx.Response, request_id: Any) -> EventSieve | Json | None:
        if not response.is_success:
            body = await _body(response, _ERROR_BODY_BYTES)
            raise refusal(response, body or b"", request_id)
        self._session_id = response.headers.get(_SESSION, self._session_id)
        kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        is_get = response.request.method == "GET"
        expects_reply = request_id is not None and not self._sse
        if kind == _EVENTS and (expects_reply or is_get):
            return EventSieve(response, self._exchange, request_id)
        if is_get:
            await response.aclose()
            raise nonsense(f"{kind!r:.40} where an event stream was due")
        body = await _body(response, self._exchange.reply_limit)
        if not expects_reply:
            return None
        if body is None:
            raise too_large(self._exchange.reply_limit)
        return self._exchange.receive(_reply(response, body, kind) | {"id": request_id})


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


def _reply(response: httpx.Response, body: bytearray, kind: str) -> Json:
    message = parse_object(body)
    if message is not None and "method" not in message:
        return message
    what = f"{kind!r:.40} that is not a JSON-RPC reply" if body else "an empty body"
    fault = nonsense(f"{what}. Check that the URL is an MCP endpoint")
    if kind == _JSON and not any(name in response.headers for name in _FRAMING):
        fault.attempts = FEW_ATTEMPTS  # A body that ends with its connection may have been cut.
    raise fault


def _network_fault(error: Exception, request: httpx.Request) -> Fault:
    where = origin(str(request.url))
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        cause = str(error) or "timed out"
        advice = _TRUST if "certificate" in cause.lower() else "Is the server running?"
        reason = f"cannot connect to {where} ({cause}). {advice}"
        return Unreachable(reason, attempts=PERSISTENT_ATTEMPTS)
    reason = f"the connection to {where} broke ({type(error).__name__})."
    return Fault(reason, attempts=PERSISTENT_ATTEMPTS, dialect=True)


def is_call(method: str | None) -> bool:
    """Whether a request is made for a caller, and not to set up the connection."""
    return method not in (None, "initialize", "server/discover", LISTEN)


def _ends_connection(fault: Fault, method: str | None, request_id: Any) -> bool:
    if method == "notifications/initialized":
        return fault.attempts > 1 and not fault.dialect  # Without it, servers refuse what follows.
    return request_id is not None and is_call(method) and isinstance(fault, Forgotten)


@cache
def _tls() -> Any:
    """Loading the trusted certificates takes longer than a handshake, so clients share them."""
    return httpx.create_ssl_context()


def _hide_url(record: logging.LogRecord) -> bool:
    """The HTTP library logs whole URLs at INFO. Ours are cut to their origin."""
    if record.threadName == THREAD_NAME and isinstance(record.args, tuple):
        record.args = tuple(origin(str(a)) if isinstance(a, httpx.URL) else a for a in record.args)
    return True


logging.getLogger(httpx.__name__).addFilter(_hide_url)
