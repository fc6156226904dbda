from contextlib import ExitStack

import pytest

from mcp_prompts_bridge import Bridge
from mcp_prompts_bridge.gateway import create_app
from tests.gateway.harness import running
from tests.support.postgres import postgres_cluster, postgres_url  # noqa: F401
from tests.support.servers import script


@pytest.fixture(autouse=True)
def _no_inherited_settings(monkeypatch):
    monkeypatch.delenv("MCP_PROMPTS_ADMIN_TOKEN", raising=False)
    monkeypatch.delenv("MCP_PROMPTS_STORE", raising=False)


@pytest.fixture
def serve():
    """`serve(bridge, **options)` gives a running gateway. Both end with the test."""
    with ExitStack() as stack:

        def start(bridge, **options):
            stack.enter_context(bridge)
            return stack.enter_context(running(create_app(bridge, **options)))

        yield start


@pytest.fixture(scope="session")
def fidelity():
    """An open gateway over one upstream with the fidelity cases. Its `bridge` is at hand."""
    with Bridge(script("replay_server.py")) as bridge, running(create_app(bridge)) as gateway:
        gateway.bridge = bridge
        yield gateway
