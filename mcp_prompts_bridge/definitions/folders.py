"""Find the prompt files of a file or a folder tree, and read each again only when it changes."""

import os
import re
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from .._errors import BridgeError, ConfigError, LimitError
from .._settings import Limits
from .._telemetry import log
from .attachments import Attachments
from .documents import SUFFIXES, read_file
from .model import Definition

Stamp: TypeAlias = tuple[int, ...] | None
"""What changes when a file does, with its two times first. None for a missing file."""

_SECOND = 10**9
_IGNORED = (".", "~$", "node_modules", "__MACOSX", "__pycache__")
# README_de.md is one, but readme_writer.md and readme.prompt.md are prompts.
_README = re.compile(r"((?i:readme(?!\.prompt\.)(\..+)?)|README[-_].+)\.(?i:md|markdown)")


@dataclass(frozen=True, slots=True)
class _File:
    definitions: list[Definition]
    """From the last time that it could be read."""
    error: BridgeError | None
    stamp: Stamp
    attached: dict[str, Stamp]


class Tree:
    """The prompt files at one path. It is for one thread at a time."""

    def __init__(self, path: Path, limits: Limits):
        self._path = Path(os.path.abspath(path))
        self._limits = limits
        self._files: dict[str, _File] = {}
        self._strays: set[str] = set()

    def __len__(self) -> int:
        return len(self._files)

    def read(self) -> tuple[dict[str, list[Definition]], list[BridgeError]]:
        """The last good definitions by file, and the error of each file that is now broken."""
        try:
            is_folder = stat.S_ISDIR(os.stat(self._path).st_mode)
            root = self._path if is_folder else self._path.parent
            paths = list(self._walk(str(root), set())) if is_folder else [str(self._path)]
        except OSError as error:
            raise ConfigError(f"{error.filename}: it cannot be read ({error.strerror}).") from None
        self._files = {path: self._current(path, root) for path in paths}
        # A file that a prompt attaches is content, even if its name is like a prompt file's.
        attached = {p for own, file in self._files.items() for p in file.attached if p != own}
        files = {path: file for path, file in self._files.items() if path not in attached}
        errors = [file.error for file in files.values() if file.error]
        return {path: file.definitions for path, file in files.items()}, errors

    def _current(self, path: str, root: Path) -> _File:
        """The file as it is now. It is read only if it, or one that it attaches, has changed."""
        old, stamp = self._files.get(path), _stamp(path)
        if old and old.stamp == stamp and all(_stamp(p) == s for p, s in old.attached.items()):
            return old
        began, file = time.time_ns(), Path(path)
        attachments = Attachments(file.parent, root, self._limits)
        definitions, error = old.definitions if old else [], None
        try:
            found = read_file(file, attachments, self._limits)
            # Many editors empty a file before they write it. Only a new one in a folder may be so.
            if found is None and (definitions or file == self._path):
                raise ConfigError(f"{path}: it is empty.")
            if found is not None and found != definitions:
                definitions = found  # Otherwise the same list stays, which is quick to compare.
        except (ConfigError, LimitError) as fault:
            error = type(fault)(fault.reason)
            attachments.paths.update(old.attached if old else ())
        attached = {p: _settled(_stamp(p), began) for p in attachments.paths}
        return _File(definitions, error, _settled(stamp, began), attached)

    def _walk(self, folder: str, seen: set[str]) -> Iterator[str]:
        with os.scandir(folder) as found:
            entries = sorted(found, key=lambda entry: entry.name)
        for entry in entries:
            is_prompts = entry.name.lower().endswith(SUFFIXES) and not _README.fullmatch(entry.name)
            if entry.name.startswith(_IGNORED) or not (is_prompts or entry.is_dir()):
                continue
            if entry.is_symlink() and not self._follows(entry.path, seen):
                continue
            if entry.is_dir():
                yield from self._walk(entry.path, seen)
            elif entry.is_file():
                yield entry.path

    def _follows(self, link: str, seen: set[str]) -> bool:
        """Whether to follow a link: only to a part of the tree that the walk would otherwise skip.

        A Kubernetes volume keeps its files in a hidden folder, and links to them.
        """
        target, root = Path(os.path.realpath(link)), os.path.realpath(self._path)
        if not target.is_relative_to(root):
            if link not in self._strays:
                self._strays.add(link)
                log.warning("%r links out of its folder of prompts, and is left out.", link)
            return False
        is_new = str(target) not in seen
        seen.add(str(target))
        return is_new and any(part.startswith(_IGNORED) for part in target.relative_to(root).parts)


def read_definitions(
    path: str | os.PathLike[str], limits: Limits | None = None
) -> list[Definition]:
    """The prompts of a file or a folder tree. Includes are checked later, by `PromptSet`."""
    by_file, errors = Tree(Path(path), limits or Limits()).read()
    if errors:
        raise errors[0]
    return [definition for definitions in by_file.values() for definition in definitions]


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _settled(stamp: Stamp, read_at: int) -> Stamp:
    """`stamp`; or one that matches none, if the file could change again within the same tick."""
    if stamp is None:
        return None
    changed = max(stamp[:2])
    has_coarse_clock = changed % _SECOND == 0
    tick = 2 * _SECOND if has_coarse_clock else _SECOND // 50
    return () if -tick < read_at - changed < tick else stamp
