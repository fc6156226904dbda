"""What is particular to AutoGen: teams, saved state and model contexts."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_prompts_bridge import Image, Message, RenderedPrompt, Text, UnsupportedContentError
from tests.adapters.checks import all_text, by_name, look_up_then_reply, texts
from tests.adapters.prompts import BY_NAME, PERSONA_TURNS
from tests.support.judge import arrived, expected, judge
from tests.support.recorder import REPLY, ToolCall
from tests.support.servers import CASES

pytestmark = pytest.mark.anyio

SHAPES = [BY_NAME[name] for name in ("few_shot", "image_few_shot", "ends_with_assistant", "review")]


@pytest.fixture
def framework():
    return "autogen"


@pytest.fixture(scope="module")
def ag():
    """AutoGen's names and the adapter's, imported late as not every environment has them."""
    from autogen_agentchat import conditions, teams
    from autogen_core import memory, model_context

    from mcp_prompts_adapters import autogen

    modules = (conditions, teams, memory, model_context, autogen)
    return SimpleNamespace(**{name: getattr(m, name) for m in modules for name in m.__all__})


@pytest.fixture
def task(ag, shared_bridge):
    def task(name, **options):
        return ag.to_task(shared_bridge.get_prompt(name, BY_NAME[name]["call"]), **options)

    return task


@pytest.fixture
def persona(shared_bridge):
    return shared_bridge.prompt("persona", {"tone": "dry"})


async def saved(agent_or_team):
    return json.loads(json.dumps(await agent_or_team.save_state()))


@by_name(SHAPES)
async def test_each_member_of_a_team_gets_the_task_exactly(ag, driver, model, task, case):
    members = [driver.agent("first"), driver.agent("second")]
    team = ag.RoundRobinGroupChat(members, termination_condition=ag.MaxMessageTermination(3))

    await team.run(task=task(case["name"]))

    whole = list(expected(case))
    first, second = (list(arrived(request)) for request in model.requests)
    assert first == whole
    assert second == [*whole, ("user", "text", REPLY)]


async def test_termination_conditions_do_not_see_the_examples(ag, driver, model):
    stop = ag.TextMentionTermination("le chat") | ag.HandoffTermination("user")
    team = ag.RoundRobinGroupChat([driver.agent()], termination_condition=stop, max_turns=1)

    await team.run(task=ag.to_task(RenderedPrompt.from_mcp(BY_NAME["tool_shots"])))

    assert len(model.requests) == 1


@by_name([CASES[0], *SHAPES[:2]])
async def test_a_swarm_starts_at_the_target_and_hands_the_task_on(ag, driver, model, task, case):
    members = [driver.agent("first"), driver.agent("second", handoffs=["first"])]
    model.script = [ToolCall("transfer_to_first")]

    result = await ag.Swarm(members, max_turns=2).run(task=task(case["name"], target="second"))

    assert [result.messages[1].source, result.messages[-1].source] == ["second", "first"]
    assert [judge(case, request) for request in model.requests] == [None, None]


async def test_a_swarm_without_a_target_says_what_to_pass(ag, driver, task):
    with pytest.raises(ValueError, match="pass target= to to_task"):
        await ag.Swarm([driver.agent()], max_turns=1).run(task=task("few_shot"))


async def test_a_selector_team_keeps_the_roles(ag, driver, model, task):
    members = [driver.agent("first"), driver.agent("second")]
    model.script = ["second"]

    await ag.SelectorGroupChat(members, driver.client, max_turns=1).run(task=task("few_shot"))

    assert list(arrived(model.requests[1])) == list(expected(BY_NAME["few_shot"]))


async def test_magentic_one_plans_from_the_whole_prompt(ag, driver, model, task):
    answers = {"is_request_satisfied": True, "is_progress_being_made": True, "is_in_loop": False}
    answers |= {"instruction_or_question": "", "next_speaker": "agent"}
    ledger = {question: {"reason": "", "answer": answer} for question, answer in answers.items()}
    model.script = ["The facts.", "The plan.", json.dumps(ledger)]

    await ag.MagenticOneGroupChat([driver.agent()], driver.client).run(task=task("review"))

    planned_from = all_text(model.requests[0])
    assert "system: You review code for a bank.\n\nuser: Review this: x = 1" in planned_from


@by_name(SHAPES)
async def test_a_member_that_has_not_spoken_has_the_task_after_a_reload(
    ag, driver, model, task, case
):
    def team():
        return ag.RoundRobinGroupChat([driver.agent("first"), driver.agent("second")], max_turns=1)

    before, after = team(), team()
    await before.run(task=task(case["name"]))
    await after.load_state(await saved(before))

    result = await after.run()

    def shape(parts):
        return [(role, payload if kind == "text" else kind) for role, kind, payload in parts]

    whole = shape(expected(case))
    assert result.messages[-1].source == "second"
    assert shape(arrived(model.requests[1]))[: len(whole)] == whole


@pytest.mark.parametrize("in_team", [False, True], ids=["alone", "in_team"])
@pytest.mark.parametrize(("name", "kind"), [("jpeg", "jpeg"), ("transparent_png", "png")])
async def test_image_bytes_survive_a_reload(ag, driver, model, task, name, kind, in_team):
    def runner():
        agent = driver.agent(model_context=ag.TaskContext(ag.BufferedChatCompletionContext(9)))
        return ag.RoundRobinGroupChat([agent], max_turns=1) if in_team else agent

    before, after = runner(), runner()
    await before.run(task=task(name))
    await after.load_state(await saved(before))

    await after.run(task="And its colour?")

    assert judge(BY_NAME[name], model.requests[1]) is None
    assert f"data:image/{kind};base64," in json.dumps(model.requests[1])


def test_an_image_has_pixels_for_counting_tokens(ag, shared_bridge):
    from autogen_ext.models.openai._openai_client import calculate_vision_tokens

    [image] = ag.to_messages(shared_bridge.get_prompt("jpeg"))[-1].content

    assert image.image.size == (2, 2)
    assert calculate_vision_tokens(image) > 0


def test_an_image_that_autogen_would_call_a_jpeg_is_refused(ag):
    svg = Image.from_bytes(b"<svg/>", "image/svg+xml")

    with pytest.raises(UnsupportedContentError, match="image/svg"):
        ag.to_messages(RenderedPrompt("server", "logo", (Message("user", (svg,)),)))


@given(st.lists(st.tuples(st.sampled_from(["system", "user", "assistant"]), st.text()), min_size=1))
def test_a_task_holds_any_turns_both_live_and_saved(ag, turns):
    from autogen_agentchat.messages import MessageFactory

    messages = tuple(Message(role, (Text(text),)) for role, text in turns)
    task = ag.to_task(RenderedPrompt("server", "any", messages))

    def held(message):
        added = [*getattr(message, "context", ()), message.to_model_message()]
        return [(m.type.removesuffix("Message").lower(), m.content) for m in added]

    closing = [] if turns[-1][0] == "user" else [("user", "Continue.")]
    assert held(task) == turns
    assert held(MessageFactory().create(task.dump())) == turns + closing
    assert held(task.load(task.dump())) == turns + closing


async def test_a_system_text_comes_once_for_a_model_that_takes_only_one(
    ag, driver, model, task, persona
):
    strict = type(driver)(model.url, multiple_system_messages=False)
    agent = strict.agent(model_context=ag.PromptContext(persona))

    for turn in ("Hello.", task("review"), task("review")):
        await agent.run(task=turn)

    review = [("user", "Review this: x = 1")]
    assert texts(model.requests[-1]) == [
        ("system", "Speak in a dry voice.\nYou review code for a bank."),
        *PERSONA_TURNS[1:],
        *[("user", "Hello."), ("assistant", REPLY), *review, ("assistant", REPLY), *review],
    ]


async def test_a_standing_prompt_outlasts_buffering(ag, driver, model, persona, fetched):
    context = ag.PromptContext(persona, ag.BufferedChatCompletionContext(1))
    agent = driver.agent(model_context=context)

    for question in ("One?", "Two?", "Three?"):
        await agent.run(task=question)

    assert texts(model.requests[-1]) == [*PERSONA_TURNS, ("user", "Three?")]
    assert len(fetched()) == 3


async def test_a_reset_and_a_reload_each_start_a_run(ag, driver, model, persona, fetched):
    team = ag.RoundRobinGroupChat(
        [driver.agent(model_context=ag.PromptContext(persona))], max_turns=1
    )
    await team.run(task="One?")
    state = await saved(team)

    await team.reset()
    await team.run()
    await team.load_state(state)
    await team.run()

    assert texts(model.requests[1]) == PERSONA_TURNS
    assert texts(model.requests[2]) == [*PERSONA_TURNS, ("user", "One?"), ("assistant", REPLY)]
    assert len(fetched()) == 3
    assert "Speak in" not in json.dumps(state)


async def test_a_task_of_system_text_alone_starts_a_run(ag, driver, task, persona, fetched):
    agent = driver.agent(model_context=ag.PromptContext(persona))

    for turn in ("One?", task("only_system")):
        await agent.run(task=turn)

    assert fetched().count({"tone": "dry"}) == 2


async def test_memory_and_tool_calls_cause_no_second_fetch(ag, driver, model, persona, fetched):
    from tests.adapters.drivers.autogen import lookup

    memory = ag.ListMemory()
    await memory.add(ag.MemoryContent(content="Likes tea.", mime_type="text/plain"))
    context = ag.PromptContext(persona)
    agent = driver.agent(
        model_context=context, memory=[memory], tools=[lookup], reflect_on_tool_use=True
    )
    model.respond = look_up_then_reply

    await agent.run(task="A drink?")

    assert [all_text(request).count("Likes tea.") for request in model.requests] == [1, 1]
    assert len(fetched()) == 1


async def test_a_standing_prompt_stays_with_its_agent_across_a_handoff(ag, driver, model, persona):
    first = driver.agent("first", model_context=ag.PromptContext(persona), handoffs=["second"])
    model.script = [ToolCall("transfer_to_second")]

    await ag.Swarm([first, driver.agent("second")], max_turns=2).run(task="Help?")

    assert [all_text(request).count("Speak in") for request in model.requests] == [1, 0]


async def test_a_tool_result_refuses_or_describes_an_image(driver, shared_bridge, model, caplog):
    for options in ({}, {"unsupported": "describe"}):
        model.script = [ToolCall("jpeg")]
        await driver.with_tools(shared_bridge, "Pick one.", {}, name="jpeg", **options)

    assert "cannot carry image (image/jpeg" in caplog.text
    assert "cannot be used now" in all_text(model.requests[1])
    assert "What is this photo?\n\n[Not included: image" in all_text(model.requests[3])
