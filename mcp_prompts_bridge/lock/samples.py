"""Choose the arguments that a prompt is rendered with for the lock."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from .._documents.values import Number
from .._errors import ArgumentError, ConfigError, LimitError, PolicyError, ServerError
from .._info import ArgumentInfo
from .._prompt import merged
from .._rendered import RenderedPrompt
from .._settings import Limits
from ..pipeline.arguments import encoded
from ..pipeline.fetch import fetch
from ..pipeline.resolve import Found
from .conceal import Concealer
from .entry import Digest, Sample, wire_text

Arguments: TypeAlias = dict[str, str]

# An answer about this prompt, as opposed to a fault of the server, the credentials or the config.
REJECTIONS = (ArgumentError, ServerError, PolicyError, LimitError)

_OF_TYPE = {
    "integer": ("1", "2"),
    "number": ("1", "2"),
    "boolean": ("true", "false"),
    "array": ("[]", "[1]"),
    "object": ("{}", '{"a": 1}'),
}


class Render(NamedTuple):
    """Arguments that a source accepted, and its answer."""

    arguments: Arguments
    rendered: RenderedPrompt


def configured_samples(found: Found, limits: Limits) -> list[Arguments] | None:
    """The samples that the server's entry gives for the prompt. None if it says false."""
    stated = found.server.settings.samples.get(found.info.name)
    if stated is False:
        return None
    if stated is None:
        return []
    try:
        samples = stated if isinstance(stated, list | tuple) else [stated]
        # JSON would write a config's 1.10 as 1.1.
        return [
            encoded({k: str(v) if isinstance(v, Number) else v for k, v in given.items()}, limits)
            for given in (merged({}, sample) for sample in samples)
        ]
    except ArgumentError:
        reason = "its samples must be a mapping of arguments, a list of those, or false."
        raise ConfigError(reason, server=found.info.server, prompt=found.info.name) from None


def locked_arguments(sample: Sample, found: Found, limits: Limits) -> Arguments | None:
    """A locked sample's arguments. None if one is a digest that the entry's samples do not fit."""
    arguments = dict(sample.arguments)
    for name, value in sample.arguments.items():
        if isinstance(value, Digest):
            offered = (given.get(name) for given in configured_samples(found, limits) or ())
            arguments[name] = next((text for text in offered if value == text), None)
    return None if None in arguments.values() else arguments


def made_up(argument: ArgumentInfo) -> list[str]:
    """Values that fit an argument, the best first. `<name>` shows a reviewer where it lands."""
    if argument.enum:
        return list(map(wire_text, argument.enum))
    values = _OF_TYPE.get(argument.type or "", (f"<{argument.name}>", "true", "1"))
    return [value[: argument.max_length] for value in values]


class Sampler:
    """Renders one prompt, filling in whichever arguments are not given."""

    def __init__(self, found: Found, limits: Limits, concealer: Concealer):
        self.found = found
        self.limits = limits
        self.concealer = concealer

    async def render(self, arguments: Arguments) -> Render | None:
        """One live render. None if the prompt rejects the arguments."""
        try:
            return Render(arguments, (await fetch(self.found, self.limits, arguments)).rendered)
        except REJECTIONS:
            return None

    async def generated(self) -> list[Render]:
        """A sample of the required arguments, which pins the defaults, and one of all of them."""
        declared = self.found.info.arguments
        least = await self.filled({})
        if all(argument.required for argument in declared):
            return [least] if least else []
        most = await self._filled(least.arguments if least else {}, declared)
        return [render for render in (least, most) if render]

    async def filled(self, given: Mapping[str, str]) -> Render | None:
        """A render with `given`, and with values for the required arguments that it lacks."""
        return await self._filled(given, (a for a in self.found.info.arguments if a.required))

    async def _filled(
        self, given: Mapping[str, str], wanted: Iterable[ArgumentInfo]
    ) -> Render | None:
        lacking = [argument for argument in wanted if argument.name not in given]
        invented = {**given, **{argument.name: made_up(argument)[0] for argument in lacking}}
        render = await self.render(invented)
        if render or not lacking or not self.found.server.is_remote:
            return render
        # MCP declares no types, so try the server's own suggestions, and then numbers.
        suggested = dict(given)
        for argument in lacking:
            suggested |= await self._suggestion(argument.name, suggested)
        with_suggestions = invented | suggested
        with_numbers = dict.fromkeys(invented, "1") | suggested
        if with_suggestions != invented:
            render = await self.render(with_suggestions)
        if not render and with_numbers != with_suggestions:
            render = await self.render(with_numbers)
        return render

    async def _suggestion(self, name: str, chosen: Arguments) -> Arguments:
        with suppress(*REJECTIONS):
            values = await self.found.source.complete(self.found.info, name, "", chosen)
            if usable := sorted(filter(self.concealer.accepts, values)):
                return {name: usable[0]}
        return {}
