import asyncio
import os

from crewai import LLM, Agent, Crew, Task
from crewai.events.event_listener import event_listener

from mcp_prompts_adapters.crewai import prompt_task, prompt_tools, to_messages
from tests.adapters.drivers import BaseDriver

# Until a crew says otherwise, a thread prints a panel for each kickoff, past pytest's capture.
event_listener.formatter.verbose = False


class Driver(BaseDriver):
    has_standing = False
    strict_schemas = True

    def llm(self, **options):
        key = os.environ.get("OPENAI_API_KEY", "none")
        return LLM(
            self.model_name, provider="openai", base_url=self.base_url, api_key=key, **options
        )

    def agent(self, role="Helper", llm=None, **options):
        return Agent(role=role, goal="Help", backstory="Able.", llm=llm or self.llm(), **options)

    def crew(self, *tasks, **options):
        return Crew(agents=list({task.agent: None for task in tasks}), tasks=list(tasks), **options)

    async def task(self, prompt, arguments, **options):
        task = prompt_task(prompt, inputs=list(arguments), agent=self.agent(), **options)
        return (await self.crew(task).akickoff(inputs=arguments)).raw

    def task_sync(self, prompt, arguments):
        task = prompt_task(prompt, inputs=list(arguments), agent=self.agent())
        return self.crew(task).kickoff(inputs=arguments).raw

    async def second_turn(self, question, prompt, arguments):
        agent = self.agent()
        answer = await agent.kickoff_async(question)
        history = [
            {"role": "user", "content": question},
            {"role": "assistant", "content": answer.raw},
        ]
        system, task = (await prompt.arender(arguments)).split()
        await agent.kickoff_async([*to_messages(system), *history, *to_messages(task)])

    async def from_run(self, prompt, inputs, values):
        crew = self.crew(prompt_task(prompt, inputs=inputs, agent=self.agent()))
        await asyncio.to_thread(crew.kickoff, inputs=values)

    async def with_tools(self, bridge, question, values, **options):
        agent = self.agent(tools=prompt_tools(bridge, **options))
        task = Task(description=question, expected_output="An answer", agent=agent)
        await self.crew(task).akickoff(inputs=values)
