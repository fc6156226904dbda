"""OpenAI Agents SDK: a server supplies an agent's instructions, and then its task."""

from agents import Agent, OpenAIChatCompletionsModel, Runner
from common import MODEL, SERVER
from openai import AsyncOpenAI

from mcp_prompts_adapters.openai_agents import instructions, to_input
from mcp_prompts_bridge import Bridge

bridge = Bridge(SERVER)
agent = Agent(
    name="Support",
    # Fetched once per run. Of the run's context, the server gets only "tone".
    instructions=instructions(bridge.prompt("persona"), inputs=["tone"]),
    model=OpenAIChatCompletionsModel(MODEL, AsyncOpenAI()),
)

task = bridge.get_prompt("summarize", {"text": "My parcel is a week late, and nobody answers."})
result = Runner.run_sync(agent, to_input(task), context={"tone": "calm", "customer": "4711"})
print(result.final_output)
