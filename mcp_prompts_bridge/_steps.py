"""Write logic once, and run it from sync or async code.

A *step* is a coroutine that waits only through the functions below. `run` drives it on the
calling thread and `arun` in the calling task. So guards and header functions see the caller's
context, and a render that needs no server never leaves the caller's thread.
"""

from collections.abc import Awaitable, Callable, Coroutine, Generator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, cast

from ._errors import BridgeError

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
Step: TypeAlias = Coroutine[Any, Any, T]


class _Wait(Generic[T]):
    """Something to wait for, in both ways."""

    __slots__ = ("block", "suspend")

    def __init__(self, block: Callable[[], T], suspend: Callable[[], Awaitable[T]]):
        self.block = block
        self.suspend = suspend

    def __await__(self) -> Generator["_Wait[T]", T, T]:
        return (yield self)


def run(step: Step[T]) -> T:
    """Drive a step to its end, blocking whenever it waits."""
    try:
        wait = step.send(None)
        while True:
            try:
                outcome = wait.block()
            except BaseException as error:
                wait = step.throw(error)
            else:
                wait = step.send(outcome)
    except StopIteration as end:
        return cast("T", end.value)


async def arun(step: Step[T]) -> T:
    """Drive a step to its end, suspending the current task whenever it waits."""
    try:
        wait = step.send(None)
        while True:
            try:
                outcome = await wait.suspend()
            except BaseException as error:
                wait = step.throw(error)
            else:
                wait = step.send(outcome)
    except StopIteration as end:
        return cast("T", end.value)


def on_io_loop(work: Coroutine[Any, Any, T]) -> Awaitable[T]:
    """Run ordinary asyncio code on the loop that owns the connections."""
    io = _io()
    return _Wait(partial(io.block_on, work), partial(io.wait_for, work))


def apart(step: Step[T]) -> Awaitable[T]:
    """Run a step that others wait for. A caller's event loop may be blocked, by one of them too."""
    return _Wait(partial(run, step), lambda: _io().wait_for(arun(step)))


def blocking(function: Callable[..., T], *args: Any) -> Awaitable[T]:
    """Call a function that may block: directly for a sync caller, else in a worker thread."""

    def in_thread() -> Awaitable[T]:
        import asyncio

        return asyncio.to_thread(function, *args)

    return _Wait(partial(function, *args), in_thread)


def shared(future: "Future[T]", seconds: float | None) -> Awaitable[T]:
    """Wait for a future that others wait for too: giving up does not cancel it."""
    import asyncio

    def suspend() -> Awaitable[T]:
        return asyncio.wait_for(asyncio.shield(asyncio.wrap_future(future)), seconds)

    return _Wait(partial(future.result, seconds), suspend)


async def settled(outcome: T | Awaitable[T]) -> T:
    """The result of a user's callback, which may have been sync or async."""
    if not isinstance(outcome, Awaitable):
        return outcome

    async def wait() -> T:
        return await outcome

    return await _Wait[T](lambda: _io().block_on(wait()), wait)


async def together(steps: Sequence[Step[T]]) -> list[T | BridgeError]:
    """Run steps at the same time, and give the result or the error of each."""

    async def attempt(work: Awaitable[T]) -> T | BridgeError:
        try:
            return await work
        except BridgeError as error:
            return error

    async def gather() -> list[T | BridgeError]:
        import asyncio

        tasks = [asyncio.create_task(attempt(arun(step))) for step in steps]
        try:
            await asyncio.wait(tasks)
        finally:
            # Unlike `gather`, this cancels no task before its start, where a step would warn.
            for task in tasks:
                task.cancel()
        return [task.result() for task in tasks]

    if len(steps) < 2:
        return [await attempt(step) for step in steps]
    return await on_io_loop(gather())


def in_background(step: Step[None]) -> None:
    """Start a step that nobody waits for."""
    _io().spawn(arun(step))


@cache
def _io() -> Any:
    # Imported late: asyncio would double the start of a program that only reads prompt files.
    from . import _io_loop

    return _io_loop
