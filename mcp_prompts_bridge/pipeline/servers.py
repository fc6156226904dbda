"""A bridge's servers, and what each of them lists."""

import os
import weakref
from collections.abc import Sequence
from typing import NamedTuple, cast

from .._errors import BridgeError, ConfigError, suggest
from .._server import Server
from .._settings import STORE, ServerSettings, Settings
from .._steps import in_background, together
from ..sources import Freshness, Listing, RemoteSource, Source
from ..sources.store import Store


class View(NamedTuple):
    """A server as this caller sees it."""

    server: Server
    source: Source
    listing: Listing


class Sources:
    """A bridge's servers by name, the store last."""

    def __init__(self, settings: Settings, store: Store):
        servers = [Server(entry, settings) for entry in settings.servers]
        self.all = [*servers, Server(ServerSettings(name=STORE), settings, store)]
        self.by_name = {server.name: server for server in self.all}
        self.disabled = store.disabled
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
    to_ask: list[tuple[Server, RemoteSource]] = []
    for server in servers:
        try:
            source = await server.source()
            if listing := source.listed(freshness):
                views[server.name] = View(server, source, listing)
            elif server.is_remote:
                to_ask.append((server, cast("RemoteSource", source)))
            else:
                views[server.name] = View(server, source, await source.listing())
        except BridgeError as error:
            views[server.name] = error
    if not to_ask:
        return views
    answers = await together([source.listing(freshness) for _, source in to_ask])
    for (server, source), answer in zip(to_ask, answers, strict=True):
        views[server.name] = View(server, source, answer) if isinstance(answer, Listing) else answer
    return {server.name: views[server.name] for server in servers}
