"""A checked prompt, before any value is filled in."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._content import Part, Role, Text
from .._info import ArgumentInfo
from .template import Template


class Slot(NamedTuple):
    """A text part to fill. `shape` is that part without its text, if it has more than text."""

    template: Template
    shape: Text | None = None
    uri: Template | None = None
    """A resource's URI. `template` holds it too, so it brings no placeholder of its own."""


@dataclass(frozen=True, slots=True)
class Turn:
    """One message."""

    role: Role
    parts: tuple[Slot | Part, ...]


@dataclass(frozen=True, slots=True)
class Include:
    """The place of another prompt's messages, and the values that it is given there."""

    name: str
    version: str | None
    arguments: Mapping[str, Template]


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Definition:
    """One version of a local prompt. Make one with `parse_definition`."""

    name: str
    version: str | None
    title: str | None
    description: str | None
    tags: tuple[str, ...]
    deprecated: bool
    arguments: tuple[ArgumentInfo, ...]
    """Its own arguments. A listing adds those of the prompts that it includes."""
    steps: tuple[Turn | Include, ...]
    stated: Mapping[str, Any] = field(compare=False)
    """The mapping that it was made from, in one spelling."""
    file: str | None = field(compare=False, default=None)

    def to_mapping(self) -> dict[str, Any]:
        """JSON data, with attached files inlined, that parses back to an equal definition."""
        return deepcopy(dict(self.stated))

    @property
    def template(self) -> str | None:
        """The `template` as written; None if the prompt has `messages`."""
        return self.stated.get("template")

    def __repr__(self) -> str:
        return f"Definition({self.name!r}, version={self.version!r})"


def templates_of(steps: tuple[Turn | Include, ...]) -> Iterator[Template]:
    """Every template in these steps, in order."""
    for step in steps:
        if isinstance(step, Include):
            yield from step.arguments.values()
        else:
            yield from (part.template for part in step.parts if isinstance(part, Slot))
