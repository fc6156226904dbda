"""The errors that a caller can see."""

from collections.abc import Iterable
from itertools import islice


class BridgeError(Exception):
    """The root of every error that this library raises.

    `reason` gives the cause and the way out; `server` and `prompt` say where, when known.
    """

    def __init__(self, reason: str, *, server: str | None = None, prompt: str | None = None):
        super().__init__(reason)
        self.reason = reason
        self.server = server
        self.prompt = prompt

    def __str__(self) -> str:
        places = (("prompt", self.prompt), ("server", self.server))
        where = " of ".join(f"{kind} {name!r}" for kind, name in places if name)
        return f"{where}: {self.reason}" if where else self.reason


class ConfigError(BridgeError):
    """A setting, a config file or a prompt file is wrong."""


class ServerUnavailableError(BridgeError):
    """A source could not be started or reached, or did not answer in time."""


class ServerError(BridgeError):
    """A server answered with nonsense, or with an error whose JSON-RPC code is `code`."""

    code: int | None = None


class AuthError(BridgeError):
    """A server refused the credentials. `status` is the HTTP status, if there was one."""

    status: int | None = None


class PromptNotFoundError(BridgeError):
    """No source has this prompt in this version, or several have it."""


class ArgumentError(BridgeError):
    """The arguments do not fit the prompt. `missing` names the required ones not given."""

    missing: tuple[str, ...] = ()


class UnsupportedContentError(BridgeError):
    """A framework would drop or mangle a part of the prompt."""


class PolicyError(BridgeError):
    """The catalog, the lockfile or a guard refused the prompt."""


class LimitError(BridgeError):
    """Input went past one of the stated limits."""


class StoreError(BridgeError):
    """The store cannot be read or written. No prompt is served then: any might be disabled."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers close matches or else what there is."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in known}
    if close := get_close_matches(wrong[:200].casefold(), by_folded):
        return f" Did you mean {' or '.join(repr(by_folded[name]) for name in close)}?"
    if not by_folded:
        return ""
    shown = ", ".join(map(repr, islice(by_folded.values(), 10)))
    return f" Known: {shown}{', ...' if len(by_folded) > 10 else '.'}"
