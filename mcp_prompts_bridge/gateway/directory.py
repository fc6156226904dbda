"""The names under which a bridge's prompts are served, and which sources are answering."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from copy import copy
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from .._bridge import Bridge
from .._errors import BridgeError, PromptNotFoundError, ServerUnavailableError
from .._info import PromptInfo
from .._settings import STORE
from .._steps import arun
from .._telemetry import log
from ..pipeline import policy
from ..sources import Freshness

if TYPE_CHECKING:
    from ..definitions import Definition
    from ..sources.files import FileSource
    from ..sources.store import Store

PATIENCE_SECONDS = 10.0
_PATIENCE_WHEN_DOWN = 0.25


class Place(NamedTuple):
    """A prompt's source, and its name there."""

    server: str
    name: str


class NameCollisionError(BridgeError):
    """Two prompts would be served under one name."""


class Index(NamedTuple):
    """The catalog by served name, in order."""

    prompts: dict[str, PromptInfo]
    collisions: dict[str, list[PromptInfo]]
    """Served by nobody: a guess could hand a caller another server's prompt."""


class Directory:
    """Lists a bridge so that no source holds up the others, and maps served names back."""

    def __init__(self, bridge: Bridge):
        self.bridge = bridge
        self.servers = (*bridge.servers, STORE)
        self.down: dict[str, BridgeError] = {}
        self.on_change: Callable[[Iterable[str]], None] = lambda _: None
        """Gets the served names that a listing has found changed."""
        several = len(bridge.servers) > 1
        self._prefixes = {server: f"{server}_" if several else "" for server in bridge.servers}
        self._seen: dict[str, Sequence[PromptInfo]] = {}
        self._collisions_told: set[str] = set()
        self._tasks: set[asyncio.Task[Any]] = set()

    def served_name(self, server: str, name: str) -> str:
        """The name by which callers know a prompt."""
        return self._prefixes.get(server, "") + name

    def is_remote(self, server: str) -> bool:
        """Whether listing this source may cost a request."""
        return self.bridge._pipeline.sources.by_name[server].is_remote

    async def index(self) -> Index:
        """The enabled prompts of every source that answers."""
        found: dict[str, list[PromptInfo]] = {}
        for prompt in await self.everything():
            found.setdefault(self.served_name(prompt.server, prompt.name), []).append(prompt)
        collisions = {name: same for name, same in found.items() if len(same) > 1}
        for name in collisions.keys() - self._collisions_told:
            places = [Place(prompt.server, prompt.name) for prompt in collisions[name]]
            log.warning("%s", _collision(name, places))
        self._collisions_told = set(collisions)
        served = sorted(found.keys() - collisions.keys())
        return Index({name: found[name][0] for name in served}, collisions)

    async def everything(self, **filters: Any) -> list[PromptInfo]:
        """The prompts of the sources that answer. A total outage is never an empty success."""
        prompts = await self.gather(self.servers, **filters)
        if not prompts and self._all_down() and self._tasks:
            # With nothing else to show, a slow source is worth waiting for.
            await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)
            prompts = await self.gather(self.servers, **filters)
        if not prompts and self._all_down():
            raise copy(self.down[self.servers[0]])
        return prompts

    async def gather(self, servers: Iterable[str], **filters: Any) -> list[PromptInfo]:
        """The prompts of the store, and of those of `servers` that answer in time."""
        tasks = {
            server: self._start(server, filters) for server in dict.fromkeys([*servers, STORE])
        }
        # Nothing is served without the store, so it gets its time even after a failure.
        awaited = [task for s, task in tasks.items() if s == STORE or s not in self.down]
        await asyncio.wait(awaited, timeout=PATIENCE_SECONDS)
        if late := [task for task in tasks.values() if not task.done()]:
            await asyncio.wait(late, timeout=_PATIENCE_WHEN_DOWN)
        prompts: list[PromptInfo] = []
        for server, task in tasks.items():
            if task.done():
                prompts += task.result()
            else:
                self._fail(server, ServerUnavailableError("it is slow to list.", server=server))
        if STORE in self.down:
            raise copy(self.down[STORE])
        return prompts

    async def prompts_of(self, server: str, **filters: Any) -> Sequence[PromptInfo]:
        """One source's prompts; none if it fails, in which case it is `down`."""
        try:
            prompts = await self.bridge.alist_prompts(server=server, **filters)
        except BridgeError as error:
            self._fail(server, error)
            return ()
        self.down.pop(server, None)
        if not filters:
            self._compare(server, prompts)
        return prompts

    async def locate(self, name: str) -> Place:
        """The one place that may have this served name. It lists only if there could be two."""
        places = await arun(self._candidates(name))
        if len(places) == 1:
            return places[0]
        held = {place: await arun(self._holds(place)) for place in places}
        unlisted = [p for p in places if held[p] is None and p.server not in self.down]
        if unlisted or not any(held.values()):
            await self.gather(place.server for place in places)
            held = {place: await arun(self._holds(place)) for place in places}
        owners = [place for place in places if held[place]]
        if len(owners) > 1:
            raise _collision(name, owners)
        return (owners or [p for p in places if p.server in self.down] or places)[0]

    def last_listed(self) -> set[Place]:
        """The prompts that the sources had when they were last asked."""
        return {Place(p.server, p.name) for prompts in self._seen.values() for p in prompts}

    async def definition(self, prompt: PromptInfo) -> "Definition | None":
        """How a prompt of a file or the store is written."""
        if self.is_remote(prompt.server):
            return None
        source = await arun(self.bridge._pipeline.sources.by_name[prompt.server].source())
        try:
            return cast("FileSource | Store", source).definition(prompt)
        except PromptNotFoundError:
            return None  # It has gone since it was listed.

    @asynccontextmanager
    async def warmed(self) -> AsyncIterator[None]:
        """Start the sources in the background, so that the log shows their faults at once."""

        async def warm() -> None:
            with suppress(BridgeError):
                await self.index()

        warming = asyncio.create_task(warm())
        try:
            yield
        finally:
            for task in (warming, *self._tasks):
                task.cancel()

    async def _candidates(self, name: str) -> list[Place]:
        """Where policy admits this name. A prompt that it shuts out is as good as unknown."""
        sources = self.bridge._pipeline.sources
        disabled = await sources.disabled()
        fitting = [
            Place(s, name[len(p) :]) for s, p in self._prefixes.items() if name.startswith(p)
        ]
        if not fitting or await self._holds(Place(STORE, name)):
            fitting.append(Place(STORE, name))
        if places := [
            place
            for place in fitting
            if not policy.refusal(sources.by_name[place.server], place.name, disabled)
        ]:
            return places
        raise PromptNotFoundError("there is no such prompt.", prompt=name)

    async def _holds(self, place: Place) -> bool | None:
        """Whether the listing at hand has the prompt; None if there is none at hand."""
        try:
            source = await self.bridge._pipeline.sources.by_name[place.server].source()
            listing = source.listed(Freshness.KNOWN)
            if listing is None and not self.is_remote(place.server):
                listing = await source.listing()
        except BridgeError:
            return None
        return None if listing is None else place.name in listing.versions

    def _start(self, server: str, filters: dict[str, Any]) -> asyncio.Task[Sequence[PromptInfo]]:
        # It runs on after a caller has stopped waiting, so that a slow server does come up.
        task = asyncio.create_task(self.prompts_of(server, **filters))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _all_down(self) -> bool:
        return bool(self._prefixes) and self.down.keys() >= self._prefixes.keys()

    def _fail(self, server: str, error: BridgeError) -> None:
        if server not in self.down:
            log.warning("Left out of the listing: %s", error)
        self.down[server] = error
        self._compare(server, ())

    def _compare(self, server: str, prompts: Sequence[PromptInfo]) -> None:
        before, self._seen[server] = self._seen.get(server, prompts), prompts
        if before != prompts:
            old, new = ({prompt.name: prompt for prompt in each} for each in (before, prompts))
            changed = (name for name in old | new if old.get(name) != new.get(name))
            self.on_change(self.served_name(server, name) for name in changed)


def _collision(name: str, places: Sequence[Place]) -> NameCollisionError:
    owners = " and ".join(f"{place.name!r} of server {place.server!r}" for place in places)
    return NameCollisionError(
        f"The name {name!r} is not served, because of a collision between {owners}. "
        "Disable or rename one of them."
    )
