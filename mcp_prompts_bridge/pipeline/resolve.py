"""Find the one source that has a prompt."""

from typing import NamedTuple, cast

from .._errors import BridgeError, PromptNotFoundError, ServerUnavailableError, suggest
from .._info import PromptInfo
from .._prompt import Prompt
from .._server import Server
from ..sources import Freshness, Listing, RemoteSource, Source
from . import policy
from .servers import Sources, View, survey


class Found(NamedTuple):
    """A resolved prompt that policy admits."""

    server: Server
    source: Source
    listing: Listing
    info: PromptInfo
    outage: ServerUnavailableError | None
    """Why the listing could not be renewed. Only the cache or a fallback can serve now."""
    is_old: bool = False
    """The listing has expired, and has not been renewed. Only the cache can serve by it."""


class _Remembered(NamedTuple):
    """A resolution, and all that it rests on."""

    found: Found
    disabled: policy.Disabled
    listings: list[tuple[Source, Freshness, Listing]]


class Resolver:
    """Finds prompts, and remembers where until a listing or the policy changes."""

    def __init__(self, sources: Sources):
        self._sources = sources
        self._remembered: dict[tuple[str | None, str, str | None], _Remembered] = {}

    async def resolve(
        self, prompt: Prompt, *, renew: bool = False, cache_first: bool = False
    ) -> Found:
        """The prompt's source and entry. A refusal never rests on an old listing.

        With `cache_first`, a prompt that may be cached does not wait for a new listing.
        """
        disabled = await self._sources.disabled()
        key = (prompt.server, prompt.name, prompt.version)
        if not renew and (known := self._remembered.get(key)):
            for source, freshness, listing in known.listings:
                if source.listed(freshness) is not listing:
                    self._remembered.clear()  # The others would keep the old listing alive.
                    break
            else:
                if known.disabled is disabled:
                    return known.found
        found, views = await _look_up(self._sources, prompt, disabled, renew, cache_first)
        policy.check_included(found.listing, found.info, disabled)
        if views and not any(callable(view.server.settings.headers) for view in views):
            listings = [(found.source, Freshness.RECENT, found.listing)]
            listings += [(s, Freshness.KNOWN, old) for _, s, old in views if s is not found.source]
            self._remembered[key] = _Remembered(found, disabled, listings)
        return found


async def _look_up(
    sources: Sources, prompt: Prompt, disabled: policy.Disabled, renew: bool, cache_first: bool
) -> tuple[Found, list[View]]:
    """The prompt; and the views that show where it is, if that will hold for the next call."""
    name, servers = prompt.name, sources.select(prompt.server)
    if prompt.server is not None:
        policy.check(servers[0], name, disabled)
    surveyed = await survey(servers, Freshness.KNOWN)
    views = _known(surveyed, sources, prompt, disabled)
    owners = _owners(views, name, disabled)
    if len(owners) == 1 and owners[0].listing.find(name, prompt.version):
        # A server that cannot be asked for a version must still have it now.
        renew |= prompt.version is not None and name in owners[0].listing.unselectable
        if found := await _confirmed(owners[0], prompt, renew, cache_first):
            will_hold = not (renew or found.outage or found.is_old) and len(views) == len(servers)
            return found, views if will_hold else []

    renewed = await survey([view.server for view in views], Freshness.NEW)
    views = [new if isinstance(new := renewed[old.server.name], View) else old for old in views]
    owners = _owners(views, name, disabled)
    if len(owners) == 1 and (info := owners[0].listing.find(name, prompt.version)):
        return Found(*owners[0], info, None), []
    if len(owners) < 2:
        # A source that cannot be listed just now may have it after all.
        _known(surveyed | renewed, sources, prompt, disabled)
    if not owners:
        for other, seen in surveyed.items():
            if isinstance(seen, BridgeError):
                policy.check(sources.by_name[other], name, disabled)
    raise _refusal(prompt, views, owners, disabled)


async def _confirmed(owner: View, prompt: Prompt, renew: bool, cache_first: bool) -> Found | None:
    """The prompt by a recent listing of its server, or during an outage by the last."""
    server, source, listing = owner
    is_old = server.is_remote and not source.listed(Freshness.RECENT)
    outage = None
    if server.is_remote and (renew or (is_old and not (cache_first and server.ttl(prompt.ttl)))):
        is_old, freshness = False, Freshness.NEW if renew else Freshness.RECENT
        try:
            listing = await cast("RemoteSource", source).listing(freshness)
        except ServerUnavailableError as error:
            outage = error
    info = listing.find(prompt.name, prompt.version)
    return Found(server, source, listing, info, outage, is_old) if info else None


def _known(
    views: dict[str, View | BridgeError],
    sources: Sources,
    prompt: Prompt,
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
    prompt: Prompt, views: list[View], owners: list[View], disabled: policy.Disabled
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
