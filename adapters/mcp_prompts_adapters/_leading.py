"""Find where the opening of a conversation ends, whatever a framework's messages are."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import TypeVar

T = TypeVar("T")


def split_leading(items: Sequence[T], is_leading: Callable[[T], bool]) -> tuple[list[T], list[T]]:
    """The items at the start for which `is_leading` holds, and the rest."""
    leading = list(takewhile(is_leading, items))
    return leading, list(items[len(leading) :])
