from contextlib import ExitStack

import psutil
import pytest

from tests.support.servers import over_http, script


class Faulty:
    """The faulty server, and what has happened to it."""

    def __init__(self, fault, state):
        self._state = state
        self.entry = script("faulty_server.py", fault, "--state", state)

    def count(self, event):
        return sum(line.startswith(event) for line in self._events())

    def running(self):
        """The processes that it has started as, and that still run."""
        pids = [int(line.split()[1]) for line in self._events() if line.startswith("start ")]
        return [pid for pid in pids if is_running(pid)]

    def _events(self):
        return self._state.read_text().splitlines() if self._state.exists() else []


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def faulty(tmp_path):
    """`faulty(fault, transport)`; its `source` is what a Bridge takes."""
    with ExitStack() as stack:

        def make(fault, transport="stdio"):
            server = Faulty(fault, tmp_path / f"{fault}.state")
            is_http = transport == "http"
            server.source = (
                stack.enter_context(over_http(server.entry)) if is_http else server.entry
            )
            return server

        yield make


@pytest.fixture(scope="session")
def puppet_url():
    with over_http(script("puppet_server.py")) as url:
        yield url


@pytest.fixture(scope="module", params=["stdio", "http"])
def puppet(request, puppet_url):
    """The puppet server, as a source."""
    return puppet_url if request.param == "http" else script("puppet_server.py")
