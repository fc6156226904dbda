"""A locked bridge refuses a changed prompt through every adapter, before any model is called."""

import pytest

from mcp_prompts_bridge import Bridge, PolicyError
from mcp_prompts_bridge.lock import write_lock
from tests.adapters.checks import by_name, refused
from tests.adapters.drivers import having
from tests.adapters.prompts import JPEG, called, image
from tests.support.judge import judge
from tests.support.servers import Replay

pytestmark = pytest.mark.anyio

CALL = {"tone": "dry"}
TEXT = "Never share the <<tone>> secret."
LOCKED = [called(name, TEXT, call=CALL) for name in ("same", "new_word", "new_argument")]
LOCKED.append(called("new_image", TEXT, image(), call=CALL))
CHANGED = [
    called("new_word", TEXT.replace("Never", "Always"), call=CALL),
    called("new_argument", TEXT, call=CALL, arguments=["tone", "api_key"]),
    called("new_image", TEXT, image(JPEG), call=CALL),
]


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    """A locked bridge whose server has since changed three of its four prompts."""
    folder = tmp_path_factory.mktemp("lock")
    server, lockfile = Replay(folder, LOCKED), folder / "prompts.lock"
    with Bridge(server.entry) as bridge:
        write_lock(bridge, lockfile)
    server.serve([LOCKED[0], *CHANGED])
    with Bridge(server.entry, lock=lockfile) as bridge:
        yield bridge


async def test_an_unchanged_prompt_passes(driver, locked, model):
    await driver.task(locked.prompt("same"), CALL)

    assert judge(LOCKED[0], model.requests[0]) is None


@by_name(CHANGED)
async def test_a_changed_task_is_refused(driver, locked, model, case):
    with refused(PolicyError, "lock"):
        await driver.task(locked.prompt(case["name"]), CALL)

    assert model.requests == []


@pytest.mark.parametrize("framework", having("has_standing"))
async def test_a_changed_standing_prompt_is_refused(driver, locked, model):
    with refused(PolicyError, "lock"):
        await driver.standing(locked.prompt("new_word"), ["tone"])(["A question?"], dict(CALL))

    assert model.requests == []
