"""The opt-in cache of renders: one flight per key, early refresh, and bounded staleness."""

import threading
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from time import monotonic
from typing import TYPE_CHECKING, cast

from .._content import utf8_size
from .._elicitation import NeedsPerson, unattended
from .._errors import BridgeError, ServerUnavailableError
from .._flights import Flights
from .._rendered import RenderedPrompt
from .._steps import in_background
from .._telemetry import log
from ..sources import Fetched, RemoteSource
from .fetch import Fetch
from .resolve import Found

if TYPE_CHECKING:
    from cachetools import LRUCache

_REFRESH_AT = 0.8
# What the objects around the content weigh, so that many small entries are bounded too.
_ENTRY_BYTES = 1024
_PART_BYTES = 256


@dataclass(slots=True)
class _Entry:
    rendered: RenderedPrompt
    fetched_at: float
    size: int
    refresh_started: bool = False

    @property
    def age(self) -> float:
        return monotonic() - self.fetched_at


class Cache:
    """Renders by source, identity, prompt and arguments."""

    def __init__(self, max_bytes: int):
        self._max_bytes = max_bytes
        self._lock = threading.Lock()
        self._flights: Flights[Fetched] = Flights(may_share=lambda fetched: not fetched.personal)

    @cached_property
    def _entries(self) -> "LRUCache[Hashable, _Entry]":
        from cachetools import LRUCache

        return LRUCache(self._max_bytes, getsizeof=lambda entry: entry.size)

    async def get(
        self, found: Found, arguments: Mapping[str, str], ttl: float, fetch: Fetch
    ) -> RenderedPrompt | None:
        """A render no older than `ttl`; or during an outage, than `ttl` plus `max_stale`.

        None if there is no such copy, and `found` is too old to fetch by.
        """
        prompt, source = found.info, cast("RemoteSource", found.source)
        key = (source.epoch, prompt.name, prompt.version, frozenset(arguments.items()))
        entry = self._entry(key)
        if entry and (age := entry.age) < ttl:
            if found.is_old:
                source.list_in_background()
            elif age > ttl * _REFRESH_AT and not entry.refresh_started:
                entry.refresh_started = True
                in_background(self._refresh(key, arguments, fetch))
            return entry.rendered
        if found.is_old:
            return None
        try:
            fetched = await self._fetch(source, key, ttl, arguments, fetch)
        except ServerUnavailableError as outage:
            if not entry or entry.age > ttl + found.server.settings.max_stale:
                raise
            log.warning("Serving a stale copy of prompt %r: %s", prompt.name, outage)
            return replace(entry.rendered, origin="stale")
        return fetched.rendered

    async def _fetch(
        self,
        source: RemoteSource,
        key: Hashable,
        ttl: float,
        arguments: Mapping[str, str],
        fetch: Fetch,
    ) -> Fetched:
        def landed() -> Fetched | None:
            entry = self._entry(key)
            return Fetched(entry.rendered) if entry and entry.age < ttl else None

        try:
            load = partial(self._load, key, arguments, fetch)
            return await self._flights.join(key, load, landed=landed, patience=source.patience)
        except NeedsPerson:
            pass
        return await fetch(arguments)

    async def _refresh(self, key: Hashable, arguments: Mapping[str, str], fetch: Fetch) -> None:
        try:
            await self._flights.join(key, partial(self._load, key, arguments, fetch))
        except BridgeError as error:
            log.debug("A background refresh failed: %s", error)

    async def _load(self, key: Hashable, arguments: Mapping[str, str], fetch: Fetch) -> Fetched:
        token = unattended.set(True)
        try:
            fetched = await fetch(arguments)
        except ServerUnavailableError:
            raise
        except BridgeError:
            self._put(key, None)  # What the server now refuses must not be served for it.
            raise
        finally:
            unattended.reset(token)
        rendered = fetched.rendered
        size = _ENTRY_BYTES + rendered.size + sum(map(utf8_size, arguments.values()))
        size += _PART_BYTES * sum(len(message.parts) for message in rendered.messages)
        keep = not fetched.personal and size <= self._max_bytes
        entry = _Entry(replace(rendered, origin="cache"), monotonic(), size) if keep else None
        self._put(key, entry)
        return fetched

    def _entry(self, key: Hashable) -> _Entry | None:
        with self._lock:
            return self._entries.get(key)

    def _put(self, key: Hashable, entry: _Entry | None) -> None:
        with self._lock:
            self._entries.pop(key, None)
            if entry:
                self._entries[key] = entry
