"""The one daemon thread whose event loop owns every connection."""

import asyncio
import atexit
import contextvars
import os
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from ._errors import ConfigError

T = TypeVar("T")

THREAD_NAME = "mcp-prompts-bridge"
_EXIT_SECONDS = 5
_LONGEST_FORK_DELAY = 5

_starting = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
_tasks: set[asyncio.Task[Any]] = set()
_forks: dict[int, threading.Event] = {}  # By the thread that forks.

# Coroutine functions that end something which must not outlive the program.
closers: set[Callable[[], Coroutine[Any, Any, None]]] = set()


def block_on(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` on the loop, and block this thread until it ends."""
    loop = _running_loop()
    if asyncio._get_running_loop() is loop:
        work.close()
        raise ConfigError("an async callback must use the bridge's async methods.")
    done = threading.Lock()
    done.acquire()
    started = _start(loop, work, lambda _: done.release())
    try:
        done.acquire()
    except BaseException:
        _cancel(loop, started)
        raise
    return started.pop().result()


async def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` on the loop, and suspend the current task until it ends."""
    loop, caller = _running_loop(), asyncio.get_running_loop()
    if caller is loop:
        return await work
    done: asyncio.Future[None] = caller.create_future()

    def resume() -> None:
        if not done.done():
            done.set_result(None)

    def wake(_: object) -> None:
        try:
            caller.call_soon_threadsafe(resume)
        except RuntimeError:
            return  # The caller's loop has closed.

    started = _start(loop, work, wake)
    try:
        await done
    except BaseException:
        _cancel(loop, started)
        raise
    return started.pop().result()


def spawn(work: Coroutine[Any, Any, Any]) -> None:
    """Start `work` on the loop, from any thread, outside the caller's context."""
    contextvars.Context().run(_start, _running_loop(), work, lambda _: None)


def _start(
    loop: asyncio.AbstractEventLoop,
    work: Coroutine[Any, Any, T],
    on_end: Callable[[object], None],
) -> list[asyncio.Task[T]]:
    """Like `run_coroutine_threadsafe`, less its chain of futures, which costs a third of a call."""
    started: list[asyncio.Task[T]] = []

    def end(task: asyncio.Task[T]) -> None:
        _tasks.discard(task)
        if not task.cancelled():
            task.exception()  # The caller may have left; that is not worth asyncio's warning.
        on_end(task)

    def begin() -> None:
        task = loop.create_task(work)
        started.append(task)
        _tasks.add(task)
        task.add_done_callback(end)

    loop.call_soon_threadsafe(begin)
    return started


def _cancel(loop: asyncio.AbstractEventLoop, started: list[asyncio.Task[T]]) -> None:
    # One turn later the task has begun. Before, the coroutines given to it would warn.
    loop.call_soon_threadsafe(loop.call_soon, lambda: started[0].cancel())


def _running_loop() -> asyncio.AbstractEventLoop:
    global _loop
    if _loop is None:
        with _starting:
            if _loop is None:
                loop = _new_loop()
                vars(loop)["run_in_executor"] = _in_daemon_thread
                threading.Thread(target=loop.run_forever, name=THREAD_NAME, daemon=True).start()
                _loop = loop
                if workers := sys.modules.get("multiprocessing.util"):
                    # A forked worker leaves without running `atexit`.
                    workers.Finalize(None, _close_everything, exitpriority=0)
    return _loop


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.ProactorEventLoop()  # Jupyter's policy gives one that cannot read pipes.
    return asyncio.new_event_loop()


def _in_daemon_thread(_: object, function: Callable[..., T], *args: Any) -> asyncio.Future[T]:
    """Stands in for the loop's executor, which refuses all work once the main thread has ended."""
    outcome: Future[T] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(*args))
            except BaseException as error:
                outcome.set_exception(error)

    threading.Thread(target=work, name=f"{THREAD_NAME}-worker", daemon=True).start()
    return asyncio.wrap_future(outcome)


@atexit.register
def _close_everything() -> None:
    async def close() -> None:
        if closers:
            closing = [asyncio.create_task(closer()) for closer in list(closers)]
            await asyncio.wait(closing, timeout=_EXIT_SECONDS)

    if closers:
        block_on(close())


def _hold_for_fork() -> None:
    """Stop the loop between callbacks. A lock that one held, as in an import, would stay locked."""
    if _loop is not None and asyncio._get_running_loop() is not _loop:
        held = threading.Event()
        forked = _forks[threading.get_ident()] = threading.Event()

        def hold() -> None:
            held.set()
            forked.wait()

        _loop.call_soon_threadsafe(hold)
        held.wait(_LONGEST_FORK_DELAY)


def _resume_after_fork() -> None:
    if forked := _forks.pop(threading.get_ident(), None):
        forked.set()


def _forget_parent() -> None:
    """After a fork, leave the parent's connections untouched and start afresh."""
    global _loop, _starting
    if _loop is not None:
        import ctypes

        # Never finalised here: that would close the parent's sockets and end its servers.
        inherited = (_loop, asyncio.all_tasks(_loop), set(closers))
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))
    _loop, _starting = None, threading.Lock()
    _forks.clear()
    _tasks.clear()
    closers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_hold_for_fork, after_in_parent=_resume_after_fork, after_in_child=_forget_parent
    )
