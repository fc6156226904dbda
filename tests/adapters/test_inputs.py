"""Only what the application names leaves a run."""

import pytest

from mcp_prompts_bridge import ArgumentError
from tests.adapters.checks import all_text, refused
from tests.adapters.drivers import having

pytestmark = pytest.mark.anyio

VALUES = {"code": "x = 1", "source": "y = 2", "api_key": "sk-private", "input": "private"}


@pytest.mark.parametrize(
    ("inputs", "code"), [(["code"], "x = 1"), ({"code": "source"}, "y = 2")], ids=["list", "map"]
)
async def test_a_server_gets_only_the_named_values(
    driver, shared_bridge, fetched, model, inputs, code
):
    await driver.from_run(shared_bridge.prompt("nosy"), inputs, dict(VALUES))

    assert fetched() == [{"code": code}]
    assert f"Look at {code}." in all_text(model.requests[0])


async def test_naming_nothing_hands_over_nothing(driver, shared_bridge, fetched):
    await driver.from_run(shared_bridge.prompt("nosy", {"code": "bound"}), [], dict(VALUES))

    assert fetched() == [{"code": "bound"}]


@pytest.mark.parametrize("framework", having("has_run_values", "standing_takes_inputs"))
async def test_a_named_key_that_the_run_lacks_is_an_error(driver, shared_bridge, fetched, model):
    with refused(ArgumentError, "'absent'"):
        await driver.from_run(
            shared_bridge.prompt("nosy"), {"code": "code", "api_key": "absent"}, dict(VALUES)
        )

    assert fetched() == model.requests == []
