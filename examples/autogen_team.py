"""AutoGen: a prompt as a team's task, and a standing prompt for one of its members."""

import asyncio

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient
from common import MODEL, MODEL_INFO, SERVER

from mcp_prompts_adapters.autogen import PromptContext, to_task
from mcp_prompts_bridge import Bridge


async def main() -> None:
    bridge = Bridge(SERVER)
    client = OpenAIChatCompletionClient(model=MODEL, model_info=MODEL_INFO)
    persona = bridge.prompt("persona", {"tone": "calm"}, as_system="all")

    writer = AssistantAgent("writer", client, system_message=None)
    support = AssistantAgent(
        "support", client, system_message=None, model_context=PromptContext(persona)
    )
    team = RoundRobinGroupChat([writer, support], max_turns=2)

    task = await bridge.aget_prompt("summarize", {"text": "My parcel is a week late."})
    result = await team.run(task=to_task(task), output_task_messages=False)
    for message in result.messages:
        print(f"== {message.source}\n{message.to_text()}\n")


asyncio.run(main())
