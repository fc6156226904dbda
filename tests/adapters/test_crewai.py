"""What is particular to CrewAI."""

import asyncio
import re
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_prompts_bridge import (
    ArgumentError,
    ConfigError,
    PromptNotFoundError,
    RenderedPrompt,
    UnsupportedContentError,
)
from tests.adapters import prompts
from tests.adapters.checks import all_text, by_name, look_up_then_reply, offered, texts
from tests.adapters.prompts import BY_NAME
from tests.support.judge import judge
from tests.support.recorder import REPLY, ToolCall
from tests.support.servers import CASES, case

SHOTS = BY_NAME["image_few_shot"]


@pytest.fixture
def framework():
    return "crewai"


@pytest.fixture
def crewai(driver):
    """The framework, imported late because it has an environment of its own."""
    import crewai.events
    import crewai.hooks
    import crewai.tools

    return crewai


@pytest.fixture
def adapter(driver):
    from mcp_prompts_adapters import crewai

    return crewai


@pytest.fixture
def task_of(adapter, driver, shared_bridge):
    def make(name, arguments=None, **options):
        if "agent" not in options:
            options["agent"] = driver.agent()
        return adapter.prompt_task(shared_bridge.prompt(name, arguments), **options)

    return make


@by_name([*CASES, BY_NAME["padded"]])
def test_converted_messages_survive_agent_kickoff(adapter, driver, shared_bridge, model, case):
    messages = adapter.to_messages(shared_bridge.get_prompt(case["name"], case["call"]))

    driver.agent().kickoff(messages)

    assert judge(case, model.requests[0]) is None


WORDS = st.sampled_from(["{", "}", "tools", "{tools}", "{input}", "{tool_names}", " ", "\n", "é"])
TEXTS = st.lists(WORDS, min_size=1, max_size=4).map("".join)


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(["user", "assistant"]), TEXTS), min_size=1, max_size=3))
def test_any_turns_survive_agent_kickoff(adapter, driver, model, turns):
    turns = [("user", "Begin."), *turns]

    driver.agent().kickoff(adapter.to_messages(RenderedPrompt.from_mcp(case("any", *turns))))

    assert judge(prompts.called("any", *turns), model.requests.pop()) is None


def test_a_greeting_keeps_its_role_in_agent_kickoff(adapter, driver, model):
    greeting = prompts.called("greeting", ("system", "Be a host."), ("assistant", "Welcome in!"))

    driver.agent().kickoff(adapter.to_messages(RenderedPrompt.from_mcp(greeting)))

    assert judge(greeting, model.requests[0]) is None


def test_plain_text_is_sent_as_any_task_would_be(crewai, driver, task_of, model):
    own = crewai.Task(
        description="Name three prime numbers.", expected_output="A list", agent=driver.agent()
    )

    driver.crew(own).kickoff()
    output = driver.crew(task_of("plain", expected_output="A list")).kickoff()

    assert model.requests[0] == model.requests[1]
    assert output.tasks_output[0].description == own.description


def test_values_are_never_interpolated_again(driver, task_of, model):
    task = task_of(
        "review", inputs={"code": "source"}, expected_output="{form}", description="For {who}."
    )
    values = {"source": "{secret} {tools} {input}", "secret": "hidden", "form": "A list"}

    driver.crew(task).kickoff(inputs=values | {"who": "Ada"})

    sent = all_text(model.requests[0])
    assert re.search(r"Review this: \{secret} \{tools} \{input}\s+For Ada\..*A list", sent, re.S)
    assert "hidden" not in sent
    assert "mcp-prompt" not in sent


def test_a_kickoff_without_inputs_inherits_none(driver, task_of, fetched):
    crew = driver.crew(task_of("review", inputs=["code"]))
    crew.kickoff(inputs={"code": "mine"})

    with pytest.raises(ArgumentError, match="'code'"):
        crew.kickoff()

    assert fetched() == [{"code": "mine"}]


def test_a_function_gets_the_inputs(driver, task_of, fetched):
    task = task_of("review", inputs=lambda inputs: {"code": inputs["source"].upper()})

    driver.crew(task).kickoff(inputs={"source": "x"})

    assert fetched() == [{"code": "X"}]


def test_one_execution_fetches_once_through_tool_calls_and_retries(
    crewai, driver, task_of, fetched, model
):
    @crewai.tools.tool
    def lookup() -> str:
        """Look the answer up."""
        return "42"

    verdicts = [(True, REPLY), (False, "Try again.")]
    agent = driver.agent(tools=[lookup], max_execution_time=60)
    task = task_of("persona", {"tone": "dry"}, agent=agent, guardrail=lambda _: verdicts.pop())
    model.respond = look_up_then_reply

    driver.crew(task).kickoff()

    assert len(fetched()) == 1
    assert [judge(prompts.PERSONA, request) for request in model.requests] == [None] * 4


def test_each_kickoff_fetches_afresh(adapter, driver, replay, open_bridge, model):
    server = replay([case("p", ("system", "Old rules."), "Old task.")])
    prompt = open_bridge(server.entry).prompt("p")
    crew = driver.crew(adapter.prompt_task(prompt, agent=driver.agent()))

    crew.kickoff()
    server.serve([case("p", "New task.")])
    crew.kickoff()

    assert "New task." in all_text(model.requests[1])
    assert "Old" not in all_text(model.requests[1])


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_failing_fetch_raises(driver, task_of, model, asynchronous):
    with pytest.raises(PromptNotFoundError, match="Did you mean 'review'"):
        driver.crew(task_of("reveiw", async_execution=asynchronous)).kickoff()

    assert model.requests == []


def test_copies_keep_the_context_of_like_tasks_apart(driver, task_of, model):
    agent = driver.agent()
    first = task_of("review", inputs={"code": "a"}, agent=agent, async_execution=True)
    second = task_of("review", inputs={"code": "b"}, agent=driver.agent("Other"))
    third = task_of("few_shot", agent=agent, context=[first])
    model.respond = lambda request: "saw " + "".join(re.findall(r"code\d", all_text(request)))
    crew = driver.crew(first, second, third)

    outputs = crew.kickoff_for_each([{"a": "code1", "b": "code2"}, {"a": "code3", "b": "code4"}])

    assert [output.raw for output in outputs] == ["saw code1", "saw code3"]
    assert judge(BY_NAME["few_shot"], model.requests[-1]) is None


@pytest.mark.anyio
async def test_concurrent_kickoffs_never_see_each_others_prompt(driver, task_of, fetched, model):
    crew = driver.crew(task_of("persona", inputs=["tone"]))
    tones = [f"tone{number}" for number in range(50)]
    model.respond = lambda request: " ".join(re.findall(r"tone\d+", all_text(request)))

    outputs = await crew.akickoff_for_each([{"tone": tone} for tone in tones])

    assert [output.raw for output in outputs] == tones
    assert len(fetched()) == 50


@pytest.mark.anyio
async def test_one_task_refuses_to_run_twice_at_once(driver, task_of, model):
    task = task_of("plain")

    first, second = await asyncio.gather(
        task.aexecute_sync(), task.aexecute_sync(), return_exceptions=True
    )

    assert {type(first).__name__, type(second).__name__} == {"TaskOutput", ConfigError.__name__}
    assert len(model.requests) == 1


def test_a_manager_gets_the_prompt_and_its_coworker_the_managers_words(
    crewai, driver, task_of, fetched, model
):
    crew = crewai.Crew(
        agents=[driver.agent()],
        tasks=[task_of(SHOTS["name"], agent=None)],
        process=crewai.Process.hierarchical,
        manager_llm=driver.llm(),
    )
    work = {"task": "Name a colour.", "context": "None.", "coworker": "Helper"}
    model.script = [ToolCall("delegate_work_to_coworker", work)]

    crew.kickoff()

    asked, delegated, concluded = model.requests
    assert judge(SHOTS, asked) is judge(SHOTS, concluded) is None
    assert "Name a colour." in all_text(delegated)
    assert "green" not in all_text(delegated)
    assert len(fetched()) == 1


def test_a_stream_gives_only_the_reply(driver, task_of, model):
    crew = driver.crew(task_of("persona", inputs=["tone"]), stream=True)

    chunks = list(crew.kickoff(inputs={"tone": "dry"}))

    assert judge(prompts.PERSONA, model.requests[0]) is None
    assert "".join(chunk.content for chunk in chunks) == REPLY
    assert "made-up" not in repr(chunks)


def test_a_replay_takes_the_stored_inputs(driver, task_of, fetched):
    task = task_of("review", inputs=["code"])
    crew = driver.crew(task)
    crew.kickoff(inputs={"code": "mine"})

    crew.replay(str(task.id))

    assert fetched() == [{"code": "mine"}] * 2


@pytest.fixture
def bus(crewai):
    """The event bus, cleared: a checkpoint holds every crew that it has seen."""
    crewai.events.crewai_event_bus.reset_runtime_state()
    yield crewai.events.crewai_event_bus
    crewai.events.crewai_event_bus.reset_runtime_state()


def test_a_task_from_a_checkpoint_is_refused_until_it_is_replaced(
    crewai, bus, driver, task_of, model, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    agent, saving = driver.agent(), crewai.CheckpointConfig(location=str(tmp_path))
    tasks = [task_of("plain", agent=agent), task_of("review", inputs=["code"], agent=agent)]
    with pytest.raises(ArgumentError):
        driver.crew(*tasks, checkpoint=saving).kickoff()
    bus.flush()
    [saved] = tmp_path.rglob("*.json")
    restoring = crewai.CheckpointConfig(restore_from=str(saved))
    model.requests.clear()

    with pytest.raises(crewai.hooks.HookAborted, match="'review' lost its MCP prompt"):
        crewai.Crew.from_checkpoint(restoring).kickoff()
    crew = crewai.Crew.from_checkpoint(restoring)
    crew.tasks[1] = task_of("review", inputs=["code"], agent=crew.agents[0])
    crew.kickoff(inputs={"code": "x = 1"})

    [request] = model.requests
    assert judge(prompts.REVIEW, request) is None


def test_the_applications_hooks_see_and_may_change_the_real_messages(
    crewai, driver, task_of, model
):
    def redact(context):
        for message in context.messages:
            message["content"] = message["content"].replace("bank", "****")

    crewai.hooks.register_before_llm_call_hook(redact)
    try:
        driver.crew(task_of("review", {"code": "x"})).kickoff()
    finally:
        crewai.hooks.unregister_before_llm_call_hook(redact)

    assert ("system", "You review code for a ****.") in texts(model.requests[0])


def test_links_in_a_prompt_are_not_crewais_to_download(driver, task_of, model):
    from crewai.agent.spreadsheet_inputs import task_input_text

    task = task_of("review", {"code": "http://127.0.0.1/a.xlsx"})
    searched = []
    model.respond = lambda _: searched.append(task_input_text(task)) or REPLY

    driver.crew(task).kickoff()

    assert ["a.xlsx" in text for text in searched] == [False]


@by_name([SHOTS, BY_NAME["pdf_blob"], BY_NAME["system_role"]])
def test_the_responses_api_gets_its_own_kind_of_part(driver, task_of, model, case):
    agent = driver.agent(llm=driver.llm(api="responses"))

    driver.crew(task_of(case["name"], agent=agent)).kickoff()

    assert "input" in model.requests[0]
    assert judge(case, model.requests[0]) is None


@pytest.mark.parametrize(
    ("provider", "api", "name"),
    [("gemini", None, "image"), ("anthropic", None, "pdf_blob"), ("openai", "responses", "audio")],
)
def test_media_that_a_client_cannot_hand_on_is_refused(adapter, shared_bridge, provider, api, name):
    llm = SimpleNamespace(provider=provider, api=api, is_litellm=False)

    with pytest.raises(UnsupportedContentError, match=f"{provider} client"):
        adapter.to_messages(shared_bridge.get_prompt(name), llm=llm)


def test_an_agent_that_plans_refuses_media(driver, task_of, model):
    with pytest.raises(UnsupportedContentError, match="agent that plans"):
        driver.crew(task_of("image", agent=driver.agent(planning=True))).kickoff()

    assert model.requests == []


def test_an_agent_executes_a_text_task_directly_and_refuses_any_other(driver, task_of, model):
    agent = driver.agent()

    agent.execute_task(task_of("plain"))
    with pytest.raises(UnsupportedContentError, match="execute_sync"):
        agent.execute_task(task_of("few_shot"))

    [request] = model.requests
    assert judge(BY_NAME["plain"], request) is None


def test_refused_media_ends_the_run_of_a_model_without_function_calling(
    crewai, adapter, driver, shared_bridge, model, monkeypatch
):
    agent = driver.agent(tools=adapter.prompt_tools(shared_bridge, name="jpeg"))
    monkeypatch.setattr(type(agent.llm), "supports_function_calling", lambda _: False)
    model.script = ["Thought: go\nAction: jpeg\nAction Input: {}"]

    with pytest.raises(crewai.tools.ToolExecutionFailedError, match="cannot carry image"):
        agent.kickoff("Pick one.")

    assert len(model.requests) == 1


@pytest.mark.parametrize("native", [True, False], ids=["native", "react"])
def test_tool_names_stay_distinct_under_crewais_spelling(
    adapter, driver, replay, open_bridge, model, monkeypatch, native
):
    names = ["codeReview", "code_review", "Code__Review"]
    server = replay([case(name, "Hi.", arguments=["self", "schema", "more?"]) for name in names])
    tools = adapter.prompt_tools(open_bridge(server.entry))
    agent = driver.agent(tools=tools)
    monkeypatch.setattr(type(agent.llm), "supports_function_calling", lambda _: native)
    calls = [ToolCall(tool.name, {"self_": "a", "schema": "b", "more": None}) for tool in tools]
    written = [f"Thought: go\nAction: {call.name}\nAction Input: {call.json}" for call in calls]
    model.script = calls if native else [*written, "Final Answer: done"]

    agent.kickoff("Pick one.")

    assert bool(offered(model.requests[0])) == native
    assert sorted(get["name"] for get in server.requests()) == sorted(names)
    assert [get["arguments"] for get in server.requests()] == [{"self": "a", "schema": "b"}] * 3
