"""Which prompts a bridge has now, and which of its sources are answering."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from copy import copy
from typing import Any

from .._bridge import Bridge
from .._errors import BridgeError, PromptNotFoundError, ServerUnavailableError
from .._info import PromptInfo
from .._settings import STORE
from .._steps import arun
from .._telemetry import log
from .names import Index, Names, Place, collision

PATIENCE_SECONDS = 10.0
_PATIENCE_WHEN_DOWN = 0.25


class Directory:
    """Lists a bridge so that no source holds up the others."""

    def __init__(self, bridge: Bridge):
        self.bridge = bridge
        self.names = Names(bridge)
        self.servers = (*bridge.servers, STORE)
        self.down: dict[str, BridgeError] = {}
        self.on_change: Callable[[Iterable[str]], None] = lambda _: None
        """Gets the served names that a listing has found changed."""
        self._seen: dict[str, Sequence[PromptInfo]] = {}
        self._indexed: list[PromptInfo] = []
        self._index = Index({}, {})
        self._tasks: set[asyncio.Task[Any]] = set()

    async def locate(self, name: str) -> Place:
        """The one place that has a served name."""
        owners, unlisted = await arun(self.names.owners(name))
        if to_ask := unlisted - self.down.keys():
            await self.gather(to_ask)
            owners, _ = await arun(self.names.owners(name))
        if len(owners) != 1:  # A refusal never rests on an old listing.
            failures = await arun(self.names.relist(name))
            owners, _ = await arun(self.names.owners(name))
            if not owners:
                raise failures[0] if failures else PromptNotFoundError("there is no such prompt.")
            if len(owners) > 1:
                raise collision(name, owners)
        return owners[0]

    async def index(self) -> Index:
        """The enabled prompts of every source that answers."""
        prompts = await self.everything()
        if prompts != self._indexed:  # Each page of a listing comes this way.
            told = self._index.collisions
            self._indexed, self._index = prompts, self.names.index(prompts)
            for name in self._index.collisions.keys() - told:
                log.warning("%s", collision(name, self._index.collisions[name]))
        return self._index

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

    def _start(self, server: str, filters: dict[str, Any]) -> asyncio.Task[Sequence[PromptInfo]]:
        # It runs on after a caller has stopped waiting, so that a slow server does come up.
        task = asyncio.create_task(self.prompts_of(server, **filters))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _all_down(self) -> bool:
        configured = self.bridge.servers
        return bool(configured) and all(server in self.down for server in configured)

    def _fail(self, server: str, error: BridgeError) -> None:
        if server not in self.down:
            log.warning("Left out of the listing: %s", error)
        self.down[server] = error
        self._compare(server, ())

    def _compare(self, server: str, prompts: Sequence[PromptInfo]) -> None:
        """Tell `on_change` how a source's listing differs from its last."""
        before, self._seen[server] = self._seen.get(server, prompts), prompts
        if before != prompts:
            old, new = ({prompt.name: prompt for prompt in each} for each in (before, prompts))
            changed = (name for name in old | new if old.get(name) != new.get(name))
            self.on_change(self.names.served(server, name) for name in changed)
