"""Tie each include to the prompt that it names, without expanding any."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TypeAlias

from .._errors import ConfigError, LimitError, suggest
from .._info import ArgumentInfo
from .._settings import Limits
from ..sources import version_order
from .model import Definition, Include, Turn, templates_of

_MAX_DEPTH = 16
_MAX_WEIGHT = 100_000
"""The parts, placeholders and arguments that includes may bring into one prompt."""

Key: TypeAlias = tuple[str, str | None]


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Linked:
    """A definition, and the prompt for each include among its steps."""

    definition: Definition
    arguments: tuple[ArgumentInfo, ...]
    included: "tuple[Linked, ...]" = ()
    depth: int = 0


def link(definitions: Iterable[Definition], limits: Limits) -> dict[Key, Linked]:
    """The prompts by name and version, in the order given."""
    by_key: dict[Key, Definition] = {}
    for definition in definitions:
        if first := by_key.get(key := (definition.name, definition.version)):
            also = f", here and in {first.file}" if first.file != definition.file else ""
            reason = f"it is there twice{also}. Give one another name or version."
            raise ConfigError(f"{_place(definition)}: {reason}")
        by_key[key] = definition
        if len(by_key) > limits.prompts:
            raise LimitError(
                f"it has more prompts than Limits.prompts, which is {limits.prompts:,}."
            )
    linker = _Linker(by_key)
    return {key: linker.link([definition]) for key, definition in by_key.items()}


class _Linker:
    def __init__(self, definitions: dict[Key, Definition]):
        self._definitions = definitions
        in_order = sorted(definitions, key=lambda key: version_order(key[1]))
        self._highest = {name: definitions[name, version] for name, version in in_order}
        self._linked: dict[Key, Linked] = {}
        self._weights: dict[Linked, int] = {}

    def link(self, chain: list[Definition]) -> Linked:
        """Link the last prompt of a chain of includes."""
        definition = chain[-1]
        key = definition.name, definition.version
        if key not in self._linked:
            self._linked[key] = self._link_anew(chain)
        linked = self._linked[key]
        if len(chain) - 1 + linked.depth > _MAX_DEPTH:
            while linked.included:
                linked = max(linked.included, key=lambda inner: inner.depth)
                chain = [*chain, linked.definition]
            raise _too_deep(chain)
        return linked

    def _link_anew(self, chain: list[Definition]) -> Linked:
        definition = chain[-1]
        includes = [step for step in definition.steps if isinstance(step, Include)]
        if not includes:
            return Linked(definition, definition.arguments)
        if len(chain) > _MAX_DEPTH + 1:
            raise _too_deep(chain)
        arguments = {argument.name: argument for argument in definition.arguments}
        included, weight = [], 0
        for include in includes:
            target = self._target(include, definition)
            if any(target is outer for outer in chain):
                cycle = _shown([*chain, target])
                raise ConfigError(f"{_place(chain[0])}: its includes form a cycle: {cycle}.")
            included.append(inner := self.link([*chain, target]))
            if (weight := weight + self._weight(inner)) > _MAX_WEIGHT:
                reason = (
                    f"its includes expand to more than {_MAX_WEIGHT:,} pieces: {_shown(chain)}."
                )
                raise LimitError(f"{_place(chain[0])}: {reason}")
            _inherit(arguments, include, inner, definition)
        depth = 1 + max(inner.depth for inner in included)
        return Linked(definition, tuple(arguments.values()), tuple(included), depth)

    def _weight(self, prompt: Linked) -> int:
        if prompt not in self._weights:
            steps = prompt.definition.steps
            self._weights[prompt] = (
                len(prompt.arguments)
                + sum(len(step.parts) if isinstance(step, Turn) else 1 for step in steps)
                + sum(len(template.names) for template in templates_of(steps))
                + sum(map(self._weight, prompt.included))
            )
        return self._weights[prompt]

    def _target(self, include: Include, outer: Definition) -> Definition:
        name, version = include.name, include.version
        if name not in self._highest:
            reason = f"it includes {name!r}, which its source lacks.{suggest(name, self._highest)}"
        elif version is None:
            return self._highest[name]
        elif (name, version) in self._definitions:
            return self._definitions[name, version]
        else:
            reason = f"it includes version {version!r} of {name!r}, which its source lacks."
        raise ConfigError(f"{_place(outer)}: {reason}")


def _inherit(
    arguments: dict[str, ArgumentInfo], include: Include, inner: Linked, outer: Definition
) -> None:
    """Add the arguments of the included prompt to which the include gives no value."""
    offered = {argument.name: argument for argument in inner.arguments}
    for name in include.arguments:
        if name not in offered:
            reason = f"{include.name!r} has no argument {name!r}.{suggest(name, offered)}"
            raise ConfigError(f"{_place(outer)}: {reason}")
    for name, argument in offered.items():
        if name not in include.arguments:
            known = arguments.setdefault(name, argument)
            has_default = known.default is not None and any(known is a for a in outer.arguments)
            if argument.required and not known.required and not has_default:
                arguments[name] = replace(known, required=True)


def _too_deep(chain: list[Definition]) -> LimitError:
    reason = f"its includes go more than {_MAX_DEPTH} deep: {_shown(chain)}."
    return LimitError(f"{_place(chain[0])}: {reason}")


def _shown(chain: list[Definition]) -> str:
    return " -> ".join(definition.name for definition in chain)


def _place(definition: Definition) -> str:
    prompt = f"prompt {definition.name!r}"
    return f"{definition.file}: {prompt}" if definition.file else prompt
