"""What prompt files and the store have in common."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from .._info import PromptInfo
from . import Fetched

if TYPE_CHECKING:
    from ..definitions import Definition, PromptSet


class LocalSource:
    """A source that answers from the `PromptSet` behind its last listing."""

    epoch = None
    _prompts: "PromptSet"

    def definition(self, prompt: PromptInfo) -> "Definition":
        """The definition behind an entry of the listing."""
        return self._prompts.definition(prompt)

    async def get(self, prompt: PromptInfo, arguments: Mapping[str, str]) -> Fetched:
        return Fetched(self._prompts.render(prompt, arguments))

    async def complete(
        self, prompt: PromptInfo, argument: str, prefix: str, arguments: Mapping[str, str]
    ) -> list[str]:
        return self._prompts.complete(prompt, argument, prefix)
