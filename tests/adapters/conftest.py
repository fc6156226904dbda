from importlib.util import find_spec

import pytest

from mcp_prompts_bridge import Bridge
from tests.adapters import drivers
from tests.adapters.prompts import SERVED
from tests.support.servers import Replay

# CrewAI has an environment of its own, so each environment collects its own side's files.
collect_ignore = [
    f"test_{name}.py"
    for name in drivers.FRAMEWORKS
    if (name == "crewai") != bool(find_spec("crewai"))
]


@pytest.fixture(params=drivers.FRAMEWORKS)
def framework(request):
    return request.param


@pytest.fixture
def driver(framework, model):
    return drivers.load(framework)(model.url)


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    return Replay(tmp_path_factory.mktemp("replay"), SERVED)


@pytest.fixture(scope="session")
def shared_bridge(shared_server):
    """A bridge over the prompts of prompts.py. Sharing it spares a process for each test."""
    with Bridge(shared_server.entry) as bridge:
        yield bridge


@pytest.fixture
def fetched(shared_server):
    """Gives the arguments of each `prompts/get` that the shared server has had in this test."""
    earlier = len(shared_server.requests())
    return lambda: [get.get("arguments") or {} for get in shared_server.requests()[earlier:]]
