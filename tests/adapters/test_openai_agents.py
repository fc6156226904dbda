"""What is particular to the Agents SDK: its two APIs, handoffs, nested runs and filters."""

import asyncio
import sys
from types import SimpleNamespace

import pytest
from agents import (
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
    RunConfig,
    RunContextWrapper,
    Runner,
    SQLiteSession,
)
from agents.run_config import CallModelData, ModelInputData

from mcp_prompts_adapters.openai_agents import input_filter, instructions, prompt_tools
from mcp_prompts_bridge import UnsupportedContentError
from tests.adapters import prompts
from tests.adapters.checks import all_text, by_name, look_up_then_reply, refused, texts
from tests.adapters.drivers.openai_agents import Driver, lookup
from tests.adapters.prompts import PERSONA_TURNS
from tests.support.judge import expected, judge
from tests.support.recorder import REPLY, ToolCall
from tests.support.servers import CASES

pytestmark = pytest.mark.anyio


@pytest.fixture(
    params=[OpenAIChatCompletionsModel, OpenAIResponsesModel], ids=["chat", "responses"]
)
def driver(request, model):
    driver = Driver(model.url)
    driver.api = request.param
    return driver


on_responses = pytest.mark.parametrize(
    "driver", [OpenAIResponsesModel], ids=["responses"], indirect=True
)


@pytest.fixture
def persona(shared_bridge):
    return shared_bridge.prompt("persona", {"tone": "dry"})


@pytest.fixture
def plain(shared_bridge):
    return shared_bridge.prompt("plain_persona", {"tone": "dry"})


def filtered(prompt, **options):
    return RunConfig(call_model_input_filter=input_filter(prompt, **options))


@on_responses
@by_name([c for c in CASES + prompts.WHOLE if all(kind != "audio" for _, kind, _ in expected(c))])
async def test_a_case_reaches_the_responses_api_whole(driver, shared_bridge, model, case):
    await driver.task(shared_bridge.prompt(case["name"]), case["call"])

    assert judge(case, model.requests[0]) is None


@on_responses
async def test_audio_is_not_dropped_on_the_way_to_the_responses_api(driver, shared_bridge, model):
    await driver.task(shared_bridge.prompt("mp3"), {})

    assert model.requests[0]["input"][1]["content"][0]["input_audio"]["data"] == prompts.SOUND


@on_responses
async def test_a_standing_prompt_leads_a_streamed_session(driver, persona, model, fetched):
    model.respond = look_up_then_reply

    left = await driver.standing(persona, [])(["A", "B"], {})

    assert [texts(request)[:4] for request in model.requests] == [
        [*PERSONA_TURNS, ("user", "A")]
    ] * 4
    assert len(fetched()) == 2
    assert not any(text in left.stored + left.streamed for _, text in PERSONA_TURNS)


async def test_instructions_are_fetched_once_per_run(driver, plain, model, fetched):
    agent = driver.agent(instructions=instructions(plain, inputs=["tone"]), tools=[lookup])
    session, model.respond = SQLiteSession("one"), look_up_then_reply

    await Runner.run(agent, "A", context={"tone": "x"}, session=session)
    run = Runner.run_streamed(agent, "B", context=SimpleNamespace(tone="y"), session=session)
    assert [event async for event in run.stream_events()]

    assert fetched() == [{"tone": "x"}, {"tone": "y"}]
    leads = [texts(request)[0] for request in model.requests]
    assert leads == [("system", f"Speak in a {tone} voice.") for tone in "xxyy"]
    assert "Speak" not in repr(await session.get_items())


@on_responses
def test_run_sync_with_one_wrapper_for_many_runs(driver, plain, persona, model, fetched):
    def tone(ctx):
        return {"tone": ctx.context.pop(0)}

    agent = driver.agent(instructions=instructions(plain, inputs=tone), tools=[lookup])
    config, wrapper = filtered(persona, inputs=tone), RunContextWrapper(list("abcd"))
    model.respond = look_up_then_reply

    for _ in range(2):
        Runner.run_sync(agent, "A", context=wrapper, run_config=config)

    assert fetched() == [{"tone": tone} for tone in "abcd"]
    assert texts(model.requests[3])[0] == ("system", "Speak in a c voice.\n\nSpeak in a d voice.")


@on_responses
async def test_concurrent_runs_keep_their_own_instructions(driver, plain, model):
    agent = driver.agent(instructions=instructions(plain, inputs=["tone"]))
    tones = [f"tone{number}" for number in range(50)]

    await asyncio.gather(*(Runner.run(agent, tone, context={"tone": tone}) for tone in tones))

    wanted = [[("system", f"Speak in a {tone} voice."), ("user", tone)] for tone in tones]
    assert sorted(map(texts, model.requests)) == sorted(wanted)


@on_responses
@pytest.mark.parametrize(("name", "cause"), [("few_shot", "several roles"), ("image", "media")])
async def test_instructions_refuse_what_a_string_cannot_hold(driver, shared_bridge, name, cause):
    agent = driver.agent(instructions=instructions(shared_bridge.prompt(name)))

    with refused(UnsupportedContentError, f"{cause}. Use input_filter"):
        await Runner.run(agent, "A")


@on_responses
async def test_an_sdk_that_hides_its_runs_still_gets_the_prompt(
    driver, plain, persona, model, monkeypatch
):
    ctx = RunContextWrapper(None)
    call = CallModelData(ModelInputData([], None), driver.agent(), None)
    monkeypatch.setitem(sys.modules, "agents.run_internal.agent_tool_configuration", None)

    assert await instructions(plain)(ctx, None) == PERSONA_TURNS[0][1]
    assert len((await input_filter(persona)(call)).input) == 2


@pytest.mark.parametrize(
    ("scope", "led"), [("Front", [True, False]), ("Back", [False, True]), (None, [True, True])]
)
async def test_a_filter_keeps_to_its_agent_across_a_handoff(
    driver, persona, model, fetched, scope, led
):
    front = driver.agent("Front", handoffs=[driver.agent("Back")])
    model.script = [ToolCall("transfer_to_back")]
    config = filtered(persona, agent=front if scope == "Front" else scope)

    result = await Runner.run(front, "A", run_config=config)

    assert result.last_agent.name == "Back"
    for _, text in PERSONA_TURNS:
        assert [all_text(request).count(text) for request in model.requests] == led
    assert len(fetched()) == 1


async def test_a_nested_run_does_not_end_the_outer_one(driver, plain, model, fetched):
    lead = instructions(plain)
    inner = driver.agent("Inner", instructions=lead).as_tool("ask", "Ask a colleague.")
    model.script = [ToolCall("ask", {"input": "B"})]

    await Runner.run(driver.agent(instructions=lead, tools=[inner]), "A")

    assert (len(model.requests), len(fetched())) == (3, 2)


async def test_filters_chain_and_an_earlier_one_cannot_trim_the_prompt(
    driver, shared_bridge, persona, model
):
    def last_only(data):
        return ModelInputData(data.model_data.input[-1:], data.model_data.instructions)

    greeting = input_filter(shared_bridge.prompt("only_system"), after=last_only)
    turns = [{"role": "user", "content": text} for text in "AB"]

    await Runner.run(
        driver.agent(instructions="Be brief."), turns, run_config=filtered(persona, after=greeting)
    )

    system = "Be brief.\n\nGreet whoever comes.\n\nSpeak in a dry voice."
    assert texts(model.requests[0]) == [("system", system), *PERSONA_TURNS[1:], ("user", "B")]


@on_responses
async def test_examples_go_once_to_a_service_that_keeps_the_history(driver, persona, model):
    model.respond = look_up_then_reply

    await Runner.run(
        driver.agent(tools=[lookup]),
        "A",
        run_config=filtered(persona),
        auto_previous_response_id=True,
    )

    first, second = model.requests
    assert texts(first) == [*PERSONA_TURNS, ("user", "A")]
    assert second["previous_response_id"]
    assert texts(second) == PERSONA_TURNS[:1]


async def test_media_in_a_picked_prompt_is_refused_or_described(driver, shared_bridge, model):
    async def pick(**options):
        model.script = [ToolCall("jpeg")]
        tools = prompt_tools(shared_bridge, name="jpeg", **options)
        return (await Runner.run(driver.agent(tools=tools), "Pick one.")).final_output

    with refused(UnsupportedContentError, "image/jpeg"):
        await pick()
    assert await pick(unsupported="describe") == REPLY
    assert "What is this photo?\n\n[Not included: image" in all_text(model.requests[-1])
