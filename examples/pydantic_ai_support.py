"""Pydantic AI: a standing prompt fed by the run's dependencies, and a prompt as the task."""

from dataclasses import dataclass

from common import MODEL, SERVER
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel

from mcp_prompts_adapters.pydantic_ai import PromptCapability, to_messages
from mcp_prompts_bridge import Bridge


@dataclass
class Customer:
    tone: str
    number: str  # `inputs` does not name it, so the server never gets it.


bridge = Bridge(SERVER)
persona = PromptCapability(bridge.prompt("persona", as_system="all"), inputs=["tone"])
agent = Agent(OpenAIChatModel(MODEL), deps_type=Customer, capabilities=[persona])

task = bridge.get_prompt("summarize", {"text": "My parcel is a week late."})
print(agent.run_sync(message_history=to_messages(task), deps=Customer("calm", "4711")).output)
