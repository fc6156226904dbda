"""Let callers on any thread or loop share one piece of work."""

from collections.abc import Callable, Hashable
from copy import copy
from typing import TYPE_CHECKING, Generic, TypeVar

from ._errors import BridgeError
from ._steps import Step, apart, shared

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")


class Flights(Generic[T]):
    """At most one run of a step per key; whoever comes meanwhile gets its outcome."""

    def __init__(self, may_share: Callable[[T], bool] = lambda _: True):
        self._may_share = may_share
        self._flying: dict[Hashable, Future[T | BridgeError | None]] = {}

    async def join(
        self,
        key: Hashable,
        work: Callable[[], Step[T]],
        *,
        landed: Callable[[], T | None] = lambda: None,
        patience: float | None = None,
    ) -> T:
        """The outcome of the flight for `key`, which this caller makes if there is none.

        `landed` gives the outcome of a flight that has ended since the caller last looked.
        After `patience` seconds of waiting for another's flight, the caller works alone.
        """
        outcome, is_mine = await apart(self._fly(key, work, landed, patience))
        if outcome is not None and (is_mine or self._may_share(outcome)):
            return outcome
        return await work()

    async def _fly(
        self,
        key: Hashable,
        work: Callable[[], Step[T]],
        landed: Callable[[], T | None],
        patience: float | None,
    ) -> tuple[T | None, bool]:
        from concurrent.futures import Future

        mine: Future[T | BridgeError | None] = Future()
        while (flight := self._flying.setdefault(key, mine)) is not mine:
            try:
                outcome = await shared(flight, patience)
            except TimeoutError:
                return None, False
            if isinstance(outcome, BridgeError):
                raise copy(outcome)
            if outcome is not None:  # None: its maker was cancelled, or did not need to fly.
                return outcome, False
        outcome = None
        try:
            if (result := landed()) is None:
                outcome = result = await work()
        except BridgeError as error:
            outcome = copy(error)
            raise
        finally:
            del self._flying[key]
            mine.set_result(outcome)
        return result, True
