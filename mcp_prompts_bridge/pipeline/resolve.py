"""Find the one source that has a prompt."""

import os
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from .._errors import BridgeError, ConfigError, PromptNotFoundError, ServerUnavailableError, suggest
from .._info import PromptInfo
from .._server import Server
from .._settings import STORE, ServerSettings, Settings
from .._steps import in_background, together
from ..sources import Freshness, Listing, Source
from ..sources.store import Store
from . import policy

if TYPE_CHECKING:
    from .._prompt import Prompt


class View(NamedTuple):
    """A server as this caller sees it."""

    server: Server
    source: Source
    listing: Listing


class Found(NamedTuple):
    """A resolved prompt that policy admits."""

    server: Server
    source: Source
    listing: Listing
    info: PromptInfo
    outage: ServerUnavailableError | None
    """Why the listing could not be renewed. Only the cache or a fallback can serve now."""


class _Remembered(NamedTuple):
    """A resolution, and all that it rests on."""

    found: Found
    disabled: policy.Disabled
    listings: list[tuple[Source, Freshness, Listing]]


class Sources:
    """A bridge's servers by name, the store last."""

    def __init__(self, settings: Settings, store: Store):
        servers = [Server(entry, settings) for entry in settings.servers]
        self.all = [*servers, Server(ServerSettings(name=STORE), settings, store)]
        self.by_name = {server.name: server for server in self.all}
        self.disabled = store.disabled
        self.remembered: dict[tuple[str | None, str, str | None], _Remembered] = {}
        # A bridge that nobody holds any more takes its child processes with it.
        weakref.finalize(self, _abandon, servers, os.getpid()).atexit = False

    def select(self, name: str | None) -> Sequence[Server]:
        """The server of that name, or all of them."""
        if name is None:
            return self.all
        if name not in self.by_name:
            raise ConfigError(f"there is no server {name!r}.{suggest(str(name), self.by_name)}")
        return (self.by_name[name],)

    async def close(self) -> None:
        """Close every source that has been opened."""
        remote = [s.close() for server in self.all if server.is_remote for s in server.opened()]
        await together(remote)
        for source in (s for server in self.all if not server.is_remote for s in server.opened()):
            await source.close()


def _abandon(servers: list[Server], pid: int) -> None:
    if pid == os.getpid():
        for source in (s for server in servers if server.is_remote for s in server.opened()):
            in_background(source.close())


async def survey(servers: Sequence[Server], freshness: Freshness) -> dict[str, View | BridgeError]:
    """Each server's listing or error. The servers that must be asked are asked at once."""
    views: dict[str, View | BridgeError] = {}
    to_ask: list[tuple[Server, Source]] = []
    for server in servers:
        try:
            source = await server.source()
            if listing := source.listed(freshness):
                views[server.name] = View(server, source, listing)
            elif server.is_remote:
                to_ask.append((server, source))
            else:
                views[server.name] = View(server, source, await source.listing())
        except BridgeError as error:
            views[server.name] = error
    if not to_ask:
        return views
    answers = await together([source.listing() for _, source in to_ask])
    for (server, source), answer in zip(to_ask, answers, strict=True):
        views[server.name] = View(server, source, answer) if isinstance(answer, Listing) else answer
    return {server.name: views[server.name] for server in servers}


async def resolve(sources: Sources, prompt: "Prompt", *, renew: bool = False) -> Found:
    """The prompt's source and entry. A refusal never rests on an old listing."""
    disabled = await sources.disabled()
    known = None if renew else sources.remembered.get((prompt.server, prompt.name, prompt.version))
    if known:
        for source, freshness, listing in known.listings:
            if source.listed(freshness) is not listing:
                sources.remembered.clear()  # The others would keep the old listing alive.
                break
        else:
            if known.disabled is disabled:
                return known.found
    return await _look_up(sources, prompt, disabled, Freshness.NEW if renew else Freshness.RECENT)


async def _look_up(
    sources: Sources, prompt: "Prompt", disabled: policy.Disabled, freshness: Freshness
) -> Found:
    name, servers = prompt.name, sources.select(prompt.server)
    if prompt.server is not None:
        policy.check(servers[0], name, disabled)
    surveyed = await survey(servers, Freshness.KNOWN)
    views = _known(surveyed, sources, prompt, disabled)
    owners = _owners(views, name, disabled)
    outage = None
    if len(owners) == 1 and owners[0].listing.find(name, prompt.version):
        server, source, listing = owners[0]
        if prompt.version is not None and name in listing.unselectable:
            freshness = Freshness.NEW
        if server.is_remote and not source.listed(freshness):
            try:
                listing = await source.listing()
            except ServerUnavailableError as error:
                outage = error
        if info := listing.find(name, prompt.version):
            found = Found(server, source, listing, info, outage)
            if not outage and freshness is Freshness.RECENT and len(views) == len(servers):
                _remember(sources, prompt, found, views, disabled)
            return found

    renewed = await survey([view.server for view in views], Freshness.NEW)
    views = [new if isinstance(new := renewed[old.server.name], View) else old for old in views]
    owners = _owners(views, name, disabled)
    if len(owners) == 1 and (info := owners[0].listing.find(name, prompt.version)):
        return Found(*owners[0], info, None)
    if len(owners) < 2:
        # A source that cannot be listed just now may have it after all.
        _known(surveyed | renewed, sources, prompt, disabled)
    if not owners:
        for other, seen in surveyed.items():
            if isinstance(seen, BridgeError):
                policy.check(sources.by_name[other], name, disabled)
    raise _refusal(prompt, views, owners, disabled)


def _remember(
    sources: Sources, prompt: "Prompt", found: Found, views: list[View], disabled: policy.Disabled
) -> None:
    """Keep a resolution that holds for every caller, until a listing or the policy changes."""
    if not any(callable(view.server.settings.headers) for view in views):
        listings = [(found.source, Freshness.RECENT, found.listing)]
        listings += [(s, Freshness.KNOWN, old) for _, s, old in views if s is not found.source]
        key = (prompt.server, prompt.name, prompt.version)
        sources.remembered[key] = _Remembered(found, disabled, listings)


def _known(
    views: dict[str, View | BridgeError],
    sources: Sources,
    prompt: "Prompt",
    disabled: policy.Disabled,
) -> list[View]:
    """The views, provided that no source which might have the prompt is unaccounted for."""
    known = []
    for name, view in views.items():
        if isinstance(view, View):
            known.append(view)
        elif not policy.refusal(sources.by_name[name], prompt.name, disabled):
            if len(views) > 2:  # More than one server and the store.
                view.reason += " It may have this prompt; pass server= to use another source."
            view.prompt = prompt.name
            raise view
    return known


def _owners(views: list[View], name: str, disabled: policy.Disabled) -> list[View]:
    return [
        view
        for view in views
        if name in view.listing.versions and not policy.refusal(view.server, name, disabled)
    ]


def _refusal(
    prompt: "Prompt", views: list[View], owners: list[View], disabled: policy.Disabled
) -> BridgeError:
    name, server = prompt.name, prompt.server
    if len(owners) > 1:
        names = " and ".join(repr(owner.server.name) for owner in owners)
        reason = f"the servers {names} all have it. Choose one with server=."
    elif owners:
        versions = [info.version for info in owners[0].listing.versions[name] if info.version]
        offered = f"It has {', '.join(map(repr, versions))}." if versions else "It has no versions."
        server, reason = owners[0].server.name, f"no version {prompt.version!r}. {offered}"
    else:
        for view in views:
            if name in view.listing.versions:
                policy.check(view.server, name, disabled)
        for view in views:
            if view.listing.is_partial and not policy.refusal(view.server, name, disabled):
                reason = "it is not listed, but a source behind this gateway is unavailable."
                return ServerUnavailableError(reason, server=view.server.name, prompt=name)
        visible = (
            other
            for view in views
            for other in view.listing.versions
            if not policy.refusal(view.server, other, disabled)
        )
        reason = f"there is no such prompt.{suggest(name, visible)}"
    return PromptNotFoundError(reason, server=server, prompt=name)
