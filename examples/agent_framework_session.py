"""Microsoft Agent Framework: a standing prompt over a session, and a prompt as its second turn."""

import asyncio

from agent_framework import Agent
from agent_framework.openai import OpenAIChatCompletionClient
from common import MODEL, SERVER

from mcp_prompts_adapters.agent_framework import PromptProvider, to_messages
from mcp_prompts_bridge import Bridge


async def main() -> None:
    bridge = Bridge(SERVER)
    persona = PromptProvider(bridge.prompt("persona", as_system="all"), inputs=["tone"])
    agent = Agent(OpenAIChatCompletionClient(model=MODEL), context_providers=[persona])

    session = agent.create_session()
    session.state["tone"] = "calm"
    print((await agent.run("Where is my parcel?", session=session)).text)

    task = await bridge.aget_prompt("summarize", {"text": "My parcel is a week late."})
    print((await agent.run(to_messages(task), session=session)).text)


asyncio.run(main())
