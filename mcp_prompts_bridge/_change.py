"""What the catalog's history is made of."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

if TYPE_CHECKING:
    from datetime import datetime

Action: TypeAlias = Literal["add", "replace", "remove", "enable", "disable"]


@dataclass(frozen=True, slots=True)
class Change:
    """One entry of the catalog's history."""

    number: int
    at: "datetime"
    actor: str
    action: Action
    server: str
    name: str
    version: str | None = None
    definition: dict[str, Any] | None = field(default=None, repr=False)
    """The prompt that was added, in a form that `Catalog.add` takes again."""
