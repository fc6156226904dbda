"""What a caller is told of an error.

The core's errors are written for the operator: they suggest other prompts, and may quote a path,
an address or an upstream's stderr. Those go to the log, and the caller gets only the kind.
"""

from mcp import MCPError
from mcp.types import INTERNAL_ERROR, INVALID_PARAMS

from .._errors import (
    ArgumentError,
    BridgeError,
    ConfigError,
    LimitError,
    PolicyError,
    PromptNotFoundError,
    ServerUnavailableError,
    StoreError,
)
from .._results import UNAVAILABLE_MARK
from .._telemetry import log
from ..lock.verify import LockRefusal
from ..pipeline.policy import IncludesDisabled
from .names import NameCollisionError


def unknown_prompt(name: str) -> MCPError:
    """The one answer for a prompt that is missing, hidden, disabled, denied or locked out."""
    return MCPError(INVALID_PARAMS, f"Unknown prompt: {name!r:.200}")


def for_reader(error: BridgeError, name: str | None = None) -> MCPError:
    """The JSON-RPC error for a failure to list, or to get or complete the served `name`."""
    where = "" if name is None else f"Prompt {name!r:.200}: "
    if name is not None and isinstance(error, PromptNotFoundError):
        return unknown_prompt(name)
    if isinstance(error, ArgumentError):
        return MCPError(INVALID_PARAMS, where + error.reason)
    if isinstance(error, NameCollisionError):
        return MCPError(INTERNAL_ERROR, error.reason)
    if isinstance(error, LockRefusal | IncludesDisabled):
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


def _logged(error: BridgeError) -> str:
    log.warning("%s", error)
    if isinstance(error, StoreError):
        what = "the store is unavailable"
    elif isinstance(error, LockRefusal):
        what = "it does not agree with the lockfile"
    elif isinstance(error, IncludesDisabled):
        what = "it includes a prompt that is disabled"
    elif isinstance(error, ServerUnavailableError):
        what = "the source is unavailable"
    else:
        what = "the source failed"
    return f"{what}. The gateway's log has the cause."
