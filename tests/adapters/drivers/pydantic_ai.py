import os

from pydantic_ai import Agent, AgentRunResultEvent
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from mcp_prompts_adapters.pydantic_ai import PromptCapability, prompt_tools, to_messages
from tests.adapters.drivers import BaseDriver, Conversation


def lookup() -> str:
    """Look the answer up."""
    return "42"


class Driver(BaseDriver):
    def model(self, kind=OpenAIChatModel):
        key = os.environ.get("OPENAI_API_KEY", "none")
        return kind(self.model_name, provider=OpenAIProvider(base_url=self.base_url, api_key=key))

    async def task(self, prompt, arguments, **options):
        messages = to_messages(await prompt.arender(arguments), **options)
        agent = Agent(self.model(), instructions="Be of help.")
        return (await agent.run(message_history=messages)).output

    def task_sync(self, prompt, arguments):
        agent = Agent(self.model(), instructions="Be of help.")
        return agent.run_sync(message_history=to_messages(prompt.render(arguments))).output

    async def second_turn(self, question, prompt, arguments):
        agent = Agent(self.model())
        history = (await agent.run(question)).all_messages()
        system, task = (await prompt.arender(arguments)).split()
        await agent.run(message_history=history + to_messages(task), instructions=system.text)

    async def from_run(self, prompt, inputs, values):
        agent = Agent(self.model(), capabilities=[PromptCapability(prompt, inputs=inputs)])
        await agent.run("Go on.", deps=values)

    def standing(self, prompt, inputs):
        capability = PromptCapability(prompt, inputs=inputs)
        agent = Agent(self.model(), tools=[lookup], capabilities=[capability])

        async def talk(questions, values, between=None):
            stored, streamed = b"[]", []
            for question in questions:
                history = ModelMessagesTypeAdapter.validate_json(stored)
                run = agent.run_stream_events(question, message_history=history, deps=values)
                async with run as events:
                    async for event in events:
                        streamed.append(repr(event))
                        if isinstance(event, AgentRunResultEvent):
                            stored = event.result.all_messages_json()
                if between:
                    between()
            return Conversation(stored.decode(), "".join(streamed))

        return talk

    async def with_tools(self, bridge, question, values, **options):
        await Agent(self.model(), tools=prompt_tools(bridge, **options)).run(question, deps=values)
