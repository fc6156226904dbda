import json
import os
import warnings

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient

from mcp_prompts_adapters.autogen import PromptContext, TaskContext, prompt_tools, to_task
from tests.adapters.drivers import BaseDriver, Conversation

MODEL_INFO = {
    "family": "unknown",
    "vision": True,
    "function_calling": True,
    "json_output": False,
    "structured_output": False,
    "multiple_system_messages": True,
}


async def lookup() -> str:
    """Look the answer up."""
    return "42"


class Driver(BaseDriver):
    has_sync = False
    cannot_carry = frozenset({"audio", "file"})
    has_run_values = False
    standing_takes_inputs = False
    tool_errors_raise = False

    def __init__(self, base_url, model_name="gpt-4o", **model_info):
        super().__init__(base_url, model_name)
        warnings.filterwarnings("ignore", "Resolved model mismatch")  # It wants a dated name.
        self.client = OpenAIChatCompletionClient(
            model=model_name,
            base_url=base_url,
            api_key=os.environ.get("OPENAI_API_KEY", "none"),
            model_info=MODEL_INFO | model_info,
        )

    def agent(self, name="agent", **options):
        return AssistantAgent(name, self.client, system_message=None, **options)

    async def task(self, prompt, arguments, **options):
        result = await self.agent().run(task=to_task(await prompt.arender(arguments), **options))
        return result.messages[-1].content

    async def second_turn(self, question, prompt, arguments):
        agent = self.agent(model_context=TaskContext())
        await agent.run(task=question)
        await agent.run(task=to_task(await prompt.arender(arguments)))

    async def from_run(self, prompt, inputs, values):
        await self.task(bound(prompt, inputs, values), {})

    def standing(self, prompt, inputs):
        async def talk(questions, values, between=None):
            state, streamed = None, []
            for question in questions:
                # An agent is one conversation, so each turn loads it into a new one.
                agent = self.agent(
                    model_context=PromptContext(bound(prompt, inputs, values)),
                    tools=[lookup],
                    max_tool_iterations=2,
                    model_client_stream=True,
                )
                if state:
                    await agent.load_state(json.loads(state))
                streamed += [e.model_dump_json() async for e in agent.run_stream(task=question)]
                state = json.dumps(await agent.save_state())
                if between:
                    between()
            return Conversation(state, "\n".join(streamed))

        return talk

    async def with_tools(self, bridge, question, values, **options):
        tools = prompt_tools(bridge, **options)
        await self.agent(tools=tools, max_tool_iterations=5, metadata=values).run(task=question)


def bound(prompt, inputs, values):
    keys = inputs if isinstance(inputs, dict) else {key: key for key in inputs}
    return prompt.bind({argument: values[key] for argument, key in keys.items()})
