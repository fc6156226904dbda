"""How many of the 20 fidelity cases reach the model through each framework's own MCP support.

Each framework's result goes to its model as directly as its types allow. Agent Framework and
Pydantic AI need the 2.x line, and the others 1.x. AutoGen and CrewAI convert no prompts.
"""

import asyncio
import logging
import os
from importlib.metadata import version

from benchmarks.harness import row, table
from tests.support.judge import judge
from tests.support.recorder import Recorder
from tests.support.servers import CASES, script

SERVER = script("replay_server.py")


async def langchain(name, arguments):
    from langchain_mcp_adapters.client import MultiServerMCPClient
    from langchain_openai import ChatOpenAI

    client = MultiServerMCPClient({"server": {**SERVER, "transport": "stdio"}})
    messages = await client.get_prompt("server", name, arguments=arguments)
    await ChatOpenAI(model="gpt-4o").ainvoke(messages)


async def openai_agents(name, arguments):
    from agents import Agent, Runner
    from agents.mcp import MCPServerStdio

    async with MCPServerStdio(SERVER) as server:
        result = await server.get_prompt(name, arguments)
    await Runner.run(Agent(name="a", model="gpt-4o"), result.messages[0].content.text)


async def semantic_kernel(name, arguments):
    from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion
    from semantic_kernel.connectors.mcp import MCPStdioPlugin
    from semantic_kernel.contents import ChatHistory

    async with MCPStdioPlugin("server", **SERVER) as plugin:
        history = ChatHistory(messages=await plugin.get_prompt(name, **arguments))
    service = OpenAIChatCompletion(ai_model_id="gpt-4o")
    await service.get_chat_message_content(history, service.instantiate_prompt_execution_settings())


async def agent_framework(name, arguments):
    from agent_framework import Agent, MCPStdioTool
    from agent_framework.openai import OpenAIChatCompletionClient

    async with MCPStdioTool("server", **SERVER) as tool:
        text = await tool.get_prompt(name, **arguments)
    await Agent(OpenAIChatCompletionClient(model="gpt-4o")).run(text)


async def pydantic_ai(name, arguments):
    from fastmcp.client.transports import StdioTransport
    from pydantic_ai import Agent
    from pydantic_ai.mcp import MCPToolset

    async with MCPToolset(StdioTransport(**SERVER, keep_alive=False)) as toolset:
        result = await toolset.get_prompt(name, arguments)
    await Agent("openai-chat:gpt-4o").run([message.content for message in result.messages])


async def arrives_whole(case, way, recorder):
    recorder.requests.clear()
    try:
        await way(case["name"], case["call"])
    except ImportError:
        raise
    except Exception:
        return False
    return judge(case, recorder.requests[0]) is None


async def main():
    logging.disable(logging.CRITICAL)
    ways = [langchain, openai_agents, semantic_kernel]
    table(f"Own MCP support, on mcp {version('mcp')}", "framework", "whole, of 20", "which")
    with Recorder() as recorder:
        os.environ.update(OPENAI_BASE_URL=recorder.url, OPENAI_API_KEY="none")
        for way in ways if version("mcp") < "2" else [agent_framework, pydantic_ai]:
            whole = [case["name"] for case in CASES if await arrives_whole(case, way, recorder)]
            row(way.__name__, len(whole), ", ".join(whole))


if __name__ == "__main__":
    asyncio.run(main())
