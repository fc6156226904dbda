"""Let callers on any thread or loop share one piece of work."""

from collections.abc import Callable, Hashable
from copy import copy
from typing import TYPE_CHECKING, Generic, TypeVar

from ._errors import BridgeError
from ._steps import Step, shared

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")


class Flights(Generic[T]):
    """At most one run of a step per key; whoever comes meanwhile gets its outcome."""

    def __init__(self, may_share: Callable[[T], bool] = lambda _: True):
        self._may_share = may_share
        self._flying: dict[Hashable, Future[T | BridgeError | None]] = {}

    async def join(self, key: Hashable, work: Callable[[], Step[T]]) -> T:
        """The outcome of the flight for `key`, which this caller makes if there is none."""
        from concurrent.futures import Future

        mine: Future[T | BridgeError | None] = Future()
        while (flight := self._flying.setdefault(key, mine)) is not mine:
            outcome = await shared(flight)
            if isinstance(outcome, BridgeError):
                raise copy(outcome)
            if outcome is not None:  # None: whoever made the flight was cancelled.
                return outcome if self._may_share(outcome) else await work()
        outcome = None
        try:
            outcome = result = await work()
        except BridgeError as error:
            outcome = copy(error)
            raise
        finally:
            del self._flying[key]
            mine.set_result(outcome)
        return result
