"""What an HTTP refusal means for a call."""

import time
from email.utils import parsedate_to_datetime
from math import isfinite

from ..._errors import AuthError, ServerError
from .exchange import Json, parse_object
from .faults import FEW_ATTEMPTS, PERSISTENT_ATTEMPTS, ErrorReply, Fault
from .scrub import origin
from .sdk import httpx

_TRANSIENT = (408, 425, 429, 502, 503, 504)


class Forgotten(Fault):
    """The server no longer knows this connection. A new one may work."""


def refusal(response: httpx.Response, body: bytes | bytearray, request_id: object) -> Fault:
    """The fault for a response whose status is not a success."""
    status = response.status_code
    said = f"it answered HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if status in (401, 403):
        return Fault(f"{said}. Check its headers or auth.", AuthError, status=status)
    if status in _TRANSIENT:
        wait = _retry_after(response.headers.get("retry-after", ""))
        return Fault(f"{said}.", attempts=PERSISTENT_ATTEMPTS, retry_after=wait)
    if response.next_request is not None:
        target = origin(str(response.next_request.url))
        reason = f"{said}, a redirect to {target}, which is not followed. Use the final URL."
        return Fault(reason, ServerError)
    reply = _error_reply(body)
    session_lost = status in (400, 404) and "mcp-session-id" in response.request.headers
    may_answer = request_id is not None and not session_lost
    if reply and may_answer and (status >= 500 or str(reply.get("id")) == str(request_id)):
        return ErrorReply(reply["error"])
    if status >= 500:
        return Fault(f"{said}.", attempts=FEW_ATTEMPTS, dialect=True)
    quote = ErrorReply(reply["error"]).quote if reply else ""
    if status in (400, 404, 405):
        reason = f"{said}. Check the URL and the transport."
        return Forgotten(reason, ServerError, quote, attempts=FEW_ATTEMPTS, dialect=True)
    return Fault(f"{said}.", ServerError, quote, dialect=True)


async def raise_if_transient(response: httpx.Response) -> None:
    """A hook that keeps an auth object from taking a busy token server for bad credentials."""
    if response.status_code in _TRANSIENT:
        raise refusal(response, b"", None)


def stays_within_origin(response: httpx.Response) -> bool:
    """Whether this is a redirect that the SDK follows: same method, same origin or its HTTPS."""
    sent, onward = response.request, response.next_request
    if onward is None or onward.method != sent.method or onward.url.host != sent.url.host:
        return False
    ends = (sent.url.scheme, sent.url.port), (onward.url.scheme, onward.url.port)
    return ends[0] == ends[1] or ends == (("http", None), ("https", None))


def _error_reply(body: bytes | bytearray) -> Json | None:
    reply = parse_object(body)
    return reply if reply and isinstance(reply.get("error"), dict) else None


def _retry_after(value: str) -> float:
    try:
        seconds = float(value)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
        except (ValueError, OverflowError):
            return 0
    return max(seconds, 0) if isfinite(seconds) else 0
