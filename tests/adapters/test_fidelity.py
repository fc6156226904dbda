"""A prompt, run as a task, reaches the model whole or is refused. Nothing is lost silently."""

import asyncio

import pytest

from mcp_prompts_bridge import BridgeError, UnsupportedContentError
from tests.adapters import prompts
from tests.adapters.checks import all_text, by_name, cause, refused, texts
from tests.adapters.drivers import having
from tests.support.judge import expected, judge
from tests.support.recorder import REPLY
from tests.support.servers import CASES

pytestmark = pytest.mark.anyio


async def check_whole(driver, bridge, model, case):
    prompt = bridge.prompt(case["name"])
    if lacking := driver.cannot_carry & {kind for _, kind, _ in expected(case)}:
        with refused(UnsupportedContentError, min(lacking)):
            await driver.task(prompt, case["call"])
        assert model.requests == []
        return
    assert await driver.task(prompt, case["call"]) == REPLY
    [request] = model.requests
    assert judge(case, request) is None


@pytest.mark.sdk
@by_name(CASES)
async def test_a_fidelity_case_reaches_the_model_whole(driver, shared_bridge, model, case):
    await check_whole(driver, shared_bridge, model, case)


@by_name([*prompts.WHOLE, prompts.LATE_SYSTEM])
async def test_a_further_kind_reaches_the_model_whole(driver, shared_bridge, model, case):
    await check_whole(driver, shared_bridge, model, case)


@pytest.mark.parametrize("framework", having("has_sync"))
async def test_a_sync_run_carries_as_much(driver, shared_bridge, model):
    case = next(case for case in CASES if case["name"] == "image_few_shot")
    prompt = shared_bridge.prompt(case["name"])
    assert await asyncio.to_thread(driver.task_sync, prompt, case["call"]) == REPLY
    [request] = model.requests
    assert judge(case, request) is None


@by_name(prompts.AWKWARD)
async def test_awkward_media_is_refused_or_described(driver, shared_bridge, model, case):
    prompt = shared_bridge.prompt(case["name"])
    [(role, kind)] = [(role, kind) for role, kind, _ in expected(case) if kind != "text"]

    with refused(UnsupportedContentError, 'unsupported="describe"'):
        await driver.task(prompt, {})
    assert model.requests == []

    await driver.task(prompt, {}, unsupported="describe")
    described = [
        m if m["content"]["type"] == "text" else {"role": role, "content": f"included: {kind}"}
        for m in case["messages"]
    ]
    assert judge({**case, "messages": described}, model.requests[0]) is None


async def test_an_empty_prompt_invents_nothing_or_is_refused(driver, shared_bridge, model):
    try:
        await driver.task(shared_bridge.prompt("empty"), {})
    except Exception as error:
        if not cause(error, BridgeError):
            raise
    for request in model.requests:
        assert [text for role, text in texts(request) if role != "system"] == []


async def test_a_system_message_leads_the_conversation_that_it_joins(driver, shared_bridge, model):
    await driver.second_turn("What is a linter?", shared_bridge.prompt("review"), {"code": "x = 1"})

    request = model.requests[-1]
    assert judge(prompts.REVIEW, request) is None
    roles = [role for role, _ in texts(request)]
    assert "system" not in roles[roles.index("user") :]
    text = all_text(request)
    order = ["You review code for a bank.", "What is a linter?", REPLY, "Review this: x = 1"]
    assert sorted(order, key=text.index) == order
