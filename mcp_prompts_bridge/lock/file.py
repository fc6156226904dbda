"""Read and write the lockfile."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._errors import ConfigError
from ..guards._hidden import INVISIBLE
from ..sources import version_order
from .entry import Digest, Entry, Json, Key, Sample

FORMAT = 1

_FORMAT_KEY = "mcp-prompts-lock"
_DIGEST_KEY = "$sha256"
# JSON leaves these as they are, and a reviewer would not see them.
_UNSEEN = re.compile(rf"{INVISIBLE.pattern}|[\x7f-\xa0\u2028\u2029\ud800-\udfff]")
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)


class NothingToKeep(ConfigError):
    """The file is missing, empty or in a merge conflict, so a new lock may take its place."""


@dataclass(frozen=True, slots=True, repr=False)
class Lockfile:
    """The entries of a lock."""

    entries: Mapping[Key, Entry] = field(default_factory=dict)
    is_complete: bool = False
    """It was made for the whole catalog, so a prompt that it lacks is news."""


def read_lock(path: str | os.PathLike[str]) -> Lockfile:
    """The lock at `path`. Raises `ConfigError` for anything else."""
    where = f"the lockfile {os.fspath(path)!r}"
    try:
        data = Path(os.path.expanduser(path)).read_bytes()
        if not data.strip():
            raise NothingToKeep(f"{where} is empty. Write it with `mcp-prompts lock`.")
        document = json.loads(data, object_hook=_with_digests)
    except FileNotFoundError:
        raise NothingToKeep(f"{where} does not exist. Write it with `mcp-prompts lock`.") from None
    except OSError as error:
        raise ConfigError(f"{where} cannot be read: {error.strerror}.") from None
    except json.JSONDecodeError as error:
        if _CONFLICT.search(error.doc) and _FORMAT_KEY in error.doc:
            raise NothingToKeep(
                f"{where} has a merge conflict at line {error.lineno}. "
                "Resolve it, or write the whole file anew with `mcp-prompts lock`."
            ) from None
        raise ConfigError(f"{where} is not JSON: {error}.") from None
    except (ValueError, RecursionError):
        raise ConfigError(f"{where} is not JSON in UTF-8.") from None
    try:
        return _lockfile(document)
    except ValueError as problem:
        raise ConfigError(f"{where} {problem}.") from None


def save_lock(lock: Lockfile, path: str | os.PathLike[str]) -> None:
    """Write the lock whole or not at all. The same lock always gives the same bytes."""
    prompts = [_record(key, lock.entries[key]) for key in sorted(lock.entries, key=in_order)]
    scope = "all" if lock.is_complete else "named"
    document = {_FORMAT_KEY: FORMAT, "scope": scope, "prompts": prompts}
    text = json.dumps(document, indent=2, ensure_ascii=False, default=_digest_record)
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(f"{spelt_out(text)}\n".encode())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        reason = f"the lockfile {os.fspath(path)!r} cannot be written: {error.strerror}."
        raise ConfigError(reason) from None


def in_order(key: Key) -> tuple[Any, ...]:
    """A sort key: by server, name and rising version."""
    return key.server, key.name, version_order(key.version)


def spelt_out(text: str) -> str:
    """`text` with each invisible character as its JSON escape."""
    return _UNSEEN.sub(lambda run: json.dumps(run[0])[1:-1], text)


def _digest_record(digest: Digest) -> Json:
    return {_DIGEST_KEY: digest.hex}


def _with_digests(record: Json) -> Json | Digest:
    digest = record.get(_DIGEST_KEY)
    return Digest(digest) if isinstance(digest, str) and len(digest) == 64 else record


def _record(key: Key, entry: Entry) -> Json:
    record: Json = {name: value for name, value in key._asdict().items() if value is not None}
    record["definition"] = entry.definition
    if entry.definition_only:
        return record | {"definition_only": entry.definition_only}
    return record | {"samples": [sample._asdict() for sample in entry.samples]}


def _lockfile(document: Any) -> Lockfile:
    stated = document.get(_FORMAT_KEY) if isinstance(document, dict) else None
    if type(stated) is not int or stated < 1:
        raise ValueError(f"is some other file: it has no {_FORMAT_KEY!r} format number")
    if stated > FORMAT:
        raise ValueError(f"has format {stated}, not {FORMAT}. Upgrade mcp-prompts-bridge")
    records, scope = document.get("prompts"), document.get("scope")
    if not isinstance(records, list) or scope not in ("all", "named"):
        raise ValueError("is damaged: it needs 'prompts' and 'scope'")
    entries = {}
    for number, record in enumerate(records, 1):
        try:
            key, entry = _entry(record)
        except ValueError:
            raise ValueError(f"is damaged at entry {number}. Restore or delete it") from None
        if key in entries:
            raise ValueError(f"has {key.name!r} of {key.server!r} twice. Delete one of the two")
        entries[key] = entry
    return Lockfile(entries, scope == "all")


def _entry(record: Any) -> tuple[Key, Entry]:
    match record:
        case {"server": str(server), "name": str(name), "definition": dict(definition)} if (
            isinstance(version := record.get("version"), str | None)
            and _all_have(definition.get("arguments", []), "name", str)
        ):
            key = Key(server, name, version)
        case _:
            raise ValueError
    match record:
        case {"samples": [_, *_] as samples}:
            return key, Entry(definition, tuple(map(_sample, samples)))
        case {"definition_only": str(reason)} if reason:
            return key, Entry(definition, (), reason)
    raise ValueError


def _sample(record: Any) -> Sample:
    match record:
        case {"arguments": dict(arguments), "messages": list(messages)} if (
            all(isinstance(value, str | Digest) for value in arguments.values())
            and _all_have(messages, "role", str)
            and all(_are_parts(message.get("parts")) for message in messages)
        ):
            return Sample(arguments, messages)
    raise ValueError


def _are_parts(parts: Any) -> bool:
    def is_part(part: Any) -> bool:
        lines = part.get("text", []) if isinstance(part, dict) else None
        return isinstance(lines, list) and all(isinstance(line, str) for line in lines)

    return isinstance(parts, Digest) or (isinstance(parts, list) and all(map(is_part, parts)))


def _all_have(records: Any, key: str, kind: type) -> bool:
    return isinstance(records, list) and all(
        isinstance(record, dict) and isinstance(record.get(key), kind) for record in records
    )
