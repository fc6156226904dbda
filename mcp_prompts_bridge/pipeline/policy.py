"""Which prompts may be used: a server's `allow` and `deny`, and the catalog's disabled ones."""

from collections.abc import Iterable, Set
from fnmatch import fnmatchcase
from typing import TypeAlias

from .._errors import PolicyError
from .._info import PromptInfo
from .._server import Server
from ..sources import Listing

Disabled: TypeAlias = Set[tuple[str, str]]


class DefinitionChanged(PolicyError):
    """The listing disagrees with the lockfile. A newer listing may not."""


def is_denied(server: Server, name: str) -> bool:
    """Whether the server's entry shuts this name out. `deny` wins over `allow`."""
    allow, deny = server.settings.allow, server.settings.deny
    if deny and any(fnmatchcase(name, pattern) for pattern in deny):
        return True
    return allow is not None and not any(fnmatchcase(name, pattern) for pattern in allow)


def refusal(server: Server, name: str, disabled: Disabled) -> str | None:
    """Why the prompt may not be used, if so."""
    if is_denied(server, name):
        return "the server's allow and deny patterns shut it out."
    if (server.name, name) in disabled:
        return "it is disabled. Turn it on with catalog.enable() or `mcp-prompts enable`."
    return None


def check(server: Server, name: str, disabled: Disabled) -> None:
    """Raise `PolicyError` unless the prompt may be used."""
    if reason := refusal(server, name, disabled):
        raise PolicyError(reason, server=server.name, prompt=name)


def is_disabled(listing: Listing, prompt: PromptInfo, disabled: Disabled) -> bool:
    """Whether the prompt, or one that it includes, is disabled. Listings leave both out."""
    is_itself = (prompt.server, prompt.name) in disabled
    return is_itself or _disabled_include(listing, prompt, disabled) is not None


def _disabled_include(listing: Listing, prompt: PromptInfo, disabled: Disabled) -> str | None:
    """A disabled prompt that would reach a model through this one."""
    included = listing.included(prompt) if disabled else ()
    return next((inner for inner in included if (prompt.server, inner) in disabled), None)


def check_included(listing: Listing, prompt: PromptInfo, disabled: Disabled) -> None:
    """Refuse a prompt that includes a disabled one."""
    if inner := _disabled_include(listing, prompt, disabled):
        reason = f"it includes {inner!r}, which is disabled."
        raise PolicyError(reason, server=prompt.server, prompt=prompt.name)


def check_unresolved(servers: Iterable[Server], name: str, disabled: Disabled) -> None:
    """Refuse a name that is disabled on any server that it might belong to."""
    for server in servers:
        if (server.name, name) in disabled:
            check(server, name, disabled)
