"""The store: added prompts, and which prompts are disabled."""

import os
from collections.abc import Mapping

from ..._errors import PromptNotFoundError
from ..._info import PromptInfo
from ..._settings import Limits
from .. import Fetched, Freshness, Listing


class Store:
    """The reserved source `store`."""

    epoch = None

    def __init__(self, location: str | os.PathLike[str] | None, limits: Limits):
        self._listing = Listing()

    async def disabled(self) -> frozenset[tuple[str, str]]:
        """The servers and names of the disabled prompts."""
        return frozenset()

    def listed(self, freshness: Freshness) -> Listing | None:
        return self._listing

    async def listing(self) -> Listing:
        return self._listing

    async def get(self, prompt: PromptInfo, arguments: Mapping[str, str]) -> Fetched:
        raise PromptNotFoundError("the store is empty.")

    async def complete(
        self, prompt: PromptInfo, argument: str, prefix: str, arguments: Mapping[str, str]
    ) -> list[str]:
        return []

    async def close(self) -> None:
        return None
