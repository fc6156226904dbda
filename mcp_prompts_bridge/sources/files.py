"""Prompt files as a source: reloaded when they change, and never worse off for a broken edit."""

import threading
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from time import monotonic
from typing import TypeAlias

from .._errors import BridgeError, ConfigError, LimitError
from .._info import PromptInfo
from .._settings import Limits
from .._steps import blocking
from .._telemetry import log
from ..definitions import Definition, PromptSet
from ..definitions.folders import Tree
from . import Fetched, Freshness, Listing

# A look at the disk costs some microseconds a file, so a large tree gets fewer of them.
_PAUSE = 0.25
_PAUSE_PER_FILE = 0.0002
_SMALL_TREE = 500
_MOST_RETRIES = 20

_Files: TypeAlias = dict[str, list[Definition]]


class FileSource:
    """A file or a folder tree. Callers look for changes as they pass, so there is no thread."""

    epoch = None

    def __init__(self, name: str, path: Path, limits: Limits):
        self._name = name
        self._limits = limits
        self._tree = Tree(path, limits)
        self._lock = threading.Lock()
        self._prompts = PromptSet(name, (), limits)
        self._tried: _Files | None = None
        self._misfits: list[BridgeError] = []
        self._linked: _Files | None = None
        """What `_prompts` was made from; None until the files have loaded once."""
        self._told: set[str] = set()
        self._due = 0.0

    def listed(self, freshness: Freshness) -> Listing | None:
        if freshness is Freshness.NEW or monotonic() >= self._due:
            return None
        if freshness is Freshness.CURRENT and len(self._tree) <= _SMALL_TREE:
            return None
        return self._prompts.listing

    async def listing(self) -> Listing:
        return await blocking(self._refresh)

    async def get(self, prompt: PromptInfo, arguments: Mapping[str, str]) -> Fetched:
        return Fetched(self._prompts.render(prompt, arguments))

    async def complete(
        self, prompt: PromptInfo, argument: str, prefix: str, arguments: Mapping[str, str]
    ) -> list[str]:
        return self._prompts.complete(prompt, argument, prefix)

    async def close(self) -> None:
        return None

    def definition(self, prompt: PromptInfo) -> Definition:
        """The definition behind an entry of the listing."""
        return self._prompts.definition(prompt)

    def _refresh(self) -> Listing:
        with self._lock:
            if self._linked is not None:
                self._put_off()  # Meanwhile, other renders go on with what there is.
            errors = self._load()
            if self._linked is None:
                more = f" {len(errors) - 1} more file(s) are broken too." if errors[1:] else ""
                raise type(errors[0])(errors[0].reason + more, server=self._name)
            reasons = {error.reason for error in errors}
            for reason in sorted(reasons - self._told):
                log.warning("server %r keeps its last good prompts: %s", self._name, reason)
            self._told = reasons
            self._put_off()
            return self._prompts.listing

    def _load(self) -> list[BridgeError]:
        """Take up whatever has changed and is sound, and give the errors of the rest."""
        try:
            files, errors = self._tree.read()
        except ConfigError as error:
            return [error]
        if files != self._tried and not (errors and self._linked is None):
            self._tried, self._misfits = files, self._link(files)
        return errors + self._misfits

    def _link(self, files: _Files) -> list[BridgeError]:
        """Serve these files; if they do not fit together, each changed one that does fit."""
        if not (misfit := self._try(files)):
            return []
        if self._linked is not None:
            changed = [p for p in self._linked | files if self._linked.get(p) != files.get(p)]
            for path in changed[:_MOST_RETRIES]:
                self._try(self._linked | {path: files.get(path, [])})
        return [misfit]

    def _try(self, files: _Files) -> BridgeError | None:
        try:
            self._prompts = PromptSet(self._name, chain(*files.values()), self._limits)
        except (ConfigError, LimitError) as error:
            return error
        self._linked = files
        return None

    def _put_off(self) -> None:
        self._due = monotonic() + _PAUSE + _PAUSE_PER_FILE * len(self._tree)
