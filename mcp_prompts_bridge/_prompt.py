"""A handle on one prompt."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Self

from ._errors import ArgumentError
from ._info import PromptInfo
from ._rendered import RenderedPrompt
from ._steps import arun, run

if TYPE_CHECKING:
    from ._bridge import Bridge


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Prompt:
    """A prompt's name and bound arguments, from `Bridge.prompt`. Holding one costs no I/O."""

    bridge: "Bridge"
    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    server: str | None = None
    version: str | None = None
    as_system: Literal["first", "all"] | None = None
    ttl: float | None = None
    fallback: "str | Prompt | None" = None

    def render(self, arguments: Mapping[str, Any] | None = None) -> RenderedPrompt:
        """Fetch the prompt. These values win over bound ones; None is like leaving one out."""
        return run(self.bridge._pipeline.render(self, arguments))

    async def arender(self, arguments: Mapping[str, Any] | None = None) -> RenderedPrompt:
        """The async twin of `render`."""
        return await arun(self.bridge._pipeline.render(self, arguments))

    def info(self) -> PromptInfo:
        """What the prompt's source says about it."""
        return run(self.bridge._pipeline.info(self))

    async def ainfo(self) -> PromptInfo:
        """The async twin of `info`."""
        return await arun(self.bridge._pipeline.info(self))

    def complete(self, argument: str, prefix: str = "") -> list[str]:
        """The source's suggestions for an argument, given the bound ones."""
        return run(self.bridge._pipeline.complete(self, argument, prefix))

    async def acomplete(self, argument: str, prefix: str = "") -> list[str]:
        """The async twin of `complete`."""
        return await arun(self.bridge._pipeline.complete(self, argument, prefix))

    def bind(self, arguments: Mapping[str, Any]) -> Self:
        """A new handle with these arguments bound as well."""
        return replace(self, arguments=merged(self.arguments, arguments))

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # Frameworks copy their agents freely; each copy should share the one connection.
        return self

    def __repr__(self) -> str:
        return f"Prompt({self.name!r}, server={self.server!r}, bound={list(self.arguments)})"


def merged(bound: Mapping[str, Any], values: Mapping[str, Any] | None) -> dict[str, Any]:
    """`values` over `bound`. None is like leaving a value out."""
    if values is None:
        return dict(bound)
    if not isinstance(values, (dict, Mapping)):
        raise ArgumentError(f"arguments must be a mapping, not {type(values).__name__}.")
    result = dict(bound)
    for name, value in values.items():
        if value is not None:
            result[name] = value
    return result
