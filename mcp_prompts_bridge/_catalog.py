"""Management of a bridge's prompts."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from ._change import Change
from ._errors import BridgeError, ConfigError, PromptNotFoundError, suggest
from ._results import text_or_none
from ._server import Server
from ._settings import STORE
from ._steps import arun, blocking, run
from ._telemetry import log
from .pipeline.policy import is_denied
from .pipeline.servers import View, survey
from .sources import Freshness, Listing

if TYPE_CHECKING:
    from ._bridge import Bridge

Names: TypeAlias = str | Iterable[str]
Prompts: TypeAlias = Mapping[str, Any] | Iterable[Mapping[str, Any]]


class Catalog:
    """Adds, removes, enables and disables prompts, from `Bridge.catalog`.

    Each change takes one item or many, is all or nothing, and returns the names. It enters the
    history under `actor`, by default the user who runs this process.
    """

    def __init__(self, bridge: "Bridge"):
        self._bridge = bridge
        self._store = bridge._store
        self._limits = bridge._settings.limits

    @property
    def location(self) -> str | None:
        """Where changes are written, without any password. None: they end with the bridge."""
        return self._store.location

    def add(
        self,
        prompts: Prompts,
        *,
        replace: bool = False,
        skip_unavailable: bool = False,
        actor: str | None = None,
    ) -> list[str]:
        """Put prompts in the store. A name that it has needs `replace` or a new version.

        A name that another source has is refused. A source whose names cannot be known raises,
        or with `skip_unavailable` logs a warning.
        """
        return run(self._add(prompts, replace, skip_unavailable, actor))

    async def aadd(
        self,
        prompts: Prompts,
        *,
        replace: bool = False,
        skip_unavailable: bool = False,
        actor: str | None = None,
    ) -> list[str]:
        """The async twin of `add`."""
        return await arun(self._add(prompts, replace, skip_unavailable, actor))

    def remove(
        self, names: Names, *, version: str | None = None, actor: str | None = None
    ) -> list[str]:
        """Take prompts out of the store: every version, or just one, which rolls it back."""
        return run(self._remove(names, version, actor))

    async def aremove(
        self, names: Names, *, version: str | None = None, actor: str | None = None
    ) -> list[str]:
        """The async twin of `remove`."""
        return await arun(self._remove(names, version, actor))

    def disable(
        self, names: Names, *, server: str | None = None, actor: str | None = None
    ) -> list[str]:
        """Hide prompts of any source, and refuse to render them."""
        return run(self._switch(names, server, actor, enabled=False))

    async def adisable(
        self, names: Names, *, server: str | None = None, actor: str | None = None
    ) -> list[str]:
        """The async twin of `disable`."""
        return await arun(self._switch(names, server, actor, enabled=False))

    def enable(
        self, names: Names, *, server: str | None = None, actor: str | None = None
    ) -> list[str]:
        """Undo `disable`."""
        return run(self._switch(names, server, actor, enabled=True))

    async def aenable(
        self, names: Names, *, server: str | None = None, actor: str | None = None
    ) -> list[str]:
        """The async twin of `enable`."""
        return await arun(self._switch(names, server, actor, enabled=True))

    def history(
        self, name: str | None = None, *, server: str | None = None, limit: int | None = None
    ) -> list[Change]:
        """Who changed what and when, newest first."""
        return run(self._history(name, server, limit))

    async def ahistory(
        self, name: str | None = None, *, server: str | None = None, limit: int | None = None
    ) -> list[Change]:
        """The async twin of `history`."""
        return await arun(self._history(name, server, limit))

    async def _add(
        self, prompts: Prompts, replace: bool, skip_unavailable: bool, actor: str | None
    ) -> list[str]:
        from .sources.store import edits

        records = await blocking(edits.additions, prompts, self._limits)
        names = list(dict.fromkeys(record.name for record in records))
        stored = (await self._store.state()).prompts
        # A name that the store has clashes with nothing new, so an outage cannot hold up a fix.
        if new := [name for name in names if name not in stored]:
            others = [server for server in self._servers(None) if server.name != STORE]
            listings = await _listings(others, "skip_unavailable=True", skip_unavailable)
            for name in new:
                if owners := _owners(listings, name):
                    reason = "this source already has the name. Choose another."
                    raise ConfigError(reason, server=owners[0], prompt=name)
        await self._store.change(partial(edits.add, records, replace, self._limits), _actor(actor))
        return names

    async def _remove(self, names: Names, version: str | None, actor: str | None) -> list[str]:
        from .sources.store import edits

        names = _names(names)
        if not isinstance(version, str | None):
            raise ConfigError('version must be text, such as "1.10".')
        await self._store.change(partial(edits.remove, names, version, self._limits), _actor(actor))
        return names

    async def _switch(
        self, names: Names, server: str | None, actor: str | None, *, enabled: bool
    ) -> list[str]:
        from .sources.store import edits

        names, servers = _names(names), self._servers(server)
        owners: dict[str, list[str]] = {name: [] for name in names}
        if enabled:
            # The store's word is enough, so this works for a server that is down or has dropped it.
            disabled = (await self._store.state()).disabled
            owners = {n: [s.name for s in servers if (s.name, n) in disabled] for n in names}
        if unplaced := [name for name in names if not owners[name]]:
            listings = await _listings(servers, None if server else "server=")
            for name in unplaced:
                owners[name] = _owners(listings, name)
                if not owners[name]:
                    raise _unknown(name, server, listings)
        for name, found in owners.items():
            if len(found) > 1:
                listed = " and ".join(map(repr, found))
                reason = f"the servers {listed} all have it. Choose one with server=."
                raise PromptNotFoundError(reason, prompt=name)
        prompts = [(owners[name][0], name) for name in names]
        await self._store.change(partial(edits.switch, prompts, enabled), _actor(actor))
        return names

    async def _history(
        self, name: str | None, server: str | None, limit: int | None
    ) -> list[Change]:
        if limit is not None and not (isinstance(limit, int) and 0 < limit < 2**31):
            raise ConfigError("limit must be a positive whole number.")
        if not all(isinstance(each, str | None) for each in (name, server)):
            raise ConfigError("history takes one prompt's name and one server's, as text.")
        changes = await self._store.history(text_or_none(name), text_or_none(server), limit)
        if not changes:
            # Tell a prompt that nobody has changed from a typing error.
            servers = self._servers(server)
            if name is not None and not _owners(listings := await _listings(servers), name):
                raise _unknown(name, server, listings)
        return changes

    def _servers(self, name: str | None) -> list[Server]:
        return list(self._bridge._pipeline.sources.select(name))


async def _listings(
    servers: list[Server], way_out: str | None = None, skip_unavailable: bool = False
) -> dict[Server, Listing]:
    """What each server lists now or, if it cannot say, listed last."""
    listings = {}
    views = await survey(servers, Freshness.NEW)
    for server in servers:
        view = views[server.name]
        if isinstance(view, View):
            listings[server] = view.listing
            continue
        with suppress(BridgeError):
            if server.is_remote and (last := (await server.source()).listed(Freshness.KNOWN)):
                listings[server] = last
                continue
        if not skip_unavailable:
            error = copy(view)  # A source may raise the same one again.
            if way_out:
                error.reason += f"\nIts names are unknown. To go on without it, pass {way_out}."
            raise error
        log.warning("Not checked for the same names: %s", view)
    return listings


def _owners(listings: Mapping[Server, Listing], name: str) -> list[str]:
    return [
        server.name
        for server, listing in listings.items()
        if name in listing.versions and not is_denied(server, name)
    ]


def _unknown(name: str, server: str | None, listings: Mapping[Server, Listing]) -> BridgeError:
    known = (n for s, listing in listings.items() for n in listing.versions if not is_denied(s, n))
    reason = f"there is no such prompt.{suggest(name, known)}"
    return PromptNotFoundError(reason, server=server, prompt=name)


def _names(names: Names) -> list[str]:
    listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if not listed or not all(isinstance(name, str) for name in listed):
        raise ConfigError("give a prompt's name, or a list of one or more.")
    return list(dict.fromkeys(listed))


def _actor(stated: str | None) -> str:
    if stated is None:
        from getpass import getuser

        try:
            return getuser()
        except (KeyError, OSError):  # A container's user often has no name.
            return f"uid {os.getuid()}"
    if not (isinstance(stated, str) and stated and stated.isprintable()):
        raise ConfigError("actor must be one line of text.")
    return stated
