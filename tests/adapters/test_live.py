"""A text prompt through each framework to the real model at OPENAI_BASE_URL, named OPENAI_MODEL."""

import os
import sys

import pytest

from tests.adapters import drivers
from tests.support.servers import ROOT

pytestmark = [pytest.mark.anyio, pytest.mark.live]


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module", autouse=True)
async def one_event_loop(anyio_backend):
    """A client that is collected during a later test closes its connections on their own loop."""
    yield  # noqa: PT022


async def test_a_real_model_answers(framework, open_bridge):
    if unset := {"OPENAI_BASE_URL", "OPENAI_MODEL"} - os.environ.keys():
        pytest.fail(f"set {' and '.join(sorted(unset))}")
    driver = drivers.load(framework)(os.environ["OPENAI_BASE_URL"], os.environ["OPENAI_MODEL"])
    bridge = open_bridge({"command": sys.executable, "args": [str(ROOT / "examples/server.py")]})
    review = bridge.prompt("code_review", as_system="first")

    reply = await driver.task(review, {"code": "def add(a, b):\n    return a - b"})

    print(f"\n{framework}: {reply[:300]!r}")
    assert reply.strip()
