"""What is particular to Microsoft Agent Framework."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_prompts_bridge import Audio, File, Image, Message, RenderedPrompt, UnsupportedContentError
from tests.adapters import prompts
from tests.adapters.checks import all_text, look_up_then_reply, refused, texts
from tests.adapters.prompts import PERSONA_TURNS
from tests.support.judge import judge
from tests.support.recorder import REPLY, ToolCall
from tests.support.servers import CASES, case

pytestmark = pytest.mark.anyio


@pytest.fixture
def framework():
    return "agent_framework"


@pytest.fixture
def af(driver):
    """The framework's names, imported late because not every environment has it."""
    import agent_framework
    import agent_framework.openai

    from mcp_prompts_adapters import agent_framework as adapter
    from tests.adapters.drivers.agent_framework import lookup

    return SimpleNamespace(
        core=agent_framework, openai=agent_framework.openai, adapter=adapter, lookup=lookup
    )


@pytest.fixture
def persona(shared_bridge):
    return shared_bridge.prompt("persona", {"tone": "dry"})


@pytest.fixture
def agent_with(af, driver):
    def make(*prompts, client=None, before=(), **options):
        providers = [*before, *map(af.adapter.PromptProvider, prompts)]
        client = client or driver.client()
        return af.core.Agent(client, tools=[af.lookup], context_providers=providers, **options)

    return make


@pytest.mark.parametrize("stream", [False, True])
async def test_a_service_that_keeps_the_history_is_sent_each_edition_once(
    af, driver, agent_with, replay, open_bridge, model, stream
):
    server = replay([prompts.PERSONA])
    prompt = open_bridge(server.entry).prompt("persona", {"tone": "dry"})
    agent = agent_with(prompt, client=driver.client(af.openai.OpenAIChatClient))
    session = agent.create_session()
    model.respond = look_up_then_reply

    for turn in range(4):
        if turn == 2:
            server.serve([json.loads(json.dumps(prompts.PERSONA).replace("made-up", "new"))])
        run = agent.run("Go on.", session=session, stream=stream)
        await (run.get_final_response() if stream else run)
        session = af.core.AgentSession.from_dict(session.to_dict())

    assert [request["instructions"] for request in model.requests] == [PERSONA_TURNS[0][1]] * 8
    assert all("previous_response_id" in request for request in model.requests[1:])
    sent = list(map(all_text, model.requests))
    assert [text.count("A made-up answer.") for text in sent] == [1, 0, 0, 0, 0, 0, 0, 0]
    assert [text.count("A new answer.") for text in sent] == [0, 0, 0, 0, 1, 0, 0, 0]
    assert "answer" not in json.dumps(session.to_dict())


async def test_a_service_that_is_told_not_to_store_gets_the_prompt_each_time(
    af, driver, agent_with, persona, model
):
    client = driver.client(af.openai.OpenAIChatClient)
    agent = agent_with(persona, client=client, default_options={"store": False})
    session = agent.create_session()
    model.respond = look_up_then_reply

    for _ in range(2):
        await agent.run("Go on.", session=session)

    assert [judge(prompts.PERSONA, request) for request in model.requests] == [None] * 4


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("per_call", [False, True])
async def test_a_history_that_stores_all_context_holds_none_of_it(
    af, agent_with, persona, model, per_call, stream
):
    history = af.core.InMemoryHistoryProvider(store_context_messages=True)
    agent = agent_with(
        persona, before=[history], require_per_service_call_history_persistence=per_call
    )
    session = agent.create_session()
    model.respond = look_up_then_reply

    for question in ("First?", "Second?"):
        run = agent.run(question, session=session, stream=stream)
        await (run.get_final_response() if stream else run)

    assert [texts(request)[:4] for request in model.requests] == [
        [*PERSONA_TURNS, ("user", "First?")]
    ] * 4
    assert judge(prompts.PERSONA, model.requests[-1]) is None
    stored = json.dumps(session.to_dict())
    assert "Second?" in stored
    assert "made-up" not in stored
    assert "Speak in" not in stored


async def test_compaction_spares_the_prompt(af, agent_with, persona, model):
    window = af.core.SlidingWindowStrategy(keep_last_groups=1)
    agent = agent_with(persona, compaction_strategy=window)
    session = agent.create_session()

    for question in ("First?", "Second?"):
        await agent.run(question, session=session)

    assert texts(model.requests[1]) == [*PERSONA_TURNS, ("user", "Second?")]


async def test_several_prompts_keep_their_order_after_the_agents_instructions(
    agent_with, persona, shared_bridge, model
):
    agent = agent_with(persona, shared_bridge.prompt("plain"), instructions="Be brief.")

    await agent.run("Go on.")

    assert texts(model.requests[0]) == [
        ("system", "Be brief.\nSpeak in a dry voice."),
        *PERSONA_TURNS[1:],
        ("user", "Name three prime numbers."),
        ("user", "Go on."),
    ]


async def test_a_client_without_middleware_gets_the_prompt_in_front(af, driver, persona, model):
    client = driver.client(af.openai.RawOpenAIChatCompletionClient)
    agent = af.core.RawAgent(client, context_providers=[af.adapter.PromptProvider(persona)])
    session = agent.create_session()

    for question in ("First?", "Second?"):
        await agent.run(question, session=session)

    conversation = [("user", "First?"), ("assistant", REPLY), ("user", "Second?")]
    assert texts(model.requests[1]) == [*PERSONA_TURNS, *conversation]


async def test_in_a_workflow_each_agent_has_only_its_own_prompt(
    af, agent_with, persona, shared_bridge, model
):
    first = agent_with(persona, name="first")
    second = agent_with(shared_bridge.prompt("plain"), name="second")
    workflow = af.core.WorkflowBuilder(start_executor=first).add_edge(first, second).build()

    await workflow.run("Go on.")

    assert [texts(request) for request in model.requests] == [
        [*PERSONA_TURNS, ("user", "Go on.")],
        [("user", "Name three prime numbers."), ("user", "Go on."), ("assistant", REPLY)],
    ]


async def test_a_prompt_stays_with_its_agent_across_handoffs(agent_with, persona, model, fetched):
    from agent_framework.orchestrations import HandoffBuilder

    stored = {"require_per_service_call_history_persistence": True}
    first, second = agent_with(persona, name="first", **stored), agent_with(name="second", **stored)
    workflow = HandoffBuilder(participants=[first, second]).with_start_agent(first).build()
    model.script = [ToolCall("handoff_to_second"), ToolCall("handoff_to_first")]

    await workflow.run("Help?")

    led, handed_over, handed_back = model.requests
    assert texts(led) == [*PERSONA_TURNS, ("user", "Help?")]
    assert texts(handed_over) == [("user", "Help?")]
    assert texts(handed_back)[:4] == texts(led)
    assert judge(prompts.PERSONA, handed_back) is None
    assert len(fetched()) == 2


async def test_an_agent_that_is_a_tool_keeps_its_prompt_to_itself(
    af, driver, agent_with, persona, model
):
    helper = agent_with(persona, name="helper")
    model.script = [ToolCall("helper", {"task": "Help me."})]

    await af.core.Agent(driver.client(), tools=[helper.as_tool()]).run("Go on.")

    assert ["made-up" in all_text(request) for request in model.requests] == [False, True, False]


async def test_a_function_gets_the_runs_context(af, driver, shared_bridge, fetched):
    provider = af.adapter.PromptProvider(
        shared_bridge.prompt("persona"), inputs=lambda run: {"tone": run.input_messages[0].text}
    )

    await af.core.Agent(driver.client(), context_providers=[provider]).run("merry")

    assert fetched() == [{"tone": "merry"}]


async def test_a_standing_prompt_keeps_its_images(agent_with, shared_bridge, model):
    await agent_with(shared_bridge.prompt("image_few_shot")).run("Go on.")

    [shots] = [case for case in CASES if case["name"] == "image_few_shot"]
    assert judge(shots, model.requests[0]) is None


def test_a_file_that_the_client_would_drop_is_refused(af):
    font = {"uri": "file:///a.woff", "mimeType": "font/woff", "blob": "AAEC"}
    rendered = RenderedPrompt.from_mcp(case("font", {"type": "resource", "resource": font}))

    with pytest.raises(UnsupportedContentError, match="font/woff"):
        af.adapter.to_messages(rendered)


async def test_refused_media_ends_the_run_and_a_service_is_not_told_why(
    af, driver, shared_bridge, model
):
    client = driver.client(af.openai.OpenAIChatClient)
    agent = af.core.Agent(client, tools=af.adapter.prompt_tools(shared_bridge, name="jpeg"))
    model.script = [ToolCall("jpeg")]

    with refused(UnsupportedContentError, "cannot carry image"):
        await agent.run("Pick one.", session=agent.create_session())

    assert "cannot carry" not in json.dumps(model.requests)


async def test_a_tool_takes_arguments_named_like_the_frameworks_own(
    af, driver, replay, open_bridge, model
):
    server = replay([case("odd", "Hi.", arguments=["self", "ctx", "arguments", "left_out?"])])
    tools = af.adapter.prompt_tools(open_bridge(server.entry))
    model.script = [ToolCall("odd", {"self_": "a", "ctx": "b", "arguments": 3, "left_out": None})]

    await af.core.Agent(driver.client(), tools=tools).run("Go on.")

    assert server.requests()[0]["arguments"] == {"self": "a", "ctx": "b", "arguments": "3"}


@given(st.binary(min_size=1), st.sampled_from(["image/png", "audio/wav", "application/pdf"]))
def test_any_bytes_become_the_content_that_the_framework_would_make(af, data, mime_type):
    kind = {"image": Image, "audio": Audio, "application": File}[mime_type.partition("/")[0]]
    rendered = RenderedPrompt("", "any", (Message("user", (kind.from_bytes(data, mime_type),)),))

    [message] = af.adapter.to_messages(rendered)

    name = "attachment.pdf" if kind is File else None
    assert message.contents == [af.core.Content.from_data(data, mime_type, name=name)]
