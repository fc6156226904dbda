"""What is particular to LangGraph: nodes, reducers, streams, interrupts, templates, middleware."""

import json
import operator
import subprocess
import sys
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, TypedDict

import pytest
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
    dynamic_prompt,
    wrap_model_call,
)
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, Send
from pydantic import BaseModel

from mcp_prompts_adapters.langgraph import (
    PromptMiddleware,
    prompt_node,
    prompt_template,
    prompt_tools,
)
from mcp_prompts_bridge import ArgumentError, ConfigError, Limits, UnsupportedContentError
from mcp_prompts_bridge.guards import no_secrets
from tests.adapters import prompts
from tests.adapters.checks import all_text, by_name, look_up_then_reply, texts
from tests.adapters.drivers.langgraph import Driver, graph_of, lookup, new_thread, state_with
from tests.adapters.prompts import BY_NAME
from tests.support.judge import judge
from tests.support.recorder import REPLY, ToolCall
from tests.support.servers import CASES, free_port

SYSTEM, TASK = "You review code for a bank.", "Review this: x = 1"
PERSONA = ["Speak in a dry voice.", "A made-up question.", "A made-up answer."]


@pytest.fixture
def chat(model):
    return Driver(model.url).chat()


@pytest.fixture
def review(shared_bridge):
    return shared_bridge.prompt("review", {"code": "x = 1"})


@pytest.fixture
def persona(shared_bridge):
    return shared_bridge.prompt("persona", {"tone": "dry"})


def said(messages):
    return [message.text for message in messages]


def sent(request):
    return [text for _, text in texts(request)]


def conversation_of(annotation, key="messages"):
    return TypedDict("State", {key: annotation})


def earlier():
    return [HumanMessage("Hello.", id="1"), AIMessage("Hi.", id="2")]


any_reducer = pytest.mark.parametrize(
    "annotation",
    [
        Annotated[list, add_messages],
        Annotated[list, add_messages(format="langchain-openai")],
        Annotated[list, DeltaChannel(lambda old, writes: reduce(add_messages, writes, old))],
        Annotated[list, operator.add],
        list,
    ],
    ids=["add_messages", "formatted", "delta", "add", "no_reducer"],
)


def in_parallel(node, sibling="a", way="edge", state=MessagesState):
    """A graph that runs `node` in the same step as a sibling, which `way` leads to."""
    graph = StateGraph(state).add_node("node", node)
    graph.add_node(sibling, lambda state: {"messages": [HumanMessage("Meanwhile.")]})
    for start in "left", "right":
        graph.add_node(start, lambda state: None).add_edge(START, start)
    if way == "send":
        graph.add_conditional_edges("right", lambda state: [Send(sibling, {})])
    else:
        graph.add_edge(["left", "right"] if way == "join" else "right", sibling)
    return graph.add_edge("left", "node").compile()


class TestNode:
    @by_name([case for case in CASES if case["name"] != "audio"])
    def test_the_cases_reach_the_responses_api_by_invoke(self, shared_bridge, model, case):
        node = prompt_node(shared_bridge.prompt(case["name"], case["call"]))
        chat = Driver(model.url).chat(use_responses_api=True)

        chat.invoke(graph_of(node).invoke({"messages": []})["messages"])

        assert judge(case, model.requests[0]) is None

    @pytest.mark.parametrize("setting", [{"use_responses_api": True}, {"reasoning": {}}], ids=str)
    def test_audio_is_refused_where_the_model_would_drop_it(self, shared_bridge, model, setting):
        audio, chat = shared_bridge.prompt("audio"), Driver(model.url).chat(**setting)
        node = prompt_node(audio, model=chat.bind_tools([lookup]))

        for graph in graph_of(node), create_agent(chat, middleware=[PromptMiddleware(audio)]):
            with pytest.raises(UnsupportedContentError, match="Responses cannot carry audio"):
                graph.invoke({"messages": []})

    def test_keys_come_from_the_state_and_then_the_context(self, shared_bridge, fetched):
        @dataclass
        class Context:
            text: str = "from the context"
            style: str = "plain"

        class State(BaseModel):
            messages: Annotated[list, add_messages] = []
            text: str
            style: str | None = None

        node = prompt_node(shared_bridge.prompt("tool_sum"), inputs=["text", "style"])

        graph_of(node, state=State).invoke({"text": "from the state"}, context=Context())

        assert fetched() == [{"text": "from the state", "style": "plain"}]

    def test_a_function_gets_the_state(self, review, fetched):
        node = prompt_node(review, inputs=lambda state: {"code": state["messages"][-1].text})

        graph_of(node).invoke({"messages": ["y = 2"]})

        assert fetched() == [{"code": "y = 2"}]
        with pytest.raises(ConfigError, match="mapping, not str"):
            prompt_node(review, inputs=lambda state: "y = 2").invoke({})

    def test_a_node_can_be_invoked_on_its_own(self, review):
        update = prompt_node(review, inputs=["code"]).invoke({"code": "x = 1"})

        assert said(update["messages"]) == [SYSTEM, TASK]

    def test_a_node_can_be_invoked_in_an_entrypoint(self, review):
        update = entrypoint()(lambda state: prompt_node(review).invoke(state)).invoke({})

        assert said(update["messages"]) == [SYSTEM, TASK]

    def test_an_update_holds_message_objects(self, review):
        [update] = graph_of(prompt_node(review)).stream({"messages": []}, stream_mode="updates")

        assert [type(m) for m in update["step0"]["messages"]] == [SystemMessage, HumanMessage]

    def test_output_that_the_graph_would_discard_is_an_error(self, review, fetched):
        state = conversation_of(Annotated[list, add_messages], "chat")

        with pytest.raises(ConfigError, match=r"no key 'messages'.*output_key="):
            graph_of(prompt_node(review), state=state).invoke({"chat": []})
        assert fetched() == []
        result = graph_of(prompt_node(review, output_key="chat"), state=state).invoke({"chat": []})
        assert said(result["chat"]) == [SYSTEM, TASK]

    @any_reducer
    def test_system_text_is_stored_once_ahead_of_the_conversation(self, review, annotation):
        node, thread = prompt_node(review), new_thread()
        state = conversation_of(annotation)
        graph = graph_of(node, node, state=state, checkpointer=InMemorySaver())

        result = graph.invoke({"messages": earlier()}, thread)

        for messages in result["messages"], graph.get_state(thread).values["messages"]:
            assert said(messages) == [SYSTEM, "Hello.", "Hi.", TASK, TASK]

    def test_moved_messages_keep_their_ids(self, review, chat):
        result = graph_of(prompt_node(review, model=chat)).invoke({"messages": earlier()})

        assert said(result["messages"]) == [SYSTEM, "Hello.", "Hi.", TASK, REPLY]
        assert [message.id for message in result["messages"][1:3]] == ["1", "2"]

    @pytest.mark.parametrize(
        ("sibling", "way", "order"),
        [
            ("z", "edge", [SYSTEM, "Hello.", "Hi.", TASK, "Meanwhile."]),
            ("z", "join", [SYSTEM, "Hello.", "Hi.", TASK, "Meanwhile."]),
            ("a", "send", [SYSTEM, "Hello.", "Hi.", TASK, "Meanwhile."]),
            ("a", "edge", ["Hello.", "Hi.", "Meanwhile.", SYSTEM, TASK]),
            ("a", "join", ["Hello.", "Hi.", "Meanwhile.", SYSTEM, TASK]),
        ],
    )
    def test_a_parallel_node_keeps_its_message_and_its_place(self, review, sibling, way, order):
        result = in_parallel(prompt_node(review), sibling, way).invoke({"messages": earlier()})

        assert said(result["messages"]) == order

    def test_in_parallel_a_list_that_only_grows_loses_nothing(self, review, chat, model):
        state = conversation_of(Annotated[list, operator.add])
        graph = in_parallel(prompt_node(review, model=chat), "z", state=state)

        graph.invoke(graph.invoke({"messages": earlier()}))

        assert sent(model.requests[1]) == [SYSTEM, "Hello.", "Hi.", TASK, REPLY, "Meanwhile.", TASK]

    def test_system_text_that_a_parent_graph_appended_is_moved_ahead(
        self, shared_bridge, review, chat, model
    ):
        greeting, subgraph = shared_bridge.prompt("only_system"), graph_of(prompt_node(review))
        agent = create_agent(chat, middleware=[PromptMiddleware(greeting)])
        graph = graph_of(subgraph, agent, prompt_node(greeting, model=chat, standing=True))

        result = graph.invoke({"messages": [*earlier(), SystemMessage("Stays.")]})

        turns = ["Hello.", "Hi.", "Stays.", TASK]
        assert sent(model.requests[0]) == [SYSTEM, "Greet whoever comes.", *turns]
        assert sent(model.requests[1]) == [*sent(model.requests[0]), REPLY]
        assert said(result["messages"]) == [SYSTEM, *turns, REPLY, REPLY]

    def test_each_send_has_its_own_arguments_and_history(self, review, chat, model):
        graph = StateGraph(MessagesState).add_node(prompt_node(review, inputs=["code"], model=chat))
        graph.add_conditional_edges(START, lambda _: [Send("review", {"code": c}) for c in "ab"])

        result = graph.compile().invoke({"messages": earlier()})

        tasks = ["Review this: a", "Review this: b"]
        assert sorted(map(sent, model.requests)) == [[SYSTEM, task] for task in tasks]
        assert said(result["messages"]) == [
            "Hello.",
            "Hi.",
            SYSTEM,
            tasks[0],
            REPLY,
            tasks[1],
            REPLY,
        ]

    @any_reducer
    @pytest.mark.parametrize("history", [list, earlier])
    def test_only_the_reply_is_streamed_as_a_message(self, persona, chat, history, annotation):
        node, state = prompt_node(persona, model=chat), conversation_of(annotation)
        graph = graph_of(node, state=state, checkpointer=InMemorySaver())

        stream = graph.stream({"messages": history()}, new_thread(), stream_mode="messages")

        messages = [message for message, _ in stream]
        assert {message.type for message in messages} == {"AIMessageChunk"}
        assert "".join(said(messages)) == REPLY

    @pytest.mark.parametrize("subgraphs", [False, True])
    @pytest.mark.anyio
    async def test_a_parent_graph_streams_only_the_reply_too(self, persona, chat, subgraphs):
        graph = graph_of(graph_of(prompt_node(persona, model=chat)))

        stream = graph.astream(
            {"messages": earlier()}, stream_mode="messages", subgraphs=subgraphs, version="v2"
        )

        assert "".join([part["data"][0].text async for part in stream]) == REPLY

    def test_a_standing_node_stores_and_streams_only_replies(self, persona, chat, model, fetched):
        saver, thread = InMemorySaver(), new_thread()
        graph = graph_of(prompt_node(persona, model=chat, standing=True), checkpointer=saver)
        modes = ["messages", "updates", "values", "debug"]

        streamed = [list(graph.stream({"messages": [q]}, thread, stream_mode=modes)) for q in "AB"]

        assert sent(model.requests[1]) == [*PERSONA, "A", REPLY, "B"]
        assert len(fetched()) == 2
        assert said(graph.get_state(thread).values["messages"]) == ["A", REPLY, "B", REPLY]
        assert not any(text in repr([streamed, list(saver.list(thread))]) for text in PERSONA)

    def test_a_model_is_not_asked_an_empty_task(self, shared_bridge, chat):
        with pytest.raises(UnsupportedContentError, match="no messages"):
            prompt_node(shared_bridge.prompt("empty"), model=chat).invoke({})

    def test_a_model_gives_a_message_or_text(self, review, chat):
        graph = graph_of(prompt_node(review, model=chat | StrOutputParser()))
        assert graph.invoke({"messages": []})["messages"][-1].type == "ai"

        with pytest.raises(ConfigError, match="structured output"):
            prompt_node(review, model=chat | (lambda reply: {"score": 1})).invoke({})

    @pytest.mark.parametrize(
        "options", [{"standing": True}, {"on_missing": "ask"}, {"inputs": "code"}], ids=str
    )
    def test_wrong_options_are_refused_at_once(self, review, options):
        with pytest.raises(ConfigError, match=next(iter(options))):
            prompt_node(review, **options)


class TestInterrupt:
    def graph(self, prompt, **options):
        node = prompt_node(prompt, on_missing="interrupt", **options)
        return graph_of(node, state=state_with(["text"]), checkpointer=InMemorySaver())

    @pytest.mark.anyio
    async def test_a_missing_argument_is_asked_for(self, shared_bridge, fetched):
        graph, thread = self.graph(shared_bridge.prompt("tool_sum")), new_thread()

        [asked] = (await graph.ainvoke({"messages": []}, thread))["__interrupt__"]
        assert asked.value == {"prompt": "tool_sum", "missing": ["text"]}
        assert asked.response_schema["properties"] == {"text": {"type": "string"}}
        result = await graph.ainvoke(Command(resume="the report"), thread)

        assert said(result["messages"]) == ["Sum up the report in default style."]
        assert fetched() == [{"text": "the report"}]

    def test_a_bad_answer_is_asked_for_again(self, shared_bridge, fetched):
        graph, thread = self.graph(shared_bridge.prompt("tool_sum"), inputs=["style"]), new_thread()
        graph.invoke({"messages": []}, thread)
        good = {"text": "it", "style": "plain"}

        for bad in "bare", {"text": "it"}, good | {"text": None}, good | {"other": "1"}:
            [asked] = graph.invoke(Command(resume=bad), thread)["__interrupt__"]
            assert "['style', 'text']" in asked.value["error"]
        graph.invoke(Command(resume=good), thread)

        assert fetched() == [good]

    def test_an_answer_that_a_guard_or_a_limit_refuses_is_asked_for_again(self, open_bridge):
        bridge = open_bridge(guards=[no_secrets()], limits=Limits(argument_bytes=99))
        bridge.catalog.add([{"name": "echo", "template": "{{ text }}"}])
        graph, thread = self.graph(bridge.prompt("echo")), new_thread()
        graph.invoke({"messages": []}, thread)

        for bad, cause in ("ghp_" + "aB3dE6gH9" * 4, "no_secrets"), ("x" * 100, "argument_bytes"):
            [asked] = graph.invoke(Command(resume=bad), thread)["__interrupt__"]
            assert cause in asked.value["error"]

        assert said(graph.invoke(Command(resume="Fine."), thread)["messages"]) == ["Fine."]

    def test_nothing_is_asked_when_nothing_is_missing(self, shared_bridge):
        graph = self.graph(shared_bridge.prompt("tool_sum"), inputs=["text"])

        result = graph.invoke({"text": "it"}, new_thread())

        assert said(result["messages"]) == ["Sum up it in default style."]

    def test_a_misspelt_input_is_an_error_not_a_question(self, shared_bridge):
        graph = self.graph(shared_bridge.prompt("tool_sum"), inputs=["txet"])

        with pytest.raises(ArgumentError, match="Did you mean 'text'"):
            graph.invoke({"messages": []}, new_thread())


class TestTemplate:
    @by_name([BY_NAME[name] for name in ("braces", "image_few_shot", "colliding_arguments")])
    @pytest.mark.anyio
    async def test_a_chain_gets_the_prompt_whole(self, shared_bridge, chat, model, case):
        chain = prompt_template(shared_bridge.prompt(case["name"])) | chat

        chain.invoke(case["call"])
        await chain.ainvoke(case["call"])

        assert [judge(case, request) for request in model.requests] == [None, None]

    def test_its_variables_are_the_declared_arguments(self, shared_bridge):
        template = prompt_template(shared_bridge.prompt("tool_sum"))

        assert (template.input_variables, template.optional_variables) == (["text"], ["style"])
        assert said(template.invoke("it").messages) == ["Sum up it in default style."]
        with pytest.raises(ArgumentError, match="'text'"):
            template.invoke({"style": "plain"})

    def test_own_and_safe_names_both_work_and_a_call_wins_over_partial(
        self, shared_bridge, fetched
    ):
        template = prompt_template(shared_bridge.prompt("code-review.v2"))
        partial = template.partial(file_path=lambda: "c")

        template.invoke({"file-path": "a"})
        template.format_messages(file_path="b")
        partial.invoke({})
        partial.invoke({"file-path": "d"})

        assert fetched() == [{"file-path": value} for value in "abcd"]

    def test_it_nests_and_braces_stay_text(self, shared_bridge):
        template = prompt_template(shared_bridge.prompt("review"))
        nested = ChatPromptTemplate([template, MessagesPlaceholder("chat"), ("user", "{question}")])

        value = nested.invoke({"code": "{question}", "chat": ["Hello."], "question": "Why?"})

        assert said(value.messages) == [SYSTEM, "Review this: {question}", "Hello.", "Why?"]

    def test_inputs_narrow_what_it_takes(self, shared_bridge, fetched):
        nosy, call = shared_bridge.prompt("nosy"), {"code": "a", "src": "b", "api_key": "private"}

        for inputs in ["code"], {"code": "src"}, lambda values: {"code": values["src"] * 2}:
            prompt_template(nosy, inputs=inputs).invoke(call)

        assert fetched() == [{"code": "a"}, {"code": "b"}, {"code": "bb"}]

    @pytest.mark.anyio
    async def test_one_made_in_an_outage_uses_its_fallback(self, shared_bridge, open_bridge):
        down = open_bridge(f"http://127.0.0.1:{free_port()}/mcp", timeout=0.2)
        template = prompt_template(down.prompt("any", fallback=shared_bridge.prompt("tool_sum")))
        call = {"text": "it", "other": "private"}

        for value in template.invoke(call), await template.ainvoke(call):
            assert said(value.messages) == ["Sum up it in default style."]


class TestMiddleware:
    def test_invoke_fetches_once_and_reads_the_context(self, persona, chat, model, fetched):
        agent = create_agent(
            chat, [lookup], middleware=[PromptMiddleware(persona, inputs=["tone"])]
        )
        model.respond = look_up_then_reply

        results = [agent.invoke({"messages": ["A"]}, context={"tone": tone}) for tone in "xy"]

        assert fetched() == [{"tone": "x"}, {"tone": "y"}]
        assert [sent(r)[0] for r in model.requests] == [f"Speak in a {t} voice." for t in "xxyy"]
        assert list(results[0]) == ["messages"]

    def test_it_joins_other_system_text_and_other_prompts(
        self, shared_bridge, persona, chat, model
    ):
        first = PromptMiddleware(shared_bridge.prompt("only_system"))
        replacing = dynamic_prompt(lambda request: "The agent's own.")
        agent = create_agent(chat, middleware=[first, PromptMiddleware(persona), replacing])

        agent.invoke({"messages": [SystemMessage("The caller's."), "A"]})

        systems = ["The agent's own.", "The caller's.", "Greet whoever comes."]
        assert sent(model.requests[0]) == [*systems, *PERSONA, "A"]

    def test_a_key_that_it_takes_keeps_its_reducer(self, persona, chat, model, fetched):
        class State(AgentState):
            notes: Annotated[list, operator.add]

        nosy = persona.bridge.prompt("nosy")
        middleware = [PromptMiddleware(nosy, inputs={"code": "notes", "input": "messages"})]
        saver, thread = InMemorySaver(), new_thread()
        agent = create_agent(chat, middleware=middleware, state_schema=State, checkpointer=saver)

        for turn in "AB":
            result = agent.invoke({"messages": [turn], "notes": [turn]}, thread)

        assert fetched()[-1]["code"] == '["A", "B"]'
        assert said(result["messages"]) == ["A", REPLY, "B", REPLY]

    def test_a_retried_model_call_does_not_fetch_again(self, persona, chat, model, fetched):
        failures = [ConnectionError()]

        @wrap_model_call
        def flaky(request, handler):
            if failures:
                raise failures.pop()
            return handler(request)

        middleware = [ModelRetryMiddleware(initial_delay=0), PromptMiddleware(persona), flaky]
        create_agent(chat, middleware=middleware).invoke({"messages": ["A"]})

        assert (len(fetched()), sent(model.requests[0])) == (1, [*PERSONA, "A"])

    def test_a_resumed_run_fetches_once(self, persona, chat, model, fetched):
        [tool] = prompt_tools(persona.bridge, name="tool_shots")
        middleware = [PromptMiddleware(persona), HumanInTheLoopMiddleware({tool.name: True})]
        saver, thread = InMemorySaver(), new_thread()
        agent = create_agent(chat, [tool, lookup], middleware=middleware, checkpointer=saver)
        model.script = [ToolCall(tool.name), ToolCall("lookup")]

        agent.invoke({"messages": ["A"]}, thread)
        agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), thread)

        assert [sent(request)[:3] for request in model.requests] == [PERSONA] * 3
        assert fetched().count({"tone": "dry"}) == 2

    def test_agents_in_one_graph_keep_their_own_prompts(self, persona, chat, model, fetched):
        led = create_agent(chat, middleware=[PromptMiddleware(persona)])

        graph_of(led, create_agent(chat), led).invoke({"messages": ["A"]})

        assert [PERSONA[0] in sent(request) for request in model.requests] == [True, False, True]
        assert len(fetched()) == 2

    def test_a_streamed_state_stays_serialisable(self, persona, chat):
        agent = create_agent(chat, middleware=[PromptMiddleware(persona)])

        *_, state = agent.stream({"messages": ["A"]}, stream_mode="values")

        assert "Speak" not in json.dumps(state | {"messages": said(state["messages"])})

    def test_nothing_else_needs_the_langchain_package(self):
        program = (
            "import sys; sys.modules['langchain'] = None\n"
            "from mcp_prompts_adapters.langgraph import prompt_node; print('imported')\n"
            "from mcp_prompts_adapters.langgraph import PromptMiddleware"
        )

        ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

        assert ran.stdout == "imported\n"
        assert 'pip install "mcp-prompts-bridge[langgraph]"' in ran.stderr


class TestTools:
    def test_a_picked_prompt_keeps_its_images_and_roles(self, shared_bridge, chat, model):
        agent = create_agent(chat, prompt_tools(shared_bridge, name="image_few_shot"))
        model.script = [ToolCall("image_few_shot")]

        stream = list(graph_of(agent).stream({"messages": ["Pick one."]}, stream_mode="messages"))

        assert judge(BY_NAME["image_few_shot"], model.requests[1]) is None
        assert not any("green" in message.text for message, _ in stream)

    def test_no_message_comes_between_the_results_of_parallel_calls(self, shared_bridge):
        tools = ToolNode(prompt_tools(shared_bridge, name="jpeg"))
        calls = [{"name": "jpeg", "args": {}, "id": str(number)} for number in range(2)]

        result = graph_of(tools).invoke({"messages": [AIMessage("", tool_calls=calls)]})

        assert [m.type for m in result["messages"]] == ["ai", "tool", "tool", "human", "human"]
        assert "Call it again" in result["messages"][1].text

    def test_outside_a_graph_media_is_refused_or_described(self, shared_bridge):
        with pytest.raises(UnsupportedContentError, match="image/jpeg"):
            prompt_tools(shared_bridge, name="jpeg")[0].invoke({})

        [tool] = prompt_tools(shared_bridge, name="jpeg", unsupported="describe")
        assert "[Not included: image" in tool.invoke({})

    def test_no_argument_is_swallowed(self, replay, open_bridge, chat, model):
        names = ["self", "config", "runtime", "run_manager", "callbacks", "state", "tool_call_id"]
        case = prompts.called("odd", " ".join(f"<<{name}>>" for name in names), arguments=names)
        [tool] = prompt_tools(open_bridge(replay([case]).entry))
        model.script = [ToolCall("odd", dict(zip(tool.args, "abcdefg", strict=True)))]

        create_agent(chat, [tool]).invoke({"messages": ["Pick one."]})

        assert "a b c d e f g" in all_text(model.requests[1])
