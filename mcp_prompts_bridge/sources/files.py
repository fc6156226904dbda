"""Prompt files as a source: reloaded when they change, and never worse off for a broken edit."""

import threading
from itertools import chain
from math import inf
from pathlib import Path
from time import monotonic
from typing import TypeAlias

from .._errors import BridgeError, ConfigError, LimitError
from .._settings import Limits
from .._steps import blocking
from .._telemetry import log
from ..definitions import Definition, PromptSet
from ..definitions.folders import Tree
from . import Freshness, Listing
from .local import LocalSource

# A look at the disk costs some microseconds a file, so a large tree gets fewer of them.
_PAUSE = 0.25
_PAUSE_PER_FILE = 0.0002
_SMALL_TREE = 500
_LOOK_AHEAD_AT = 0.75
_MOST_RETRIES = 20

_Files: TypeAlias = dict[str, list[Definition]]


class FileSource(LocalSource):
    """A file or a folder tree. Callers look for changes as they pass, so nothing runs when idle."""

    def __init__(self, name: str, path: Path, limits: Limits):
        self._name = name
        self._limits = limits
        self._tree = Tree(path, limits)
        self._lock = threading.Lock()
        self._prompts = PromptSet(name, (), limits)
        self._tried: _Files | None = None
        """The files as they were last read."""
        self._misfits: list[BridgeError] = []
        """Why those do not fit together, such as by a repeated name or a missing include."""
        self._linked: _Files | None = None
        """What `_prompts` was made from; None until the files have loaded once."""
        self._logged: set[str] = set()
        self._due = 0.0
        self._look_ahead = inf
        """From then until `_due`, a caller starts the next look and does not wait for it."""

    def listed(self, freshness: Freshness) -> Listing | None:
        if freshness is Freshness.NEW or (now := monotonic()) >= self._due:
            return None
        if now >= self._look_ahead:
            self._look_ahead = inf
            threading.Thread(target=self._refresh, daemon=True).start()
        if freshness is Freshness.CURRENT and len(self._tree) <= _SMALL_TREE:
            return None
        return self._prompts.listing

    async def listing(self) -> Listing:
        return await blocking(self._refresh)

    async def close(self) -> None:
        return None

    def _refresh(self) -> Listing:
        with self._lock:
            if self._linked is not None:
                self._schedule_next_look()  # Meanwhile, other renders go on with what there is.
            errors = self._load()
            if self._linked is None:
                more = f" {len(errors) - 1} more file(s) are broken too." if errors[1:] else ""
                raise type(errors[0])(errors[0].reason + more, server=self._name)
            reasons = {error.reason for error in errors}
            for reason in sorted(reasons - self._logged):
                log.warning("server %r keeps its last good prompts: %s", self._name, reason)
            self._logged = reasons
            self._schedule_next_look()
            return self._prompts.listing

    def _load(self) -> list[BridgeError]:
        """Take up whatever has changed and is sound, and give the errors of the rest."""
        try:
            files, errors = self._tree.read()
        except ConfigError as error:
            return [error]
        first_load_fails = errors and self._linked is None
        if files != self._tried and not first_load_fails:
            self._tried, self._misfits = files, self._link(files)
        return errors + self._misfits

    def _link(self, files: _Files) -> list[BridgeError]:
        """Serve these files; if they do not fit together, each changed one that does fit."""
        if not (misfit := self._adopt(files)):
            return []
        if self._linked is not None:
            changed = [p for p in self._linked | files if self._linked.get(p) != files.get(p)]
            for path in changed[:_MOST_RETRIES]:
                self._adopt(self._linked | {path: files.get(path, [])})
        return [misfit]

    def _adopt(self, files: _Files) -> BridgeError | None:
        """Serve these files from now on, or give the reason why they do not fit together."""
        try:
            self._prompts = PromptSet(self._name, chain(*files.values()), self._limits)
        except (ConfigError, LimitError) as error:
            return error
        self._linked = files
        return None

    def _schedule_next_look(self) -> None:
        now, pause = monotonic(), _PAUSE + _PAUSE_PER_FILE * len(self._tree)
        self._due = now + pause
        self._look_ahead = now + pause * _LOOK_AHEAD_AT if len(self._tree) > _SMALL_TREE else inf
