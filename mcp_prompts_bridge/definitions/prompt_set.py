"""The prompts of one local source, with their includes resolved."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TypeAlias

from .._content import Message, Part, Text, utf8_size, wire_size
from .._errors import LimitError, PromptNotFoundError
from .._info import PromptInfo
from .._rendered import RenderedPrompt
from .._settings import Limits
from ..sources import Listing
from .arguments import checked_values, spelt
from .includes import Key, Linked, link
from .model import Definition, Slot, Turn

_Plan: TypeAlias = list[tuple[Turn, Mapping[str, str]]]


class _Listing(Listing):
    def __init__(self, server: str, prompts: Mapping[Key, Linked]):
        super().__init__(_info(server, prompt) for prompt in prompts.values())
        self._prompts = prompts

    def included(self, prompt: PromptInfo) -> Iterator[str]:
        waiting = list(self._prompts[prompt.name, prompt.version].included)
        seen: set[Linked] = set()
        while waiting:
            if (inner := waiting.pop()) not in seen:
                seen.add(inner)
                yield inner.definition.name
                waiting += inner.included


class PromptSet:
    """Lists, renders and completes a set of definitions. It never changes.

    Making one raises `ConfigError` for a name and version that is there twice and for an
    include that is missing or circular, and `LimitError` for a set past a limit.
    """

    def __init__(self, server: str, definitions: Iterable[Definition], limits: Limits):
        self._server = server
        self._limits = limits
        self._prompts = link(definitions, limits)
        self.listing: Listing = _Listing(server, self._prompts)

    def definition(self, prompt: PromptInfo) -> Definition:
        """The definition behind an entry of the listing."""
        return self._find(prompt).definition

    def render(self, prompt: PromptInfo, arguments: Mapping[str, str]) -> RenderedPrompt:
        """Check the values, apply defaults and fill the prompt in."""
        linked = self._find(prompt)
        plan: _Plan = []
        self._plan(linked, arguments, plan, 0)
        messages = [
            Message(turn.role, tuple([_filled(part, values) for part in turn.parts]))
            for turn, values in plan
        ]
        return RenderedPrompt(
            self._server,
            prompt.name,
            tuple(messages),
            version=prompt.version,
            description=linked.definition.description,
        )

    def complete(self, prompt: PromptInfo, argument: str, prefix: str) -> list[str]:
        """The argument's choices that start with `prefix`, in any letter case."""
        for declared in self._find(prompt).arguments:
            if declared.name == argument:
                choices = declared.enum or ((True, False) if declared.type == "boolean" else ())
                typed = prefix.casefold()
                return [text for text in map(spelt, choices) if text.casefold().startswith(typed)]
        return []

    def _find(self, prompt: PromptInfo) -> Linked:
        try:
            return self._prompts[prompt.name, prompt.version]
        except KeyError:
            reason = "it has just been removed."
            raise PromptNotFoundError(reason, server=self._server, prompt=prompt.name) from None

    def _plan(self, prompt: Linked, given: Mapping[str, str], plan: _Plan, size: int) -> int:
        """Add each message and its values to `plan`, and give `size` with their bytes added.

        So a prompt that would pass the limit is refused before its text is built.
        """
        values = checked_values(prompt.definition.arguments, given)
        sizes = {name: utf8_size(value) for name, value in values.items()}
        included = iter(prompt.included)
        for step in prompt.definition.steps:
            if isinstance(step, Turn):
                for part in step.parts:
                    if isinstance(part, Slot):
                        size += part.template.size(sizes)
                    else:
                        size += wire_size([part])
                plan.append((step, values))
                continue
            size += sum(template.size(sizes) for template in step.arguments.values())
            self._check(size)
            inner = next(included)
            bound = {name: template.fill(values) for name, template in step.arguments.items()}
            for name in (argument.name for argument in inner.arguments):
                if (value := values.get(name, given.get(name))) is not None:
                    bound.setdefault(name, value)
            size = self._plan(inner, bound, plan, size)
        self._check(size)
        return size

    def _check(self, size: int) -> None:
        if size > (limit := self._limits.reply_bytes):
            raise LimitError(f"it would render past Limits.reply_bytes, which is {limit:,} bytes.")


def _filled(part: Slot | Part, values: Mapping[str, str]) -> Part:
    if not isinstance(part, Slot):
        return part
    text = part.template.fill(values)
    if part.shape is None:
        return Text(text)
    return replace(part.shape, text=text, uri=part.uri.fill(values) if part.uri else None)


def _info(server: str, prompt: Linked) -> PromptInfo:
    definition = prompt.definition
    return PromptInfo(
        server,
        definition.name,
        title=definition.title,
        description=definition.description,
        tags=definition.tags,
        version=definition.version,
        deprecated=definition.deprecated,
        arguments=prompt.arguments,
    )
