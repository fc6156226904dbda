"""A crew's task that fetches its prompt each time it runs."""

import itertools
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from crewai import Agent, BaseLLM, Task, TaskOutput
from crewai.agents.agent_builder.base_agent import BaseAgent
from crewai.hooks.contexts import StepContext
from crewai.hooks.dispatch import HookAborted, InterceptionPoint, on
from crewai.tools import BaseTool
from crewai.utilities.crew.crew_context import get_crew_context
from pydantic import PrivateAttr

from mcp_prompts_bridge import ConfigError, Prompt, RenderedPrompt

from .._inputs import InputPicker, Inputs
from .._parts import Unsupported, carried, no_media, refusal, refuse_empty
from .._text import transcript
from ._messages import carried_by, survives_as_text
from ._splice import Splice

_LABEL = "The MCP prompt of this task, fetched when it runs."
_function_numbers = itertools.count()
_starting = threading.Lock()


def prompt_task(
    prompt: Prompt,
    *,
    inputs: Inputs = None,
    unsupported: Unsupported = "raise",
    expected_output: str = "What the task asks for.",
    description: str = "",
    **options: Any,
) -> Task:
    """A task that runs `prompt`, fetched once for each execution.

    Args:
        prompt: The prompt, with any fixed arguments bound.
        inputs: What to take from `kickoff(inputs=...)`. A function gets that mapping.
        unsupported: "describe" sends a line of text for a part that cannot be carried.
        expected_output: As for any `Task`.
        description: Text of your own, to follow the prompt. It is a template, as for any `Task`.
        **options: The other fields of `Task`, such as `agent` and `context`.
    """
    picker = InputPicker(prompt, inputs)
    options.setdefault("name", prompt.name)
    task = PromptTask(
        description=f"{_LABEL}\n\n{description}".rstrip(),
        expected_output=expected_output,
        **options,
    )
    # Copies and replays tell tasks apart by a key, and nothing but order identifies a function.
    inputs_identity = next(_function_numbers) if callable(inputs) else picker.keys
    identity = (
        description,
        expected_output,
        task.name,
        prompt,
        prompt.version,
        dict(prompt.arguments),
        inputs_identity,
    )
    key = sha256(repr(identity).encode()).hexdigest()
    task._recipe = _Recipe(prompt, picker, unsupported, task.description, key)
    return task


@dataclass(frozen=True)
class _Recipe:
    """What the copies of a task share."""

    prompt: Prompt
    picker: InputPicker
    unsupported: Unsupported
    description: str
    key: str


class PromptTask(Task):
    """Its description is a label, except while it runs: then it is the prompt's text.

    So the text is never interpolated, yet memory, planning and the output all see it.
    """

    _recipe: _Recipe = PrivateAttr()
    _kickoff: object = PrivateAttr(default=None)
    _values: Mapping[str, Any] = PrivateAttr(default_factory=dict)
    _resting_description: str | None = PrivateAttr(default=None)  # Set only while it runs.
    _text: str = PrivateAttr(default="")
    _splice: Splice | None = PrivateAttr(default=None)

    @property
    def key(self) -> str:
        return self._recipe.key

    def interpolate_inputs_and_add_conversation_history(self, inputs: dict[str, Any]) -> None:
        self._refuse_overlap()
        self._kickoff, self._values = get_crew_context(), dict(inputs)
        super().interpolate_inputs_and_add_conversation_history(inputs)

    def copy(  # type: ignore[override]
        self, agents: Sequence[BaseAgent], task_mapping: dict[str, Task]
    ) -> Task:
        copied = super().copy(agents, task_mapping)
        assert isinstance(copied, PromptTask)
        copied._recipe = self._recipe
        # A copy starts from the template, with nothing of a past or a running execution.
        copied.description, copied._input_description = self._recipe.description, None
        return copied

    def prompt(self) -> str:
        if self._resting_description is not None:
            text = super().prompt()
            if self._splice:
                return text.replace(self._text, self._splice.marked(self._text), 1)
            return text
        # Agent.execute_task was called directly, so there is no execution to splice into.
        rendered = self._recipe.prompt.render(self._arguments())
        with self._running(rendered, None):
            if not survives_as_text(rendered.messages):
                raise refusal(rendered, "it is more than text. Use a crew, or task.execute_sync().")
            return super().prompt()

    def _execute_core(
        self, agent: BaseAgent | None, context: str | None, tools: list[BaseTool] | None
    ) -> TaskOutput:
        with self._running(self._recipe.prompt.render(self._arguments()), agent):
            return super()._execute_core(agent, context, tools)

    async def _aexecute_core(
        self, agent: BaseAgent | None, context: str | None, tools: list[BaseTool] | None
    ) -> TaskOutput:
        with self._running(await self._recipe.prompt.arender(self._arguments()), agent):
            return await super()._aexecute_core(agent, context, tools)

    def _arguments(self) -> dict[str, Any]:
        # A kickoff without inputs skips interpolation; it must not inherit the last one's values.
        values = self._values if self._kickoff is get_crew_context() else {}
        return self._recipe.picker.pick(values)

    @contextmanager
    def _running(self, rendered: RenderedPrompt, agent: BaseAgent | None) -> Iterator[None]:
        refuse_empty(rendered)
        splice = self._splice_for(rendered, agent or self.agent)
        text = transcript(rendered, "CrewAI", "describe")
        with _starting:
            self._refuse_overlap()
            self._resting_description = resting = self.description
        # CrewAI downloads the spreadsheets that a description links to. This limits its search
        # to what the application wrote.
        self._record_input_description()
        self._text, self._splice = text, splice
        self.description = text + resting.removeprefix(_LABEL)
        try:
            with splice.installed() if splice else nullcontext():
                yield
        finally:
            self.description, self._text, self._splice = resting, "", None
            self._resting_description = None

    def _splice_for(self, rendered: RenderedPrompt, agent: BaseAgent | None) -> Splice | None:
        unsupported = self._recipe.unsupported
        if not isinstance(agent, Agent):
            carried(rendered, "A task with no CrewAI Agent", no_media, unsupported)
            return None
        if agent.planning_enabled:  # Its steps see the description alone.
            messages = carried(rendered, "A CrewAI agent that plans", no_media, unsupported)
        else:
            llm = agent.llm if isinstance(agent.llm, BaseLLM) else None
            messages = carried_by(llm, rendered, unsupported)
        return None if survives_as_text(messages) else Splice(messages)

    def _refuse_overlap(self) -> None:
        if self._resting_description is not None:
            raise ConfigError(
                "its task is running already. Give each concurrent kickoff a crew.copy().",
                prompt=self._recipe.prompt.name,
            )


@on(InterceptionPoint.PRE_STEP)
def _refuse_restored_task(step: StepContext) -> None:
    """A checkpoint gives every task back as a plain `Task`, which would run with the label."""
    task = step.task
    if type(task) is Task and (task._original_description or task.description).startswith(_LABEL):
        raise HookAborted(
            f"The task {task.name!r} lost its MCP prompt in a checkpoint. "
            "Put a new prompt_task(...) in its place in crew.tasks."
        )
