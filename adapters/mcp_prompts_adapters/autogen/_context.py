"""Model contexts that wrap the one in which an agent keeps its conversation."""

from collections.abc import Mapping
from typing import Any

from autogen_core.model_context import ChatCompletionContext, UnboundedChatCompletionContext
from autogen_core.models import LLMMessage, SystemMessage, UserMessage

from mcp_prompts_bridge import Prompt

from .._leading import split_leading
from .._parts import Unsupported
from .._runs import OncePerRun
from ._messages import ExactImage, to_messages


class TaskContext(ChatCompletionContext):
    """A model context for a conversation that prompts join as tasks.

    The model gets each system text once, ahead of the conversation, and images keep their bytes
    through `load_state`. `inner` holds the conversation, and by default all of it.
    """

    def __init__(self, inner: ChatCompletionContext | None = None):
        super().__init__()
        self._inner = UnboundedChatCompletionContext() if inner is None else inner

    async def add_message(self, message: LLMMessage) -> None:
        await self._inner.add_message(message)

    async def get_messages(self) -> list[LLMMessage]:
        messages = await self._inner.get_messages()
        system = {message.content: message for message in messages if _is_system(message)}
        return [*system.values(), *(message for message in messages if not _is_system(message))]

    async def clear(self) -> None:
        await self._inner.clear()

    async def save_state(self) -> Mapping[str, Any]:
        return await self._inner.save_state()

    async def load_state(self, state: Mapping[str, Any]) -> None:
        await self._inner.load_state(_with_exact_images(state))


class PromptContext(TaskContext):
    """A model context in which a standing prompt leads every model call and is never stored.

    The prompt is fetched once per run: from an incoming message, a reset or a reload to the next.

    Args:
        prompt: The prompt, with its arguments bound.
        inner: The context that holds the conversation. By default, an unbounded one.
        unsupported: "describe" sends a line of text for a part that cannot be carried.
    """

    def __init__(
        self,
        prompt: Prompt,
        inner: ChatCompletionContext | None = None,
        *,
        unsupported: Unsupported = "raise",
    ):
        super().__init__(inner)
        self._renders = OncePerRun(prompt)
        self._unsupported = unsupported
        self._run = _Run()

    async def add_message(self, message: LLMMessage) -> None:
        if isinstance(message, UserMessage | SystemMessage):  # The rest are the agent's own.
            self._run = _Run()
        await super().add_message(message)

    async def get_messages(self) -> list[LLMMessage]:
        rendered = await self._renders.arender(self._run)
        system, examples = (to_messages(p, unsupported=self._unsupported) for p in rendered.split())
        # Some models take system messages only as one block at the start.
        task_system, conversation = split_leading(await super().get_messages(), _is_system)
        more_system = [message for message in task_system if message not in system]
        return [*system, *more_system, *examples, *conversation]

    async def clear(self) -> None:
        self._run = _Run()
        await super().clear()

    async def load_state(self, state: Mapping[str, Any]) -> None:
        self._run = _Run()
        await super().load_state(state)


class _Run:
    """Stands for a run, for which AutoGen has no object."""


def _is_system(message: LLMMessage) -> bool:
    return isinstance(message, SystemMessage)


def _with_exact_images(state: Any) -> Any:
    """Saved state with its images already built, which keeps AutoGen from re-encoding them."""
    if isinstance(state, list):
        return [_with_exact_images(item) for item in state]
    if not isinstance(state, Mapping):
        return state
    if state.get("type") == "UserMessage" and isinstance(parts := state["content"], list):
        exact = [ExactImage(part["data"]) if isinstance(part, Mapping) else part for part in parts]
        return {**state, "content": exact}
    return {key: _with_exact_images(value) for key, value in state.items()}
