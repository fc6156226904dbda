import itertools
import signal

import pytest
from hypothesis import HealthCheck, settings

from mcp_prompts_bridge import Bridge
from tests.support.offline import stay_offline
from tests.support.recorder import Recorder
from tests.support.servers import CASES, Replay

stay_offline()

# A background job ignores Ctrl-C, and the processes that tests interrupt would inherit that.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def model():
    """The recording model endpoint."""
    with Recorder() as recorder:
        yield recorder


@pytest.fixture
def replay(tmp_path):
    """Makes replay servers: `replay([case(...)])`, by default with the fidelity cases."""
    numbers = itertools.count()
    return lambda cases=CASES, *options: Replay(
        tmp_path / f"replay{next(numbers)}", cases, *options
    )


@pytest.fixture
def open_bridge():
    """`Bridge(...)`, closed when the test ends."""
    bridges = []

    def make(*args, **options):
        bridges.append(Bridge(*args, **options))
        return bridges[-1]

    yield make
    for bridge in bridges:
        bridge.close()
