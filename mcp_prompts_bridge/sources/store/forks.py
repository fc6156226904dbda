"""Keep a fork from happening while a SQLite file is open.

SQLite keeps a record of its process's locks in memory. A child that inherits it finds the file
locked for ever, by a thread that it does not have.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_forking = threading.Lock()
_in_use: set[threading.Lock] = set()


@contextmanager
def forks_held_off() -> Iterator[None]:
    """A block that a fork waits for. Any number of threads can be in one."""
    with (own := threading.Lock()):
        with _forking:
            _in_use.add(own)
        try:
            yield
        finally:
            _in_use.discard(own)


def _before_fork() -> None:
    _forking.acquire()
    for other in _in_use.copy():
        other.acquire()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_forking.release, after_in_child=_forking.release
    )
