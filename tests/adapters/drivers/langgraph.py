import os
from typing import Any, TypedDict
from uuid import uuid4

from langchain.agents import AgentState, create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from mcp_prompts_adapters.langgraph import PromptMiddleware, prompt_node, prompt_tools
from tests.adapters.drivers import BaseDriver, Conversation


@tool
def lookup() -> str:
    """Look up the answer."""
    return "42"


def state_with(keys, base=MessagesState):
    return TypedDict("State", base.__annotations__ | dict.fromkeys(keys, Any))


def graph_of(*nodes, state=MessagesState, **options):
    """A graph that runs `nodes` in turn."""
    steps = [(f"step{number}", node) for number, node in enumerate(nodes)]
    return StateGraph(state).add_sequence(steps).add_edge(START, "step0").compile(**options)


def new_thread():
    return {"configurable": {"thread_id": uuid4().hex}}


class Driver(BaseDriver):
    answers_broken_json = False  # Such a call reaches no tool, and ends the agent's turn.

    def chat(self, **options):
        key = os.environ.get("OPENAI_API_KEY", "none")
        return ChatOpenAI(model=self.model_name, base_url=self.base_url, api_key=key, **options)

    async def task(self, prompt, arguments, **options):
        node = prompt_node(prompt, inputs=list(arguments), model=self.chat(), **options)
        result = await graph_of(node).ainvoke({"messages": []}, context=arguments)
        return result["messages"][-1].text

    def task_sync(self, prompt, arguments):
        node = prompt_node(prompt, inputs=list(arguments), model=self.chat())
        return graph_of(node).invoke({"messages": []}, context=arguments)["messages"][-1].text

    async def second_turn(self, question, prompt, arguments):
        agent = create_agent(self.chat())
        graph = graph_of(agent, prompt_node(prompt.bind(arguments)), agent)
        await graph.ainvoke({"messages": [question]})

    async def from_run(self, prompt, inputs, values):
        node = prompt_node(prompt, inputs=inputs, model=self.chat())
        await graph_of(node, state=state_with(values)).ainvoke(values)

    def standing(self, prompt, inputs):
        saver = InMemorySaver()
        middleware = [PromptMiddleware(prompt, inputs=inputs)]
        agent = create_agent(self.chat(), [lookup], middleware=middleware, checkpointer=saver)

        async def talk(questions, values, between=None):
            thread, streamed = new_thread(), []
            for question in questions:
                turn, modes = {"messages": [question], **values}, ["messages", "updates", "values"]
                streamed += [
                    chunk async for chunk in agent.astream(turn, thread, stream_mode=modes)
                ]
                if between:
                    between()
            return Conversation(repr(list(saver.list(thread))), repr(streamed))

        return talk

    async def with_tools(self, bridge, question, values, **options):
        tools, state = prompt_tools(bridge, **options), state_with(values, AgentState)
        agent = create_agent(self.chat(), tools, state_schema=state)
        await agent.ainvoke({"messages": [question], **values})
