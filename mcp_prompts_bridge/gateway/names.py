"""The names under which a bridge's prompts are served, and the way back from them.

This is the gateway's one look behind `Bridge`, and it only reads: a name must be placed on each
request, without the cost of a listing.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, cast

from .._bridge import Bridge
from .._errors import BridgeError, PromptNotFoundError
from .._info import PromptInfo
from .._server import Server
from .._settings import STORE
from .._steps import arun
from ..pipeline import policy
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

    async def candidates(self, name: str) -> dict[Place, bool]:
        """A step: where the name is listed (True), or may be for want of a listing (False).

        A prompt that policy shuts out is as good as unknown.
        """
        disabled = await self._bridge._pipeline.sources.disabled()
        admitted = [
            Place(server, own)
            for server, prefix in self._prefixes.items()
            if name.startswith(prefix)
            and not policy.refusal(self._server(server), own := name[len(prefix) :], disabled)
        ]
        if places := {p: bool(h) for p in admitted if (h := await self._holds(p)) is not False}:
            return places
        for place in admitted:  # A refusal never rests on an old listing.
            source = await self._server(place.server).source()
            if place.name in (await source.listing()).versions:
                return {place: True}
        raise PromptNotFoundError("there is no such prompt.", prompt=name)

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

    async def _holds(self, place: Place) -> bool | None:
        """Whether the listing at hand has the prompt; None if there is none at hand."""
        server = self._server(place.server)
        try:
            source = await server.source()
            listing = source.listed(Freshness.KNOWN)
            if listing is None and not server.is_remote:
                listing = await source.listing()
        except BridgeError:
            return None
        return None if listing is None else place.name in listing.versions
