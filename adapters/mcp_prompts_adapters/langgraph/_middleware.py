"""A standing prompt for LangChain's `create_agent`."""

import itertools
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any, NotRequired, Self, TypedDict, cast

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import PrivateStateAttr
from langgraph.channels import UntrackedValue

from mcp_prompts_bridge import Prompt, RenderedPrompt

from .._inputs import InputPicker, Inputs
from .._parts import Unsupported
from .._runs import OncePerRun
from ._messages import led_by, messages_for

_RUN_KEY = "mcp_prompts_run"
_numbers = itertools.count(1)


class _Run(str):
    """Stands for one invoke. It is an empty string, so a streamed state stays serialisable."""


class _RunChannel(UntrackedValue[_Run]):
    """Holds a new `_Run` whenever a graph starts or resumes, and is never checkpointed."""

    def from_checkpoint(self, checkpoint: _Run) -> Self:
        channel = super().from_checkpoint(checkpoint)
        channel.update([_Run()])
        return channel


class PromptMiddleware(AgentMiddleware[Any, Any]):
    """Leads every model call with a prompt that is fetched once per invoke and never stored.

    Args:
        prompt: The prompt, with any bound arguments.
        inputs: Keys of the state or the runtime context, a mapping of argument to key, or a
            function of the state. Nothing else leaves the agent.
        unsupported: "describe" sends a line of text for a part that cannot be carried.
    """

    def __init__(
        self, prompt: Prompt, *, inputs: Inputs = None, unsupported: Unsupported = "raise"
    ):
        self._picker = InputPicker(prompt, inputs)
        self._renders = OncePerRun(prompt)
        self._unsupported: Unsupported = unsupported
        self._name = f"PromptMiddleware_{next(_numbers)}"
        # An agent discards an input key that nobody declares.
        keys: dict[str, Any] = dict.fromkeys(self._picker.keys.values(), NotRequired[Any])
        keys[_RUN_KEY] = NotRequired[Annotated[_Run, _RunChannel, PrivateStateAttr]]
        self.state_schema = cast(Any, TypedDict)("PromptState", keys)

    @property
    def name(self) -> str:
        """Distinct for each instance, as `create_agent` demands."""
        return self._name

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        rendered = self._renders.render(_run_of(request), partial(self._arguments, request))
        return handler(self._led(request, rendered))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        rendered = await self._renders.arender(_run_of(request), partial(self._arguments, request))
        return await handler(self._led(request, rendered))

    def _arguments(self, request: ModelRequest[Any]) -> dict[str, Any]:
        context = getattr(request.runtime, "context", None)
        return self._picker.pick(request.state, scopes=[request.state, context])

    def _led(self, request: ModelRequest[Any], rendered: RenderedPrompt) -> ModelRequest[Any]:
        # Not in `system_message`, which later middleware may replace.
        prompt = messages_for(request.model, rendered, self._unsupported)
        return request.override(messages=cast(Any, led_by(prompt, request.messages)))


def _run_of(request: ModelRequest[Any]) -> object:
    return request.state.get(_RUN_KEY, request)
