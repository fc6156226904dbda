"""The adapters against each framework's own way to use an MCP prompt. It needs mcp 1.x."""

import asyncio
from functools import partial
from statistics import median
from time import perf_counter

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool
from agents.mcp import MCPServerStreamableHttp
from langchain_mcp_adapters.client import MultiServerMCPClient
from openai import AsyncOpenAI

from benchmarks.client import ARGUMENTS, FAR_AWAY, NAME, REPLAY
from benchmarks.harness import compare, comparison, race
from mcp_prompts_adapters.langgraph import to_messages
from mcp_prompts_adapters.openai_agents import instructions
from mcp_prompts_bridge import Bridge
from tests.support.recorder import Recorder, ToolCall
from tests.support.servers import over_http


async def fetch_and_convert(entry, target):
    client = MultiServerMCPClient({"server": entry})

    async def theirs():
        await client.get_prompt("server", NAME, arguments=ARGUMENTS)

    async def ours():
        to_messages(await bridge.aget_prompt(NAME, ARGUMENTS))

    async with Bridge(entry) as bridge:
        times = await race(theirs, ours, calls=10)
    transport = "HTTP" if "url" in entry else "stdio"
    compare(f"fetch and convert, {transport}", "langchain-mcp-adapters", *times, target)


@function_tool
def lookup() -> str:
    return "42"


async def prompt_time_in_a_run(recorder, give_instructions):
    """The seconds that a run of ten model calls spends on getting its instructions."""
    spent = 0

    async def timed(context, agent):
        nonlocal spent
        started = perf_counter()
        text = await give_instructions(context, agent)
        spent += perf_counter() - started
        return text

    recorder.script = [ToolCall("lookup")] * 9
    async with AsyncOpenAI(base_url=recorder.url, api_key="none") as client:
        model = OpenAIChatCompletionsModel("gpt-4o", client)
        await Runner.run(Agent(name="a", instructions=timed, model=model, tools=[lookup]), "Go.")
    return spent


async def agent_run(url):
    async def dynamic(context, agent):
        return (await server.get_prompt(NAME, ARGUMENTS)).messages[0].content.text

    async with MCPServerStreamableHttp({"url": url}) as server, Bridge(url) as bridge:
        ways = dynamic, instructions(bridge.prompt(NAME, ARGUMENTS))
        with Recorder() as recorder:
            run = partial(prompt_time_in_a_run, recorder)
            rounds = [[await run(way) for way in ways] for _ in range(8)]
    work = "time on the prompt in a run of 10 model calls, server 20 ms away"
    compare(work, "Agents SDK, held server", *map(median, zip(*rounds[1:], strict=True)), 8)


async def main():
    comparison("The adapters")
    with over_http(REPLAY) as url, over_http(FAR_AWAY) as far:
        await fetch_and_convert({**REPLAY, "transport": "stdio"}, 100)
        await fetch_and_convert({"url": url, "transport": "streamable_http"}, 20)
        await agent_run(far)


if __name__ == "__main__":
    asyncio.run(main())
