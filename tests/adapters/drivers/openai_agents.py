import os
from uuid import uuid4

from agents import (
    Agent,
    OpenAIChatCompletionsModel,
    RunConfig,
    Runner,
    SQLiteSession,
    function_tool,
)
from openai import AsyncOpenAI

from mcp_prompts_adapters.openai_agents import input_filter, instructions, prompt_tools, to_input
from tests.adapters.drivers import BaseDriver, Conversation


@function_tool
async def lookup() -> str:
    """Look up the answer."""
    return "42"


class Driver(BaseDriver):
    api = OpenAIChatCompletionsModel

    def agent(self, name="Helper", **options):
        key = os.environ.get("OPENAI_API_KEY", "none")
        client = AsyncOpenAI(base_url=self.base_url, api_key=key)
        return Agent(name=name, model=self.api(self.model_name, client), **options)

    async def task(self, prompt, arguments, **options):
        items = to_input(await prompt.arender(arguments), **options)
        return (await Runner.run(self.agent(), items)).final_output

    def task_sync(self, prompt, arguments):
        return Runner.run_sync(self.agent(), to_input(prompt.render(arguments))).final_output

    async def second_turn(self, question, prompt, arguments):
        agent, session = self.agent(), SQLiteSession(uuid4().hex)
        await Runner.run(agent, question, session=session)
        system, task = (await prompt.arender(arguments)).split()
        await Runner.run(agent.clone(instructions=system.text), to_input(task), session=session)

    async def from_run(self, prompt, inputs, values):
        agent = self.agent(instructions=instructions(prompt, inputs=inputs))
        await Runner.run(agent, "Go on.", context=values)

    def standing(self, prompt, inputs):
        agent = self.agent(tools=[lookup])
        config = RunConfig(call_model_input_filter=input_filter(prompt, inputs=inputs, agent=agent))

        async def talk(questions, values, between=None):
            session, streamed = SQLiteSession(uuid4().hex), []
            for question in questions:
                run = Runner.run_streamed(
                    agent, question, context=values, session=session, run_config=config
                )
                streamed += [event async for event in run.stream_events()]
                if between:
                    between()
            stored = [await session.get_items(), run.to_input_list(), run.to_state().to_json()]
            return Conversation(repr(stored), repr(streamed))

        return talk

    async def with_tools(self, bridge, question, values, **options):
        agent = self.agent(tools=prompt_tools(bridge, **options))
        await Runner.run(agent, question, context=values)
