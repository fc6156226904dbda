"""The facade. What stands behind it is imported when the first bridge is made."""

import os
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

from ._elicitation import Elicit
from ._errors import ConfigError
from ._info import Filter, PromptList
from ._prompt import Prompt, merged
from ._rendered import RenderedPrompt
from ._settings import Entry, Guard, Limits, Settings, seconds
from ._stats import PromptStats, Stats
from ._steps import Step, arun, run

if TYPE_CHECKING:
    from ._catalog import Catalog
    from .lock.file import Lockfile
    from .pipeline import Pipeline
    from .sources.store import Store


class Bridge:
    """One catalog of prompts over MCP servers, prompt files and a store.

    It connects on first use, stays connected, and works from any thread or event loop.
    Closing is optional.

    Args:
        source: A URL, a path of prompt files or one server entry. It is named "default".
        servers: Several sources, by name.
        timeout: Seconds for a request, retries included.
        start_timeout: Seconds for a child process to start.
        ttl: Seconds for which a render is cached. By default each render is live.
        max_stale: Seconds past `ttl` for which a cached render covers an outage.
        store: The database URL, or SQLite path, that keeps the catalog's changes.
        lock: A lockfile that every render must agree with.
        guards: Callables that pass, rewrite or refuse arguments and rendered prompts.
        elicit: Answers a server's `Question` with a mapping, or declines with None.
        limits: Bounds on input and memory.
    """

    def __init__(
        self,
        source: Entry | None = None,
        *,
        servers: Mapping[str, Entry] | None = None,
        timeout: float = 30,
        start_timeout: float = 60,
        ttl: float | None = None,
        max_stale: float = 300,
        store: str | os.PathLike[str] | None = None,
        lock: str | os.PathLike[str] | None = None,
        guards: Sequence[Guard] = (),
        elicit: Elicit | None = None,
        limits: Limits | None = None,
    ):
        from ._entries import checked_guards, server_settings
        from .sources.store import Store

        if source is not None and servers is not None:
            raise ConfigError("give either one source or servers=, not both.")
        entries = {"default": source} if source is not None else servers or {}
        if not isinstance(entries, Mapping):
            raise ConfigError("servers= must map names to sources.")
        if not isinstance(limits, Limits | None):
            raise ConfigError("limits must be a Limits, such as Limits(links=200).")
        if elicit is not None and not callable(elicit):
            raise ConfigError("elicit must be a function that answers a Question.")
        durations = {
            "timeout": seconds("timeout", timeout),
            "start_timeout": seconds("start_timeout", start_timeout),
            "ttl": seconds("ttl", ttl or 0),
            "max_stale": seconds("max_stale", max_stale),
        }
        settings = Settings(
            servers=tuple(server_settings(*item, durations) for item in entries.items()),
            limits=limits or Limits(),
            guards=checked_guards(guards),
            elicit=elicit,
            lock=None if lock is None else _read_lock(lock),
        )
        self.__setstate__((settings, Store(store, settings.limits)))

    @classmethod
    def from_config(cls, path: str | os.PathLike[str], **options: Any) -> Self:
        """A bridge over the servers of an MCP client's config file. `options` win over it."""
        from .config import read_config

        return cls(**read_config(path) | options)

    @property
    def servers(self) -> tuple[str, ...]:
        """The names of the configured sources. The store is not among them."""
        return tuple(server.name for server in self._settings.servers)

    @property
    def catalog(self) -> "Catalog":
        """Adds, removes, enables and disables prompts."""
        from ._catalog import Catalog

        return Catalog(self)

    def list_prompts(
        self,
        *,
        server: str | None = None,
        name: str | None = None,
        description: str | None = None,
        tags: Iterable[str] = (),
        include_disabled: bool = False,
        all_versions: bool = False,
        skip_unavailable: bool = False,
    ) -> PromptList:
        """The prompts that pass every filter given.

        `name` and `description` are case-insensitive substrings, and a prompt needs all `tags`.
        A source that fails raises, or with `skip_unavailable` logs a warning.
        """
        wanted = Filter(server, name, description, tags, include_disabled, all_versions)
        return run(self._pipeline.list_prompts(wanted, skip_unavailable))

    async def alist_prompts(
        self,
        *,
        server: str | None = None,
        name: str | None = None,
        description: str | None = None,
        tags: Iterable[str] = (),
        include_disabled: bool = False,
        all_versions: bool = False,
        skip_unavailable: bool = False,
    ) -> PromptList:
        """The async twin of `list_prompts`."""
        wanted = Filter(server, name, description, tags, include_disabled, all_versions)
        return await arun(self._pipeline.list_prompts(wanted, skip_unavailable))

    def prompt(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        server: str | None = None,
        version: str | None = None,
        as_system: Literal["first", "all"] | None = None,
        ttl: float | None = None,
        fallback: str | Prompt | None = None,
    ) -> Prompt:
        """A handle on a prompt, with `arguments` bound. It does no I/O.

        Args:
            name: The prompt's name, which without `server` must be unique across all sources.
            arguments: Strings go as they are, None is left out, and other values go as JSON.
            server: The one source to use.
            version: An exact version. By default, the highest.
            as_system: Make the first message, or all of them, system messages.
            ttl: Seconds for which a render is cached, in place of the server's setting.
            fallback: Text or another prompt to use while the source is unavailable.
        """
        if not isinstance(name, str):
            raise ConfigError("a prompt's name must be text.")
        if as_system not in (None, "first", "all"):
            raise ConfigError('as_system must be "first" or "all".', prompt=name)
        if version is not None and not isinstance(version, str):
            raise ConfigError('version must be text, such as "1.10".', prompt=name)
        if fallback is not None and not isinstance(fallback, (str, Prompt)):
            raise ConfigError("fallback must be text or a Prompt.", prompt=name)
        ttl = None if ttl is None else seconds("ttl", ttl)
        return Prompt(self, name, merged({}, arguments), server, version, as_system, ttl, fallback)

    def get_prompt(
        self, name: str, arguments: Mapping[str, Any] | None = None, **options: Any
    ) -> RenderedPrompt:
        """Render a prompt at once. `options` are those of `prompt`."""
        return self.prompt(name, **options).render(arguments)

    async def aget_prompt(
        self, name: str, arguments: Mapping[str, Any] | None = None, **options: Any
    ) -> RenderedPrompt:
        """The async twin of `get_prompt`."""
        return await self.prompt(name, **options).arender(arguments)

    def stats(self) -> dict[tuple[str, str], PromptStats]:
        """Calls, errors, cache hits and latency, by server and prompt name."""
        return self._stats.summary()

    def close(self) -> None:
        """End connections and child processes, and empty the cache. Later use reconnects."""
        run(self._close())

    async def aclose(self) -> None:
        """The async twin of `close`."""
        await arun(self._close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"Bridge(servers={list(self.servers)})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __getstate__(self) -> tuple[Settings, "Store"]:
        return self._settings, self._store

    def __setstate__(self, state: tuple[Settings, "Store"]) -> None:
        self._settings, self._store = state
        self._start_afresh()
        _bridges.add(self)

    def _start_afresh(self) -> None:
        self._stats = Stats()
        self._closing = threading.Lock()
        self._pipeline = self._new_pipeline()

    def _new_pipeline(self) -> "Pipeline":
        from .pipeline import Pipeline

        return Pipeline(self._settings, self._store, self._stats)

    def _close(self) -> Step[None]:
        with self._closing:
            used, self._pipeline = self._pipeline, self._new_pipeline()
        return used.close()


def _read_lock(path: str | os.PathLike[str]) -> "Lockfile":
    from .lock.file import read_lock

    return read_lock(path)


_bridges: weakref.WeakSet[Bridge] = weakref.WeakSet()


def _after_fork() -> None:
    for bridge in _bridges:
        bridge._start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
