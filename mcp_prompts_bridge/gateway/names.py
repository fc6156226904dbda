"""The names under which a bridge's prompts are served, and the way back from them.

This is the gateway's one look behind `Bridge`, and it only reads: a name must be placed on each
request, without the cost of a listing.
"""

from collections.abc import Iterable
from copy import copy
from typing import TYPE_CHECKING, NamedTuple, cast

from .._bridge import Bridge
from .._errors import BridgeError, PromptNotFoundError
from .._info import PromptInfo
from .._server import Server
from .._settings import STORE
from .._steps import arun
from ..pipeline import policy
from ..pipeline.resolve import Found
from ..pipeline.servers import View, survey
from ..sources import Freshness

if TYPE_CHECKING:
    from ..definitions import Definition
    from ..sources.local import LocalSource


class Place(NamedTuple):
    """A prompt's source, and its name there."""

    server: str
    name: str


class Index(NamedTuple):
    """The catalog by served name, in order."""

    prompts: dict[str, PromptInfo]
    collisions: dict[str, list[Place]]
    """Served by nobody: a guess could hand a caller another server's prompt."""


class NameCollisionError(BridgeError):
    """A served name would mean two prompts."""


def collision(name: str, places: Iterable[Place]) -> NameCollisionError:
    """The error that names both sides."""
    owners = " and ".join(f"{place.name!r} of server {place.server!r}" for place in places)
    return NameCollisionError(
        f"The name {name!r} is not served, because of a collision between {owners}. "
        "Disable or rename one of them."
    )


class Names:
    """With several sources, names are `{server}_{name}`. The store is not counted or prefixed."""

    def __init__(self, bridge: Bridge):
        self._bridge = bridge
        several = len(bridge.servers) > 1
        self._prefixes = {STORE: ""} | {s: f"{s}_" if several else "" for s in bridge.servers}

    def served(self, server: str, name: str) -> str:
        """The name by which callers know a prompt."""
        return self._prefixes.get(server, "") + name

    def index(self, prompts: Iterable[PromptInfo]) -> Index:
        """These prompts by served name."""
        found: dict[str, list[PromptInfo]] = {}
        for prompt in prompts:
            found.setdefault(self.served(prompt.server, prompt.name), []).append(prompt)
        index = Index({}, {})
        for name, same in sorted(found.items()):
            if len(same) == 1:
                index.prompts[name] = same[0]
            else:
                index.collisions[name] = [Place(prompt.server, prompt.name) for prompt in same]
        return index

    async def owners(self, name: str) -> tuple[list[Place], set[str]]:
        """A step: who serves the name by the listings at hand, and the servers that have none.

        A prompt that policy or the lock leaves out takes the same path as one that does not exist,
        so no answer can tell the two apart.
        """
        disabled = await self._bridge._pipeline.sources.disabled()
        owners, unlisted = [], set()
        for place in self._places(name):
            if (view := await self._at_hand(self._server(place.server))) is None:
                unlisted.add(place.server)
            elif self._serves(view, place.name, disabled):
                owners.append(place)
        return owners, unlisted

    async def relist(self, name: str) -> list[BridgeError]:
        """A step: list anew each source that might have the name. Gives the failures."""
        servers = [self._server(place.server) for place in self._places(name)]
        views = await survey(servers, Freshness.NEW)
        return [copy(view) for view in views.values() if isinstance(view, BridgeError)]

    def is_remote(self, server: str) -> bool:
        """Whether listing this source may cost a request."""
        return self._server(server).is_remote

    async def definition(self, prompt: PromptInfo) -> "Definition | None":
        """How a prompt of a file or the store is written."""
        if self.is_remote(prompt.server):
            return None
        source = await arun(self._server(prompt.server).source())
        try:
            return cast("LocalSource", source).definition(prompt)
        except PromptNotFoundError:
            return None  # It has gone since it was listed.

    def _server(self, name: str) -> Server:
        return self._bridge._pipeline.sources.by_name[name]

    def _places(self, name: str) -> list[Place]:
        return [
            Place(server, name.removeprefix(prefix))
            for server, prefix in self._prefixes.items()
            if name.startswith(prefix)
        ]

    async def _at_hand(self, server: Server) -> View | None:
        """The server's listing, if that costs no request."""
        try:
            source = await server.source()
            listing = source.listed(Freshness.KNOWN)
            if listing is None and not server.is_remote:
                listing = await source.listing()
        except BridgeError:
            return None
        return None if listing is None else View(server, source, listing)

    def _serves(self, view: View, name: str, disabled: policy.Disabled) -> bool:
        prompt, lock = view.listing.find(name), self._bridge._pipeline.lock
        if prompt is None or policy.is_denied(view.server, name):
            return False
        if policy.is_disabled(view.listing, prompt, disabled):
            return False
        return lock is None or lock.shows(Found(*view, prompt, None))
