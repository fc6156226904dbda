"""Keep a person's time out of a server's timeout."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from time import monotonic
from typing import TypeAlias, cast

from .exchange import Json

Ask: TypeAlias = Callable[[Json], Awaitable[Json]]

_LONGEST_ANSWER_SECONDS = 3600


class Deadlines:
    """The deadlines of the requests in flight."""

    def __init__(self) -> None:
        self.running: set[asyncio.Timeout] = set()

    def paused_during(self, ask: Ask) -> Ask:
        """`ask`, off the clock. The older protocol does not say whose question it is."""

        async def paused(params: Json) -> Json:
            waiting, asked_at = set(self.running), monotonic()
            _postpone(waiting, _LONGEST_ANSWER_SECONDS)
            try:
                return await ask(params)
            finally:
                _postpone(waiting & self.running, monotonic() - asked_at - _LONGEST_ANSWER_SECONDS)

        return paused


def _postpone(deadlines: Iterable[asyncio.Timeout], seconds: float) -> None:
    for deadline in deadlines:
        if not deadline.expired():
            deadline.reschedule(cast("float", deadline.when()) + seconds)
