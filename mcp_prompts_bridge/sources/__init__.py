"""Where prompts come from: MCP servers, prompt files and the store, behind one small protocol."""

import re
from collections.abc import Iterable, Mapping
from enum import IntEnum, auto
from typing import NamedTuple, Protocol

from .._info import PromptInfo
from .._rendered import RenderedPrompt


class Freshness(IntEnum):
    """How recent a listing must be. A local source keeps even a KNOWN one up to date."""

    KNOWN = auto()
    """The last one, however old."""
    RECENT = auto()
    """Good enough to check a render against."""
    CURRENT = auto()
    """As the source's own hints say."""
    NEW = auto()
    """Fetched for this call."""


class Listing:
    """A source's prompts at one moment. A source keeps the same object until it lists anew."""

    def __init__(
        self,
        prompts: Iterable[PromptInfo] = (),
        *,
        undescribed: Iterable[tuple[str, str | None]] = (),
        unselectable: Iterable[str] = (),
        is_partial: bool = False,
    ):
        self.is_partial = is_partial
        """It is a gateway's, and lacks the prompts of a source that is down."""
        self.versions: dict[str, list[PromptInfo]] = {}
        """Each name's versions, highest first."""
        self.undescribed = frozenset(undescribed)
        """Names and versions that exist, but whose arguments the source does not tell."""
        self.unselectable = frozenset(unselectable)
        """Names for which the source serves its current version, whichever is asked for."""
        for prompt in prompts:
            self.versions.setdefault(prompt.name, []).append(prompt)
        for versions in self.versions.values():
            if len(versions) > 1:
                versions.sort(key=lambda prompt: version_order(prompt.version), reverse=True)

    def find(self, name: str, version: str | None = None) -> PromptInfo | None:
        """That version of the prompt, or by default the highest."""
        for prompt in self.versions.get(name, ()):
            if version is None or prompt.version == version:
                return prompt
        return None

    def included(self, prompt: PromptInfo) -> Iterable[str]:
        """The prompts of this source whose messages are part of this one's."""
        return ()


def version_order(version: str | None) -> tuple[object, ...]:
    """A sort key: 1.10 is above 1.9, 2.0 above 2.0-rc1, and any version above none."""
    if version is None:
        return ()
    words = re.findall(r"[0-9]+|[a-z]+", version.lower().removeprefix("v").partition("+")[0])
    # Numbers compare by length and then by digits, so that none is too long to convert.
    keys = ((2, len(w.lstrip("0")), w.lstrip("0")) if w.isdigit() else (0, 0, w) for w in words)
    return (*keys, (1, 0, version))


class Fetched(NamedTuple):
    """What a source gave for one set of arguments."""

    rendered: RenderedPrompt
    personal: bool = False
    """It depends on a person's answers, so it is neither cached nor shared."""


class Source(Protocol):
    """Lists and gets prompts, and keeps its connections and retries to itself.

    The async methods are steps (see `_steps`), and raise only `BridgeError`.
    """

    @property
    def epoch(self) -> object | None:
        """Renders may be cached for as long as this stays the same object. None: never."""

    def listed(self, freshness: Freshness) -> Listing | None:
        """The listing at hand, if it is fresh enough. This is on every render's path."""

    async def listing(self) -> Listing:
        """List the source's prompts anew."""

    async def get(self, prompt: PromptInfo, arguments: Mapping[str, str]) -> Fetched:
        """Render a listed prompt. The arguments' names have been checked."""

    async def complete(
        self, prompt: PromptInfo, argument: str, prefix: str, arguments: Mapping[str, str]
    ) -> list[str]:
        """Suggested values for an argument, given those already chosen."""

    async def close(self) -> None:
        """Let go of connections."""


class RemoteSource(Source, Protocol):
    """A source that can be slow to answer, or down."""

    @property
    def patience(self) -> float | None:
        """How long to wait for another's call. Limited while that is a try at a failing server."""

    async def listing(self, freshness: Freshness = Freshness.NEW) -> Listing:
        """List anew, unless another caller has meanwhile got a listing that is fresh enough."""

    def list_in_background(self) -> None:
        """Renew the listing while nobody waits."""
