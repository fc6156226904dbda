"""What is particular to Pydantic AI."""

from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_prompts_bridge import RenderedPrompt
from tests.adapters import prompts
from tests.adapters.checks import all_text, look_up_then_reply, texts
from tests.adapters.prompts import PERSONA_TURNS
from tests.support.judge import arrived, expected, judge
from tests.support.recorder import REPLY, ToolCall
from tests.support.servers import CASES, case

pytestmark = pytest.mark.anyio

[SHOTS] = [case for case in CASES if case["name"] == "image_few_shot"]


@pytest.fixture
def framework():
    return "pydantic_ai"


@pytest.fixture
def ai(driver):
    """The framework's names, imported late because not every environment has it."""
    from pydantic_ai import Agent
    from pydantic_ai.capabilities import ProcessHistory
    from pydantic_ai.models.openai import OpenAIResponsesModel

    from mcp_prompts_adapters import pydantic_ai as adapter
    from tests.adapters.drivers.pydantic_ai import lookup

    return SimpleNamespace(
        Agent=Agent,
        ProcessHistory=ProcessHistory,
        Responses=OpenAIResponsesModel,
        adapter=adapter,
        lookup=lookup,
    )


@pytest.fixture
def persona(shared_bridge):
    return shared_bridge.prompt("persona", {"tone": "dry"})


@pytest.fixture
def agent_with(ai, driver):
    def make(*prompts, model=None, also=(), **options):
        capabilities = [*map(ai.adapter.PromptCapability, prompts), *also]
        model = model or driver.model()
        return ai.Agent(model, tools=[ai.lookup], capabilities=capabilities, **options)

    return make


def test_run_sync_fetches_once_and_stores_nothing(agent_with, persona, fetched, model):
    model.respond = look_up_then_reply

    result = agent_with(persona).run_sync("Go on.")

    assert len(fetched()) == 1
    assert [texts(request)[:4] for request in model.requests] == [
        [*PERSONA_TURNS, ("user", "Go on.")]
    ] * 2
    assert b"Speak in" not in result.all_messages_json()
    assert b"made-up" not in result.all_messages_json()
    assert result.new_messages() == result.all_messages()


async def test_run_stream_gives_only_the_reply(agent_with, persona, model):
    async with agent_with(persona).run_stream("Go on.") as run:
        assert [text async for text in run.stream_text(delta=True)] == [REPLY]

    assert texts(model.requests[0]) == [*PERSONA_TURNS, ("user", "Go on.")]
    assert b"Speak in" not in run.all_messages_json()


async def test_several_prompts_keep_their_order_after_the_agents_own_text(
    agent_with, persona, shared_bridge, model
):
    plain = shared_bridge.prompt("plain")
    agent = agent_with(persona, plain, system_prompt="Be kind.", instructions="Be brief.")

    first = await agent.run("First?")
    await agent.run("Second?", message_history=first.all_messages())

    lead = [("system", "Be kind."), ("system", "Be brief."), *PERSONA_TURNS]
    lead += [("user", "Name three prime numbers."), ("user", "First?")]
    assert list(map(texts, model.requests)) == [
        lead,
        [*lead, ("assistant", REPLY), ("user", "Second?")],
    ]


async def test_trimming_the_history_spares_the_prompt(ai, agent_with, persona, model):
    agent = agent_with(persona, also=[ai.ProcessHistory(lambda messages: messages[-1:])])

    first = await agent.run("First?")
    await agent.run("Second?", message_history=first.all_messages())

    assert texts(model.requests[1]) == [*PERSONA_TURNS, ("user", "Second?")]


async def test_a_service_that_keeps_the_history_is_sent_the_examples_once(
    ai, driver, agent_with, persona, model
):
    settings = {"openai_previous_response_id": "auto"}
    agent = agent_with(persona, model=driver.model(ai.Responses), model_settings=settings)
    model.respond = look_up_then_reply

    first = await agent.run("First?")
    await agent.run("Second?", message_history=first.all_messages())

    assert all("previous_response_id" in request for request in model.requests[1:])
    sent = list(map(all_text, model.requests))
    assert [text.count("Speak in") for text in sent] == [1, 1, 1, 1]
    assert [text.count("A made-up answer.") for text in sent] == [1, 0, 0, 0]


async def test_a_delegate_and_its_caller_keep_their_prompts_apart(
    ai, driver, agent_with, persona, model
):
    caller, delegate = agent_with(persona), ai.Agent(driver.model())

    @caller.tool
    async def delegate_to(ctx) -> str:
        return (await delegate.run("Help me.", message_history=ctx.messages[:-1])).output

    model.script = [ToolCall("delegate_to")]
    await caller.run("Go on.")

    assert ["made-up" in all_text(request) for request in model.requests] == [True, False, True]


@pytest.mark.parametrize("inputs", [["tone"], lambda ctx: {"tone": ctx.deps.tone}])
async def test_arguments_come_from_an_objects_attributes_or_a_function(
    ai, driver, shared_bridge, fetched, inputs
):
    @dataclass
    class Deps:
        tone: str

    capability = ai.adapter.PromptCapability(shared_bridge.prompt("persona"), inputs=inputs)

    await ai.Agent(driver.model()).run("Go on.", deps=Deps("merry"), capabilities=[capability])

    assert fetched() == [{"tone": "merry"}]


async def test_a_standing_prompt_keeps_its_images(agent_with, shared_bridge, model):
    await agent_with(shared_bridge.prompt(SHOTS["name"])).run("Go on.")

    assert judge(SHOTS, model.requests[0]) is None


@pytest.mark.parametrize("question", [None, "And then?"])
async def test_a_prompt_that_ends_with_the_assistant_still_calls_the_model(
    ai, driver, shared_bridge, model, question
):
    [case] = [case for case in prompts.WHOLE if case["name"] == "ends_with_assistant"]
    messages = ai.adapter.to_messages(await shared_bridge.aget_prompt(case["name"]))

    result = await ai.Agent(driver.model()).run(question, message_history=messages)

    assert result.output == REPLY
    wanted = [(role, text) for role, _, text in expected(case)]
    assert texts(model.requests[0]) == wanted + ([("user", question)] if question else [])


async def test_a_picked_prompt_keeps_its_images(ai, driver, shared_bridge, model):
    tools = ai.adapter.prompt_tools(shared_bridge, name=SHOTS["name"])
    model.script = [ToolCall(SHOTS["name"])]

    await ai.Agent(driver.model(), tools=tools).run("Pick one.")

    images = [part for part in expected(SHOTS) if part[1] == "image"]
    assert [part for part in arrived(model.requests[1]) if part[1] == "image"] == images
    assert "assistant:\ngreen" in all_text(model.requests[1])


async def test_a_call_that_is_no_object_can_be_corrected(ai, driver, shared_bridge, model, fetched):
    tools = ai.adapter.prompt_tools(shared_bridge, name="tool_sum")
    model.script = [ToolCall("tool_sum", '["it"]'), ToolCall("tool_sum", {"text": "it"})]

    await ai.Agent(driver.model(), tools=tools).run("Pick one.")

    assert fetched() == [{"text": "it"}]


@given(st.lists(st.tuples(st.sampled_from(["system", "user", "assistant"]), st.text(min_size=1))))
def test_any_turns_keep_their_roles_and_end_with_a_request(ai, turns):
    roles = {"system-prompt": "system", "user-prompt": "user", "text": "assistant"}

    messages = ai.adapter.to_messages(RenderedPrompt.from_mcp(case("any", *turns)))

    assert [(roles[p.part_kind], p.content) for m in messages for p in m.parts] == turns
    assert all(message.kind == "request" for message in messages[-1:])
