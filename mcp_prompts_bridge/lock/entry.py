"""What the lock holds of one prompt. A render is held to the very values that a reviewer reads."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple, TypeAlias

from .._content import Part, Text
from .._info import ArgumentInfo, PromptInfo
from .._rendered import RenderedPrompt
from ..pipeline.resolve import Found

Json: TypeAlias = dict[str, Any]


class Key(NamedTuple):
    """Which prompt an entry is about."""

    server: str
    name: str
    version: str | None

    @classmethod
    def of(cls, prompt: PromptInfo) -> "Key":
        return cls(prompt.server, prompt.name, prompt.version)

    @property
    def unversioned(self) -> tuple[str, str]:
        """The server and the name, which all versions of a prompt share."""
        return self.server, self.name


@dataclass(frozen=True, slots=True, eq=False)
class Digest:
    """Stands in for a value that must not be written down, and is equal to that value."""

    hex: str

    @classmethod
    def of(cls, value: Any) -> "Digest":
        if isinstance(value, Digest):
            return value
        return cls(sha256(json.dumps(value, sort_keys=True).encode()).hexdigest())

    def __eq__(self, other: object) -> bool:
        return self.hex == Digest.of(other).hex

    def __str__(self) -> str:
        return f"(digest {self.hex[:16]})"


class Sample(NamedTuple):
    """Arguments, and the messages that they render to."""

    arguments: Mapping[str, Any]
    messages: list[Json]


class Entry(NamedTuple):
    """One version of one prompt."""

    definition: Json
    samples: tuple[Sample, ...] = ()
    definition_only: str | None = None
    """Why it has no samples."""


def definition_of(prompt: PromptInfo) -> Json:
    """What the listing says. Order carries no meaning there, so it is sorted away."""
    arguments = sorted(prompt.arguments, key=lambda argument: argument.name)
    return _stated(
        title=prompt.title,
        description=prompt.description,
        tags=sorted(prompt.tags),
        deprecated=prompt.deprecated,
        arguments=[_argument(argument) for argument in arguments],
    )


def is_undescribed(found: Found) -> bool:
    """Whether this is an older version, of which the server tells only that it exists."""
    prompt, listing = found.info, found.listing
    is_older = listing.versions[prompt.name][0] is not prompt
    return is_older and (prompt.name, prompt.version) in listing.undescribed


def messages_of(rendered: RenderedPrompt) -> list[Json]:
    """Text as lines, so that any diff tool shows a change in place, and media as digests."""
    return [{"role": m.role, "parts": list(map(_part, m.parts))} for m in rendered.messages]


def wire_text(value: Any) -> str:
    """A default or a choice, as it would be sent."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _argument(argument: ArgumentInfo) -> Json:
    stated = _stated(
        name=argument.name,
        description=argument.description,
        required=argument.required,
        type=argument.type,
        enum=list(map(wire_text, argument.enum or ())),
        max_length=argument.max_length,
    )
    return stated if argument.default is None else stated | {"default": wire_text(argument.default)}


def _part(part: Part) -> Json:
    if isinstance(part, Text):
        return {"text": part.text.splitlines(keepends=True)}
    kind = {type(part).__name__.lower(): part.mime_type}
    return kind | _stated(uri=part.uri, sha256=sha256(part.data).hexdigest())


def _stated(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}
