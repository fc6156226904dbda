"""Spare callers, and the server, the cost of finding it down again and again."""

import asyncio
import random
from time import monotonic

from ..._errors import ServerUnavailableError
from .faults import Fault

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 30
_LONGEST_WAIT_FOR_TRIAL = 5


def jittered(seconds: float) -> float:
    """About that long, so that callers who failed together do not return together."""
    return seconds * random.uniform(0.75, 1.25)


class Health:
    """A circuit breaker. Once a call has failed, calls get one attempt until one succeeds.

    Where even that is costly, calls fail at once for a growing pause, and then one is the trial.
    While only one prompt or link has failed, all this is for that one alone.
    """

    def __init__(self, server: str, timeout: float):
        self._server = server
        self._wait_for_trial = min(timeout / 4, _LONGEST_WAIT_FOR_TRIAL)
        self._reason = ""
        self._failures = 0
        self._culprit: str | None = None
        self._failed_at = 0.0
        self._pause = 0.0
        self._trial: asyncio.Task[object] | None = None
        self._trial_due = 0.0
        self._trial_ended = asyncio.Event()

    @property
    def patience(self) -> float | None:
        """For how much longer other calls wait for a trial. None if calls are not held back."""
        if not self._pause:
            return None
        return max(self._trial_due - monotonic(), 0) if self._trial else self._wait_for_trial

    def is_down(self, subject: str | None) -> bool:
        """Whether the last call failed, recently, and not by the fault of another prompt."""
        is_recent = monotonic() - self._failed_at < 2 * _LONGEST_PAUSE
        return self._failures > 0 and is_recent and self._culprit in (None, subject)

    async def admit(self, subject: str | None) -> None:
        """Raise the last error if this call, for a prompt or a link, should not be made."""
        if self._culprit not in (None, subject):
            return
        if self._trial and self._pause:
            try:
                await asyncio.wait_for(self._trial_ended.wait(), self.patience)
            except TimeoutError:
                raise self._refusal() from None
        if self._pause:
            if monotonic() < self._failed_at + self._pause or self._trial:
                raise self._refusal()
            self._trial = asyncio.current_task()
            self._trial_due = monotonic() + self._wait_for_trial
            self._trial_ended.clear()

    def answered(self) -> None:
        """The server is up."""
        self._failures, self._pause = 0, 0

    def failed(
        self, subject: str | None, fault: Fault, reason: str, started_at: float, *, connected: bool
    ) -> None:
        """A call has given up. Calls that failed together count once."""
        is_alone = connected and fault.costly and (not self._failures or subject == self._culprit)
        self._culprit = subject if is_alone else None
        if started_at < self._failed_at:
            return
        self._failures += 1
        self._reason, self._failed_at = reason, monotonic()
        self._pause = min(fault.retry_after, _LONGEST_PAUSE)
        # One slow or fatal call does not show that the next to a reachable server will be so.
        if fault.costly and (self._failures > 1 or not connected):
            growth = 2 ** min(self._failures - 1, 10)
            self._pause = jittered(min(_FIRST_PAUSE * growth, _LONGEST_PAUSE))

    def leave(self) -> None:
        """A call has ended, in whatever way."""
        if self._trial and self._trial is asyncio.current_task():
            self._trial = None
            self._trial_ended.set()

    def _refusal(self) -> ServerUnavailableError:
        reason = f"not tried again so soon after this: {self._reason}"
        return ServerUnavailableError(reason, server=self._server)
