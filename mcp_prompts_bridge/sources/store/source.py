"""The store as a source: a copy of its state in memory, which a poll keeps up to date."""

import os
import threading
import weakref
from math import inf
from pathlib import Path
from time import monotonic
from typing import Any

from ..._change import Change
from ..._errors import StoreError
from ..._settings import STORE, Limits
from ..._steps import blocking
from .. import Freshness, Listing
from ..local import LocalSource
from .journal import Journal, MemoryJournal, Plan, Record, State
from .location import PostgresUrl, parse_location

POLL_SECONDS = 1.0


class Store(LocalSource):
    """The reserved source `store`: added prompts, and which prompts of any source are disabled."""

    def __init__(self, location: str | os.PathLike[str] | None, limits: Limits):
        place = parse_location(location)
        self.__setstate__((place, limits, MemoryJournal() if place is None else None))

    def __getstate__(self) -> tuple[Any, ...]:
        return self._place, self._limits, None if self._place else self._journal

    def __setstate__(self, kept: tuple[Path | PostgresUrl | None, Limits, Journal | None]) -> None:
        self._place, self._limits, self._journal = kept
        self._state = State()
        self._disabled: frozenset[tuple[str, str]] = frozenset()
        self._listing: Listing | None = Listing()
        self._failure: StoreError | None = None
        self._next_poll = -inf
        self._polling = threading.RLock()
        _stores.add(self)
        if self._place is None:
            self._read()  # Memory is never polled.

    @property
    def location(self) -> str | None:
        """Where changes are written, fit to show. None: in memory."""
        return None if self._place is None else str(self._place)

    async def disabled(self) -> frozenset[tuple[str, str]]:
        """The servers and names of the disabled prompts. This is on every render's path."""
        if monotonic() >= self._next_poll:
            await blocking(self._poll)
        return self._disabled

    def listed(self, freshness: Freshness) -> Listing | None:
        if monotonic() >= self._next_poll or (self._place and freshness is Freshness.NEW):
            return None
        return self._listing

    async def listing(self) -> Listing:
        return await blocking(self._list)

    async def close(self) -> None:
        if self._journal:
            self._journal.release()

    async def state(self) -> State:
        """The state as of now."""
        return await blocking(self._read)

    async def change(self, plan: Plan, actor: str) -> None:
        """Append what `plan` decides, all or nothing. This process sees it at once."""
        await blocking(self._change, plan, actor)

    async def history(
        self, name: str | None, server: str | None, limit: int | None
    ) -> list[Change]:
        """The matching changes, newest first."""

        def read() -> list[Change]:
            records = self._open().history(name, server, limit) if self._read().number else []
            return [record.as_change() for record in records]

        return await blocking(read)

    def _poll(self) -> None:
        failure = self._failure
        with self._polling:
            # Those who waited for a poll share its outcome, and do not each wait for a timeout.
            if self._failure and self._failure is not failure:
                raise StoreError(self._failure.reason)
            if monotonic() >= self._next_poll:
                self._read()

    def _read(self) -> State:
        with self._polling:
            began = monotonic()
            try:
                self._adopt(self._open().read(self._state) if self._exists() else self._state)
            except StoreError as error:
                self._failure, self._next_poll = error, -inf
                raise
            self._failure = None
            self._next_poll = began + POLL_SECONDS if self._place else inf
            return self._state

    def _adopt(self, state: State) -> None:
        if state.disabled is not self._state.disabled:
            self._disabled = frozenset(state.disabled)
        if state.prompts is not self._state.prompts:
            self._listing = None
        self._state = state

    def _list(self) -> Listing:
        with self._polling:
            state = self._read()
            if self._listing is None:
                from ...definitions import PromptSet

                self._prompts = PromptSet(STORE, state.definitions(), self._limits)
                self._listing = self._prompts.listing
            return self._listing

    def _change(self, plan: Plan, actor: str) -> None:
        # Planned first without the lock, which a refusal then never takes and others get sooner.
        known = self._read()
        if not (planned := plan(known)):
            return

        def signed(state: State) -> list[Record]:
            from datetime import UTC, datetime

            at, stamp = datetime.now(UTC).isoformat(), os.urandom(8).hex()
            records = planned if state is known else plan(state)
            return [
                record._replace(number=number, at=at, actor=actor, stamp=stamp)
                for number, record in enumerate(records, state.number + 1)
            ]

        written = self._open().append(known, signed)
        with self._polling:
            if self._state is known:
                self._adopt(written)
            else:  # Another thread has read meanwhile, maybe before this write and maybe after.
                self._next_poll = -inf

    def _exists(self) -> bool:
        """False for a SQLite file that nobody has written yet. Any other absence is an error."""
        if not isinstance(path := self._place, Path):
            return True
        try:
            return bool(path.stat())
        except FileNotFoundError:
            if not path.parent.is_dir():
                problem = "its folder does not exist."
            elif self._state.number:
                problem = "it has gone. Put it back, or restart to begin with an empty one."
            else:
                return False
        except OSError as error:
            problem = f"{error.strerror}."
        raise StoreError(f"the store {path} cannot be read: {problem}")

    def _open(self) -> Journal:
        with self._polling:
            if self._journal is None:
                from .database import Database

                assert self._place
                self._journal = Database(self._place)
            return self._journal

    def _after_fork(self) -> None:
        self._polling = threading.RLock()
        if self._journal:
            self._journal.release(forked=True)


_stores: weakref.WeakSet[Store] = weakref.WeakSet()


def _after_fork() -> None:
    for store in _stores:
        store._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
