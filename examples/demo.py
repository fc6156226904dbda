"""One prompt from an MCP server, with a worked example and images, through four frameworks."""

import asyncio

from common import MODEL, MODEL_INFO, SERVER

from mcp_prompts_bridge import Bridge, Prompt, Text

# Each function imports its own framework, so that it can be copied whole.


async def with_langgraph(prompt: Prompt) -> str:
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph

    from mcp_prompts_adapters.langgraph import prompt_node

    node = prompt_node(prompt, model=ChatOpenAI(model=MODEL))
    graph = StateGraph(MessagesState).add_node("ask", node).add_edge(START, "ask").compile()
    return (await graph.ainvoke({"messages": []}))["messages"][-1].text


async def with_openai_agents(prompt: Prompt) -> str:
    from agents import Agent, OpenAIChatCompletionsModel, Runner
    from openai import AsyncOpenAI

    from mcp_prompts_adapters.openai_agents import to_input

    agent = Agent(name="Painter", model=OpenAIChatCompletionsModel(MODEL, AsyncOpenAI()))
    return (await Runner.run(agent, to_input(await prompt.arender()))).final_output


async def with_autogen(prompt: Prompt) -> str:
    from autogen_agentchat.agents import AssistantAgent
    from autogen_ext.models.openai import OpenAIChatCompletionClient

    from mcp_prompts_adapters.autogen import to_task

    client = OpenAIChatCompletionClient(model=MODEL, model_info=MODEL_INFO)
    agent = AssistantAgent("painter", client, system_message=None)
    return (await agent.run(task=to_task(await prompt.arender()))).messages[-1].to_text()


async def with_semantic_kernel(prompt: Prompt) -> str:
    from semantic_kernel import Kernel
    from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion

    from mcp_prompts_adapters.semantic_kernel import prompt_function

    kernel = Kernel(services=[OpenAIChatCompletion(MODEL)])
    return str(await kernel.invoke(prompt_function(prompt)))


FRAMEWORKS = {
    "LangGraph": with_langgraph,
    "OpenAI Agents SDK": with_openai_agents,
    "AutoGen": with_autogen,
    "Semantic Kernel": with_semantic_kernel,
}


async def main() -> None:
    bridge = Bridge(SERVER)
    prompt = bridge.prompt("name_colour", {"language": "English"}, as_system="first")

    print(f"== The prompt {prompt.name!r} of examples/server.py")
    for message in (await prompt.arender()).messages:
        for part in message.parts:
            shown = (
                part.text if isinstance(part, Text) else f"[{part.mime_type}, {part.size} bytes]"
            )
            print(f"  {message.role:<10}{shown}")

    for name, ask in FRAMEWORKS.items():
        print(f"\n== {name}", flush=True)
        print(await ask(prompt))


if __name__ == "__main__":
    asyncio.run(main())
