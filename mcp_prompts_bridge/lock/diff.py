"""Say how prompts differ from their locked entries, and what of that breaks their callers."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from .entry import Digest, Entry, Json, Key
from .file import in_order, spelt_out

_CONTEXT = 2
_HEADER_LINES = 3  # Of a unified diff: ---, +++ and the first @@.
# difflib is quadratic at worst, so a longer stretch is shown as removed and then added.
_MOST_LINES_TO_ALIGN = 10_000


@dataclass(frozen=True, slots=True)
class Difference:
    """How one prompt differs from the lock."""

    server: str
    name: str
    version: str | None
    kind: Literal["added", "removed", "changed"]
    breaking: tuple[str, ...] = ()
    """What callers will notice: each removal, newly required argument and changed role."""
    diff: tuple[str, ...] = ()
    """Lines that start with "-", "+", " " or, for a remark or a gap, "@"."""


def counterparts(old: Iterable[Key], new: Iterable[Key]) -> dict[Key, Key]:
    """The old prompt that each new one continues: itself, or else its highest old version."""
    known = set(old)
    highest = {key.unversioned: key for key in sorted(known, key=in_order)}
    return {
        key: key if key in known else highest[key.unversioned]
        for key in new
        if key.unversioned in highest
    }


def changes_between(
    old: Mapping[Key, Entry], new: Mapping[Key, Entry], remarks: Mapping[Key, str] | None = None
) -> list[Difference]:
    """Each difference, in the lock's order. A prompt with one of `remarks` counts as changed."""
    earlier, remarks = counterparts(old, new), remarks or {}
    continued = set(earlier.values())
    changes = []
    for key in sorted(old.keys() | new.keys(), key=in_order):
        if key not in new:
            if key not in continued:
                gone = "the prompt is removed" if key.version is None else "the version is removed"
                changes.append(Difference(*key, "removed", (gone,)))
        elif key not in earlier:
            changes.append(Difference(*key, "added", (), tuple(_diff([], _lines(key, new[key])))))
        elif key != (was := earlier[key]) or old[was] != new[key] or key in remarks:
            diff = list(_diff(_lines(was, old[was]), _lines(key, new[key])))
            diff += [f"@ {remarks[key]}"] if key in remarks else []
            breaking = tuple(dict.fromkeys(_breaking(old[was], new[key])))
            changes.append(Difference(*key, "changed", breaking, tuple(diff)))
    return changes


def _breaking(old: Entry, new: Entry) -> Iterator[str]:
    before, after = (
        {argument["name"]: argument for argument in entry.definition.get("arguments", ())}
        for entry in (old, new)
    )
    yield from (f"the argument {name!r} is removed" for name in before if name not in after)
    for name, argument in after.items():
        if argument.get("required") and not before.get(name, {}).get("required"):
            yield f"the argument {name!r} is newly required"
    for was, now in zip(old.samples, new.samples, strict=False):
        yield from _changed_roles(was.messages, now.messages)


def _changed_roles(old: Sequence[Json], new: Sequence[Json]) -> Iterator[str]:
    """A message that only moved, because another came or went, has not changed its role."""
    head, tail = _common_ends(old, new)
    was, now = old[head : len(old) - tail], new[head : len(new) - tail]
    former_roles = [message["role"] for message in was]
    if len(was) != len(now):
        former_roles = _roles_by_content(was, now)
    for number, (former, message) in enumerate(zip(former_roles, now, strict=True), head + 1):
        if former != message["role"]:
            yield f"the role of message {number} changed from {former} to {message['role']}"


def _roles_by_content(old: Sequence[Json], new: Sequence[Json]) -> list[str]:
    """For each new message, the role that its content had. Its own, if the content is new."""
    held: dict[str, list[str]] = {}
    for message in old:
        held.setdefault(Digest.of(message["parts"]).hex, []).append(message["role"])
    former = []
    for message in new:
        roles = held.get(Digest.of(message["parts"]).hex, [message["role"]])
        former.append(message["role"] if message["role"] in roles else roles[-1])
    return former


def _lines(key: Key, entry: Entry) -> list[str]:
    """An entry as a person would write it down."""
    fields: Json = ({"version": key.version} if key.version else {}) | entry.definition
    arguments = fields.pop("arguments", ())
    lines = [f"{name}: {_value(value)}" for name, value in fields.items()]
    lines += [f"argument {_fields(argument)}" for argument in arguments]
    if entry.definition_only:
        lines.append(f"no samples: {entry.definition_only}")
    for sample in entry.samples:
        lines.append(f"sample {_fields(sample.arguments) or 'without arguments'}")
        for message in sample.messages:
            lines.append(f"  {message['role']}:")
            lines += (f"    {line}" for line in _content(message["parts"]))
    return lines


def _content(parts: Digest | list[Json]) -> Iterator[str]:
    if isinstance(parts, Digest):
        yield str(parts)
        return
    for number, part in enumerate(parts):
        if number:
            yield "(next part)"
        if "text" not in part:
            yield f"({_fields(part)})"
            continue
        yield from ("| " + line.removesuffix("\n") for line in part["text"])
        if not part["text"] or part["text"][-1].endswith("\n"):
            yield "|"


def _fields(record: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={_value(value)}" for name, value in record.items())


def _value(value: Any) -> str:
    if isinstance(value, Digest):
        return str(value)
    return json.dumps(value, ensure_ascii=False, default=str)


def _diff(old: list[str], new: list[str]) -> Iterator[str]:
    from difflib import unified_diff

    head, tail = (max(0, common - _CONTEXT) for common in _common_ends(old, new))
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    lines: Iterable[str]
    if max(len(old), len(new)) > _MOST_LINES_TO_ALIGN:
        lines = [f"-{line}" for line in old] + [f"+{line}" for line in new]
    else:
        lines = islice(unified_diff(old, new, n=_CONTEXT), _HEADER_LINES, None)
    for line in lines:
        visible = spelt_out(line[1:]).replace("\r", "\\r").replace("\n", "\\n")
        yield "@ ..." if line[0] == "@" else f"{line[0]} {visible}"


def _common_ends(old: Sequence[Any], new: Sequence[Any]) -> tuple[int, int]:
    """How many items the two share at the start, and how many more at the end."""
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    rest = shortest - head
    tail = next((i for i in range(rest) if old[-1 - i] != new[-1 - i]), rest)
    return head, tail
