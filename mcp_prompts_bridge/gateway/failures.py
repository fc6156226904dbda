"""What a caller is told of an error.

The core's errors are written for the operator: they suggest other prompts, and may quote a path,
an address or an upstream's stderr. Those go to the log, and the caller gets only the kind.
"""

from mcp import MCPError
from mcp.types import INTERNAL_ERROR, INVALID_PARAMS

from .._elicitation import Unanswered
from .._errors import (
    ArgumentError,
    BridgeError,
    ConfigError,
    LimitError,
    PolicyError,
    PromptNotFoundError,
    ServerError,
    ServerUnavailableError,
    StoreError,
)
from .._results import UNAVAILABLE_MARK
from .._telemetry import log
from ..lock.verify import LockRefusal
from .names import NameCollisionError


def unknown_prompt(name: str) -> MCPError:
    """The one answer for a prompt that is missing, hidden, disabled, denied or locked out."""
    return MCPError(INVALID_PARAMS, f"Unknown prompt: {name!r:.200}")


def for_reader(error: BridgeError, name: str | None = None) -> MCPError:
    """The JSON-RPC error for a failure to list, or to get or complete the served `name`."""
    where = "" if name is None else f"Prompt {name!r:.200}: "
    if name is not None and isinstance(error, PromptNotFoundError):
        return unknown_prompt(name)
    if isinstance(error, ArgumentError) or _is_refused_value(error):
        return MCPError(INVALID_PARAMS, where + error.reason)
    if isinstance(error, NameCollisionError):
        return MCPError(INTERNAL_ERROR, error.reason)
    if isinstance(error, Unanswered):
        reason = "its server asks for input, which the gateway does not pass on."
        return MCPError(INTERNAL_ERROR, where + reason)
    if isinstance(error, LockRefusal):
        return MCPError(INTERNAL_ERROR, where + _logged(error))
    if name is not None and isinstance(error, PolicyError | LimitError):
        return MCPError(INTERNAL_ERROR, where + error.reason)
    mark = {UNAVAILABLE_MARK: True} if isinstance(error, ServerUnavailableError) else None
    return MCPError(INTERNAL_ERROR, where + _logged(error), mark)


def for_admin(error: BridgeError) -> tuple[int, str]:
    """The HTTP status and the message for a failure of a management tool."""
    match error:
        case PromptNotFoundError():
            return 404, str(error)
        case NameCollisionError():
            return 409, str(error)
        case ArgumentError() | ConfigError() | LimitError() | PolicyError():
            return 400, str(error)
    where = f"Server {error.server!r}: " if error.server else ""
    return 503, where + _logged(error)


def _is_refused_value(error: BridgeError) -> bool:
    """Whether an upstream refused a render's arguments, which only the caller can mend."""
    return isinstance(error, ServerError) and error.code == INVALID_PARAMS and bool(error.prompt)


def _logged(error: BridgeError) -> str:
    """Log the cause, and give what a caller may know of it."""
    log.warning("%s", error)
    if isinstance(error, StoreError):
        what = "the store is unavailable"
    elif isinstance(error, LockRefusal):
        what = "it does not agree with the lockfile"
    elif isinstance(error, ServerUnavailableError):
        what = "the source is unavailable"
    else:
        what = "the source failed"
    return f"{what}. The gateway's log has the cause."
