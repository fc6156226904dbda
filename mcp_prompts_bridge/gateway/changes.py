"""Tell the callers who are listening that their listing has changed."""

import asyncio
import contextvars
from collections.abc import AsyncIterable, Iterable, Iterator
from contextlib import contextmanager, suppress

import anyio
from anyio.streams.memory import MemoryObjectSendStream

from .callers import Caller
from .directory import Directory

_LOCAL_PAUSE = 0.5
_REMOTE_PAUSE = 2


class Changes:
    """Follows the sources for as long as anyone listens.

    It polls, because that finds every kind of change alike: an edited file, another replica's
    write, an outage. An upstream is asked only when its own hints say that its listing is old.
    """

    def __init__(self, directory: Directory):
        self._directory = directory
        self._listeners: dict[MemoryObjectSendStream[None], Caller] = {}
        self._polls: list[asyncio.Task[None]] = []
        self._changed: set[str] = set()
        directory.on_change = self._note

    @contextmanager
    def listening(self, caller: Caller) -> Iterator[AsyncIterable[None]]:
        """A signal for each change to prompts that the caller may see, until `close`."""
        send, signals = anyio.create_memory_object_stream[None](1)
        if not self._listeners:
            self._polls = [
                asyncio.create_task(self._poll(server), context=contextvars.Context())
                for server in self._directory.servers
            ]
        self._listeners[send] = caller
        try:
            with send, signals:
                yield signals
        finally:
            del self._listeners[send]
            if not self._listeners:
                self._changed.clear()
                for poll in self._polls:
                    poll.cancel()

    def close(self) -> None:
        """End every stream, which would otherwise hold up a shutdown."""
        for send in self._listeners:
            send.close()

    def _note(self, names: Iterable[str]) -> None:
        if self._listeners:
            self._changed.update(names)

    async def _poll(self, server: str) -> None:
        pause = _REMOTE_PAUSE if self._directory.names.is_remote(server) else _LOCAL_PAUSE
        while True:
            await self._directory.prompts_of(server)
            # Only here, so that an ever-changing listing cannot drive clients into a tight loop.
            changed, self._changed = self._changed, set()
            for send, caller in self._listeners.items() if changed else ():
                if any(map(caller.sees, changed)):
                    with suppress(anyio.WouldBlock, anyio.ClosedResourceError):
                        send.send_nowait(None)
            await asyncio.sleep(pause)
