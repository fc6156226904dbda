import os

from openai import AsyncOpenAI
from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent, ChatHistoryAgentThread
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion
from semantic_kernel.contents import ChatHistory
from semantic_kernel.functions import KernelArguments, KernelPlugin, kernel_function

from mcp_prompts_adapters.semantic_kernel import (
    PromptTemplate,
    prompt_function,
    prompt_plugin,
    to_chat_history,
)
from tests.adapters.drivers import BaseDriver, Conversation


@kernel_function
def lookup() -> str:
    """Look the answer up."""
    return "42"


class Driver(BaseDriver):
    has_sync = False
    standing_is_one_string = True
    tool_errors_raise = False

    def __init__(self, base_url, model_name="gpt-4o"):
        super().__init__(base_url, model_name)
        client = AsyncOpenAI(base_url=base_url, api_key=os.environ.get("OPENAI_API_KEY", "none"))
        self.service = OpenAIChatCompletion(model_name, async_client=client)
        self.kernel = Kernel(services=[self.service])

    def agent(self, *plugins, name="agent", **options):
        return ChatCompletionAgent(service=self.service, name=name, plugins=plugins, **options)

    async def task(self, prompt, arguments, **options):
        given = KernelArguments()
        given.update(arguments)  # As keywords, one named `self` would be refused.
        return str(await self.kernel.invoke(prompt_function(prompt, **options), given))

    async def second_turn(self, question, prompt, arguments):
        agent, history = self.agent(), ChatHistory()
        await agent.get_response(question, thread=ChatHistoryAgentThread(history))
        history = to_chat_history(await prompt.arender(arguments), after=history)
        await agent.get_response(thread=ChatHistoryAgentThread(history))

    async def from_run(self, prompt, inputs, values):
        await self.task(prompt, values, inputs=inputs)

    def standing(self, prompt, inputs):
        agent = self.agent(KernelPlugin("tools", functions=[lookup]))
        agent.prompt_template = PromptTemplate(prompt, inputs=inputs)

        async def talk(questions, values, between=None):
            history, streamed = ChatHistory(), []
            thread = ChatHistoryAgentThread(history)
            for question in questions:
                run = agent.invoke_stream(question, thread=thread, **values)
                streamed += [item.message.model_dump_json() async for item in run]
                if between:
                    between()
            return Conversation(history.serialize(), "\n".join(streamed))

        return talk

    async def with_tools(self, bridge, question, values, **options):
        agent = self.agent(prompt_plugin(bridge, **options))
        await agent.get_response(question, arguments=KernelArguments(**values))
