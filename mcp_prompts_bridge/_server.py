"""One named source of a bridge, as each caller sees it."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import TYPE_CHECKING, cast
from urllib.parse import urlsplit

from ._entries import checked_headers
from ._errors import AuthError, BridgeError, ConfigError
from ._settings import HeaderFunction, ServerSettings, Settings
from ._steps import settled
from .sources import Source

if TYPE_CHECKING:
    from .sources.mcp import McpSource


class Server:
    """Opens a source on first use: one for all, or one per result of its `headers` function."""

    def __init__(self, settings: ServerSettings, bridge: Settings, source: Source | None = None):
        self.name = settings.name
        self.settings = settings
        self.guards = bridge.guards + settings.guards
        self.is_remote = bool(settings.command or settings.url)
        self._bridge = bridge
        self._shared = source
        self._by_identity: OrderedDict[frozenset[tuple[str, str]], McpSource] = OrderedDict()
        self._lock = threading.Lock()

    async def source(self) -> Source:
        """The source for the current caller."""
        if self._shared is not None:
            return self._shared
        headers = self.settings.headers
        if callable(headers):
            return self._source_for(await self._call(headers))
        with self._lock:
            self._shared = self._shared or self._open(headers)
            return self._shared

    def ttl(self, stated: float | None) -> float:
        """For how long a render is cached, given what its prompt states."""
        if not self.is_remote:
            return 0
        return self.settings.ttl if stated is None else stated

    def opened(self) -> list[Source]:
        """The sources that are in use."""
        with self._lock:
            return [self._shared] if self._shared else list(self._by_identity.values())

    def attributes(self) -> dict[str, str]:
        """Where the server is, for telemetry."""
        attributes = {"mcp_prompts.server": self.name}
        if self.is_remote:
            attributes["network.transport"] = "tcp" if self.settings.url else "pipe"
        if self.settings.url:
            attributes["server.address"] = cast("str", urlsplit(self.settings.url).hostname)
        return attributes

    async def _call(self, headers: HeaderFunction) -> dict[str, str]:
        try:
            return checked_headers(await settled(headers()))
        except BridgeError as error:
            error.server = error.server or self.name
            raise
        except Exception as error:
            reason = f"its headers function raised {type(error).__name__}."
            raise AuthError(reason, server=self.name) from error

    def _source_for(self, headers: Mapping[str, str]) -> Source:
        identity = frozenset(headers.items())
        with self._lock:
            if identity not in self._by_identity:
                if len(self._by_identity) >= self._bridge.limits.connections:
                    self._by_identity.popitem(last=False)[1].retire()
                self._by_identity[identity] = self._connect(headers)
            self._by_identity.move_to_end(identity)
            return self._by_identity[identity]

    def _open(self, headers: Mapping[str, str]) -> Source:
        settings = self.settings
        if settings.problem:
            raise ConfigError(settings.problem, server=self.name)
        if settings.path:
            from .sources.files import FileSource

            return FileSource(self.name, settings.path, self._bridge.limits)
        return self._connect(headers)

    def _connect(self, headers: Mapping[str, str]) -> "McpSource":
        from .sources.mcp import McpSource

        return McpSource(self.settings, headers, self._bridge.limits, self._bridge.elicit)
