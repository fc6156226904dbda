"""How each adapter's time grows: converting, making tools, and whole runs to the recorder."""

import asyncio
import logging
from functools import partial
from importlib import import_module
from importlib.util import find_spec

from benchmarks.growth import BYTES, MESSAGES, PROMPTS, PROSE, definitions, prose, served
from benchmarks.harness import growth, growth_table
from mcp_prompts_bridge import Bridge
from tests.adapters import drivers
from tests.support.recorder import Recorder
from tests.support.servers import case

CONVERTERS = {"openai_agents": "to_input", "semantic_kernel": "to_chat_history"}


def conversation(count):
    turns = [("assistant" if left % 2 else "user", PROSE) for left in reversed(range(count))]
    return served(case("p", *turns)).prompt("p")


def monologue(count):
    return served(case("p", *[PROSE] * count)).prompt("p")


def long_text(size):
    return served(case("p", prose(size))).prompt("p")


async def measure(framework, recorder):
    adapter = import_module(f"mcp_prompts_adapters.{framework}")
    convert = getattr(adapter, CONVERTERS.get(framework, "to_messages"))
    make_tools = getattr(adapter, "prompt_tools", None) or adapter.prompt_plugin
    driver = drivers.load(framework)(recorder.url)

    def converting(count):
        return partial(convert, conversation(count).render())

    def task(prompt):
        return partial(driver.task, prompt, {})

    def task_sync(prompt):
        return partial(asyncio.to_thread, driver.task_sync, prompt, {})

    def standing(prompt):
        return partial(driver.standing(prompt, []), ["Go on."], {})

    async def runs(work, run, make_conversation=conversation):
        await growth(
            f"{framework}: {work}", "messages", MESSAGES, lambda n: run(make_conversation(n))
        )
        await growth(f"{framework}: {work}", "bytes", BYTES, lambda size: run(long_text(size)))
        recorder.requests.clear()

    def tools(count):
        bridge = Bridge()
        bridge.catalog.add(definitions(count))
        return partial(make_tools, bridge)

    await growth(f"{framework}: converting", "messages", MESSAGES, converting)
    await runs("a task, async", task)
    if driver.has_sync:
        await runs("a task, sync", task_sync)
    if driver.has_standing:
        await runs("a standing prompt", standing, monologue)
    await growth(f"{framework}: making tools", "prompts", PROMPTS, tools)


async def main():
    logging.disable(logging.WARNING)
    has_crewai = find_spec("crewai") is not None
    growth_table("Growth of the CrewAI adapter" if has_crewai else "Growth of the adapters")
    with Recorder() as recorder:
        for framework in drivers.FRAMEWORKS:
            if (framework == "crewai") == has_crewai:
                await measure(framework, recorder)


if __name__ == "__main__":
    asyncio.run(main())
