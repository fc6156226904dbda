"""A standing prompt leads every model call, is fetched once per run, and is never kept."""

import asyncio
import json
import re

import pytest

from tests.adapters import prompts
from tests.adapters.checks import all_text, look_up_then_reply, texts
from tests.adapters.drivers import having
from tests.support.judge import expected, judge
from tests.support.recorder import REPLY

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("framework", having("has_standing"))]


@pytest.fixture
def persona(driver):
    return prompts.PLAIN_PERSONA if driver.standing_is_one_string else prompts.PERSONA


def edition(case, number):
    return json.loads(json.dumps(case).replace("voice.", f"voice, edition {number}."))


async def test_three_turns_with_tool_calls(driver, persona, replay, open_bridge, model):
    editions = [edition(persona, number) for number in range(4)]
    server, later = replay(editions[:1]), iter(editions[1:])
    talk = driver.standing(open_bridge(server.entry).prompt(persona["name"]), ["tone"])
    questions = ["First question?", "Second question?", "Third question?"]
    model.respond = look_up_then_reply

    left = await talk(questions, {"tone": "dry"}, lambda: server.serve([next(later)]))

    assert [get["arguments"] for get in server.requests()] == [{"tone": "dry"}] * 3
    assert len(model.requests) == 6
    for number, request in enumerate(model.requests):
        turn = number // 2
        standing = [(role, text) for role, _, text in expected(editions[turn])]
        assert judge(editions[turn], request) is None
        assert texts(request)[: len(standing)] == standing
        assert all_text(request).count("Speak in") == 1
        assert re.findall(r"\w+ question\?", all_text(request)) == questions[: turn + 1]
    assert all(question in left.stored for question in questions)
    assert REPLY in left.streamed
    for text in ("Speak in", "made-up"):
        assert text not in left.stored
        assert text not in left.streamed


async def test_concurrent_runs_never_see_each_others_prompt(
    driver, persona, shared_bridge, fetched, model
):
    talk = driver.standing(shared_bridge.prompt(persona["name"]), ["tone"])
    model.respond = look_up_then_reply
    tones = [f"tone{number}" for number in range(50)]

    await asyncio.gather(*(talk([f"Ask as {tone}?"], {"tone": tone}) for tone in tones))

    assert sorted(arguments["tone"] for arguments in fetched()) == sorted(tones)
    seen = sorted(re.findall(r"tone\d+", all_text(request)) for request in model.requests)
    assert seen == sorted([tone, tone] for tone in tones * 2)


async def test_a_standing_prompt_gets_only_the_named_values(driver, shared_bridge, fetched):
    talk = driver.standing(shared_bridge.prompt("nosy"), ["code"])

    await talk(["A question?"], {"code": "x = 1", "api_key": "sk-private"})

    assert fetched() == [{"code": "x = 1"}]


async def test_an_empty_standing_prompt_adds_nothing(driver, shared_bridge, model):
    await driver.standing(shared_bridge.prompt("empty"), [])(["A question?"], {})

    assert [part for part in texts(model.requests[0]) if part[1]] == [("user", "A question?")]
