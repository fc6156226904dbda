import json
import os

from agent_framework import Agent, AgentSession
from agent_framework.openai import OpenAIChatCompletionClient

from mcp_prompts_adapters.agent_framework import PromptProvider, prompt_tools, to_messages
from tests.adapters.drivers import BaseDriver, Conversation


def lookup() -> str:
    """Look the answer up."""
    return "42"


def session_with(values):
    session = AgentSession()
    session.state.update(values)
    return session


class Driver(BaseDriver):
    has_sync = False

    def client(self, kind=OpenAIChatCompletionClient):
        key = os.environ.get("OPENAI_API_KEY", "none")
        return kind(model=self.model_name, base_url=self.base_url, api_key=key)

    async def task(self, prompt, arguments, **options):
        messages = to_messages(await prompt.arender(arguments), **options)
        return (await Agent(self.client(), "Be of help.").run(messages)).text

    async def second_turn(self, question, prompt, arguments):
        agent, session = Agent(self.client()), AgentSession()
        await agent.run(question, session=session)
        system, task = (await prompt.arender(arguments)).split()
        await agent.run(to_messages(task), session=session, options={"instructions": system.text})

    async def from_run(self, prompt, inputs, values):
        agent = Agent(self.client(), context_providers=[PromptProvider(prompt, inputs=inputs)])
        await agent.run("Go on.", session=session_with(values))

    def standing(self, prompt, inputs):
        provider = PromptProvider(prompt, inputs=inputs)
        agent = Agent(self.client(), tools=[lookup], context_providers=[provider])

        async def talk(questions, values, between=None):
            stored, streamed = json.dumps(session_with(values).to_dict()), []
            for question in questions:
                session = AgentSession.from_dict(json.loads(stored))
                stream = agent.run(question, session=session, stream=True)
                streamed += [update.to_json() async for update in stream]
                streamed.append((await stream.get_final_response()).to_json())
                stored = json.dumps(session.to_dict())
                if between:
                    between()
            return Conversation(stored, "".join(streamed))

        return talk

    async def with_tools(self, bridge, question, values, **options):
        agent = Agent(self.client(), tools=prompt_tools(bridge, **options))
        await agent.run(question, session=session_with(values), function_invocation_kwargs=values)
