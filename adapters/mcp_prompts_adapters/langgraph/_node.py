"""A prompt as a node of a graph."""

import asyncio
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.language_models import LanguageModelLike
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.runtime import get_runtime

from mcp_prompts_bridge import ConfigError, Prompt, RenderedPrompt

from .._inputs import InputPicker, Inputs
from .._names import safe_name
from .._parts import Unsupported, refuse_empty
from ._asking import render_asking
from ._conversation import Conversation, Update
from ._messages import led_by, messages_for


def prompt_node(
    prompt: Prompt,
    *,
    inputs: Inputs = None,
    model: LanguageModelLike | None = None,
    standing: bool = False,
    output_key: str = "messages",
    on_missing: Literal["raise", "interrupt"] = "raise",
    unsupported: Unsupported = "raise",
) -> Runnable[Any, Any]:
    """A node that renders `prompt` each time that it runs, and adds it to the conversation.

    Args:
        prompt: The prompt, with any bound arguments.
        inputs: Keys of the state or the runtime context, a mapping of argument to key, or a
            function of the state. Nothing else leaves the graph.
        model: A chat model to call with the conversation. Its reply is added too.
        standing: Lead the model's call with the prompt, and store only the reply.
        output_key: The key of the state that holds the conversation.
        on_missing: "interrupt" asks for missing arguments. It needs a checkpointer.
        unsupported: "describe" sends a line of text for a part that cannot be carried.
    """
    if standing and model is None:
        raise ConfigError("standing=True needs a model= to lead.", prompt=prompt.name)
    if on_missing not in ("raise", "interrupt"):
        raise ConfigError('on_missing must be "raise" or "interrupt".', prompt=prompt.name)
    picker, asks = InputPicker(prompt, inputs), on_missing == "interrupt"
    node = _Node(prompt, picker, model, standing, output_key, asks, unsupported)
    return RunnableLambda(node.run, node.arun, name=safe_name(prompt.name))


@dataclass(frozen=True)
class _Node:
    prompt: Prompt
    picker: InputPicker
    model: LanguageModelLike | None
    standing: bool
    output_key: str
    asks: bool
    unsupported: Unsupported

    def run(self, state: Any, config: RunnableConfig) -> Update:
        conversation = Conversation(self.prompt, self.output_key, state, config)
        messages = self._messages(self._render(state))
        if self.model is None:
            return conversation.adding(messages, [])
        reply = self.model.invoke(self._request(conversation, messages), config)
        return self._update(conversation, messages, reply)

    async def arun(self, state: Any, config: RunnableConfig) -> Update:
        conversation = Conversation(self.prompt, self.output_key, state, config)
        messages = self._messages(await self._arender(state))
        if self.model is None:
            return conversation.adding(messages, [])
        reply = await self.model.ainvoke(self._request(conversation, messages), config)
        return self._update(conversation, messages, reply)

    def _render(self, state: Any) -> RenderedPrompt:
        if self.asks:
            return render_asking(self.prompt, self._arguments(state), self.picker.keys)
        return self.prompt.render(self._arguments(state))

    async def _arender(self, state: Any) -> RenderedPrompt:
        if self.asks:
            return await asyncio.to_thread(self._render, state)
        return await self.prompt.arender(self._arguments(state))

    def _arguments(self, state: Any) -> dict[str, Any]:
        try:
            context = get_runtime().context
        except (AttributeError, KeyError):  # Invoked on its own, outside a graph.
            context = None
        return self.picker.pick(state, scopes=[state, context], allow_missing=self.asks)

    def _messages(self, rendered: RenderedPrompt) -> list[BaseMessage]:
        if self.model is not None and not self.standing:
            refuse_empty(rendered)
        return messages_for(self.model, rendered, self.unsupported)

    def _request(self, conversation: Conversation, prompt: list[BaseMessage]) -> list[BaseMessage]:
        if self.standing:
            return led_by(prompt, conversation.history)
        return conversation.joined_by(prompt)

    def _update(self, conversation: Conversation, prompt: list[BaseMessage], reply: Any) -> Update:
        if not isinstance(reply, BaseMessage | str):
            raise ConfigError(
                f"model= must give a message or text, not {type(reply).__name__}. "
                "For structured output, use prompt_template(prompt) | model.",
                prompt=self.prompt.name,
            )
        message = AIMessage(reply) if isinstance(reply, str) else reply
        return conversation.adding([] if self.standing else prompt, [message])
