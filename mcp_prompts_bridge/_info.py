"""What a listing is asked for, and what it says about a prompt."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from ._errors import BridgeError


@dataclass(frozen=True, slots=True)
class ArgumentInfo:
    """One declared argument. Only prompt files and the store know the last four fields."""

    name: str
    _: KW_ONLY
    description: str | None = None
    required: bool = False
    type: str | None = None
    default: Any = None
    enum: tuple[Any, ...] | None = None
    max_length: int | None = None


@dataclass(frozen=True, slots=True)
class PromptInfo:
    """One prompt of the catalog."""

    server: str
    name: str
    _: KW_ONLY
    title: str | None = None
    description: str | None = None
    tags: tuple[str, ...] = ()
    version: str | None = None
    deprecated: bool = False
    enabled: bool = True
    arguments: tuple[ArgumentInfo, ...] = ()

    def _repr_html_(self) -> str:
        from ._display import info_html

        return info_html(self)


class Filter(NamedTuple):
    """The filters of `Bridge.list_prompts`."""

    server: str | None
    name: str | None
    description: str | None
    tags: Iterable[str]
    include_disabled: bool
    all_versions: bool


class PromptList(list[PromptInfo]):
    """A list of prompts. `unavailable` holds the error of each source that was skipped."""

    def __init__(
        self,
        prompts: Iterable[PromptInfo] = (),
        unavailable: Mapping[str, BridgeError] | None = None,
    ):
        super().__init__(prompts)
        self.unavailable = dict(unavailable or {})

    def _repr_html_(self) -> str:
        from ._display import listing_html

        return listing_html(self)
