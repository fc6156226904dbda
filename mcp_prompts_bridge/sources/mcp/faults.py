"""What can go wrong between us and a server, and what each fault is worth."""

from dataclasses import dataclass
from typing import Any

from ..._errors import BridgeError, LimitError, ServerError, ServerUnavailableError
from ..._results import UNAVAILABLE_MARK

PERSISTENT_ATTEMPTS = 8
FEW_ATTEMPTS = 3


@dataclass(eq=False)
class Fault(Exception):
    """A failed attempt."""

    reason: str
    kind: type[BridgeError] = ServerUnavailableError
    quote: str = ""
    """The server's own words, which follow the reason once they are scrubbed."""
    attempts: int = 1
    """How many attempts in all a call may spend on this."""
    retry_after: float = 0
    status: int | None = None
    dialect: bool = False
    """The server may only dislike how it was spoken to: another protocol or transport may work."""
    costly: bool = False
    """Meeting it again costs a process start or a timeout."""


class Unreachable(Fault):
    """Nothing accepted the connection."""


class Wedged(Fault):
    """The connection was given up over another call's timeout. A new one may work."""


class ErrorReply(Fault):
    """A JSON-RPC error. Servers do not agree on the codes, so none is given a meaning."""

    def __init__(self, error: Any):
        detail = error if isinstance(error, dict) else {"message": error}
        self.code = code if isinstance(code := detail.get("code"), int) else 0
        reason = f"it answered with error {self.code}:"
        is_outage = isinstance(data := detail.get("data"), dict) and data.get(UNAVAILABLE_MARK)
        kind = ServerUnavailableError if is_outage else ServerError
        super().__init__(reason, kind, str(detail.get("message")), dialect=True)


def nonsense(what: str) -> Fault:
    """The fault for a reply that is not MCP."""
    return Fault(f"it answered with {what}.", ServerError, dialect=True)


def too_large(limit: int) -> Fault:
    """The fault for a reply past the limit."""
    return Fault(f"its reply is larger than Limits.reply_bytes, which is {limit:,}.", LimitError)
