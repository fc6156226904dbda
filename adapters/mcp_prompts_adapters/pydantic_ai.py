"""MCP prompts in Pydantic AI. See docs/pydantic-ai.md."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from typing import Any, Self, Unpack

from mcp_prompts_bridge import Bridge, Message, Part, Prompt, RenderedPrompt, Text

from ._extras import needs_extra
from ._inputs import InputPicker, Inputs
from ._leading import split_leading
from ._parts import Unsupported, carried, is_text, user_media_with_files
from ._tools import BadCallError, Filters, PromptTool, list_tools, result_text

with needs_extra("pydantic-ai"):
    from pydantic_ai import ModelRetry, RunContext, Tool, ToolReturn
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.messages import (
        BinaryContent,
        InstructionPart,
        ModelMessage,
        ModelRequest,
        ModelResponse,
        SystemPromptPart,
        TextPart,
        UserContent,
        UserPromptPart,
    )
    from pydantic_ai.models import ModelRequestContext
    from pydantic_core import SchemaValidator, core_schema

__all__ = ["PromptCapability", "prompt_tools", "to_messages"]

_FRAMEWORK = "Pydantic AI"
_CARRIES = user_media_with_files("application/", "video/")
_STANDING = "mcp_standing_prompt"
_EPOCH = datetime.fromtimestamp(0, UTC)


def to_messages(
    rendered: RenderedPrompt, *, unsupported: Unsupported = "raise"
) -> list[ModelMessage]:
    """Messages for `message_history=`. A run with no further prompt answers them."""
    messages = _converted(_carried(rendered, unsupported))
    if messages and isinstance(messages[-1], ModelResponse):
        # Otherwise a run would give the prompt's last words as its output, with no model call.
        messages.append(ModelRequest([]))
    return messages


def _carried(rendered: RenderedPrompt, unsupported: Unsupported) -> list[Message]:
    return carried(rendered, _FRAMEWORK, _CARRIES, unsupported)


def _converted(messages: Sequence[Message]) -> list[ModelMessage]:
    converted: list[ModelMessage] = []
    for is_response, run in groupby(messages, lambda message: message.role == "assistant"):
        if is_response:
            converted.append(ModelResponse([TextPart(message.text) for message in run]))
        else:
            converted.append(ModelRequest([_request_part(message) for message in run]))
    return converted


def _request_part(message: Message) -> SystemPromptPart | UserPromptPart:
    if message.role == "system":
        return SystemPromptPart(message.text)
    if is_text(message):
        return UserPromptPart(message.text)
    return UserPromptPart([_content(part) for part in message.parts])


def _content(part: Part) -> UserContent:
    if isinstance(part, Text):
        return part.text
    return BinaryContent.narrow_type(BinaryContent(part.data, media_type=part.mime_type))


class PromptCapability(AbstractCapability[Any]):
    """A standing prompt: it leads every model call, is fetched once per run, and is never stored.

    Args:
        prompt: The prompt, with any fixed arguments bound.
        inputs: What to take from `ctx.deps`, by key or attribute. A function gets the `RunContext`.
        unsupported: "describe" sends a line of text for a part that cannot be carried.
    """

    def __init__(
        self, prompt: Prompt, *, inputs: Inputs = None, unsupported: Unsupported = "raise"
    ):
        self._prompt = prompt
        self._picker = InputPicker(prompt, inputs)
        self._unsupported: Unsupported = unsupported
        self._instructions: list[InstructionPart] = []
        self._messages: list[ModelMessage] = []

    # The base class compares by its own fields, which would make all of these equal.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @classmethod
    def get_serialization_name(cls) -> None:
        """An agent spec cannot hold a bridge."""

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        """Fetch the prompt into a copy that serves this run alone."""
        rendered = await self._prompt.arender(self._picker.pick(ctx, scopes=[ctx.deps]))
        system, rest = rendered.split()
        run = copy(self)
        run._instructions = [
            InstructionPart(message.text) for message in _carried(system, self._unsupported)
        ]
        run._messages = _converted(_carried(rest, self._unsupported))
        for message in run._messages:
            _mark_standing(message)
        return run

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Add the prompt to one request. Added in any earlier hook, it would enter the history."""
        parameters = request_context.model_request_parameters
        if self._instructions:
            instructions = [*(parameters.instruction_parts or ()), *self._instructions]
            parameters = replace(parameters, instruction_parts=instructions)
        messages = _led_by(self._messages, request_context.messages)
        return replace(request_context, messages=messages, model_request_parameters=parameters)


def _led_by(standing: list[ModelMessage], history: list[ModelMessage]) -> list[ModelMessage]:
    """`standing` goes after the agent's system prompt and after earlier standing prompts."""
    if not standing:
        return history
    if history and isinstance(first := history[0], ModelRequest) and not _is_standing(first):
        system, others = split_leading(first.parts, lambda part: isinstance(part, SystemPromptPart))
        if system:
            head = ModelRequest(system, metadata={_STANDING: True})
            history = [head, replace(first, parts=others), *history[1:]]
    earlier, rest = split_leading(history, _is_standing)
    return [*earlier, *standing, *rest]


def _mark_standing(message: ModelMessage) -> None:
    message.metadata = {_STANDING: True}
    # A stored conversation is continued only if its history hashes the same, times included.
    for timed in (message, *message.parts):
        if isinstance(timed, (ModelResponse, SystemPromptPart, UserPromptPart)):
            timed.timestamp = _EPOCH


def _is_standing(message: ModelMessage) -> bool:
    return _STANDING in (message.metadata or {})


def prompt_tools(
    bridge: Bridge,
    *,
    arguments: Mapping[str, Any] | None = None,
    unsupported: Unsupported = "raise",
    **filters: Unpack[Filters],
) -> list[Tool[Any]]:
    """A tool for each prompt that passes the filters of `Bridge.list_prompts`.

    `arguments` are bound to each prompt that declares them, and hidden from the model.
    """
    return [_tool(tool, unsupported) for tool in list_tools(bridge, arguments, **filters)]


def _tool(tool: PromptTool, unsupported: Unsupported) -> Tool[Any]:
    async def fetch(**supplied: Any) -> str | ToolReturn:
        try:
            return _tool_result(await tool.arender(supplied), unsupported)
        except BadCallError as error:
            raise ModelRetry(str(error)) from None

    made: Tool[Any] = Tool.from_schema(fetch, tool.name, tool.description, tool.schema)
    # Pydantic AI would infer strict mode for an array of anything, which OpenAI refuses.
    made.strict = False
    # By default any JSON passes, and a call that is no object would end the run.
    made.function_schema.validator = SchemaValidator(core_schema.dict_schema())
    return made


def _tool_result(rendered: RenderedPrompt, unsupported: Unsupported) -> str | ToolReturn:
    messages = _carried(rendered, unsupported)
    if all(map(is_text, messages)):
        return result_text(rendered, _FRAMEWORK, unsupported)
    content: list[UserContent] = []
    for message in messages:
        content += [f"{message.role}:", *map(_content, message.parts)]
    return ToolReturn("The prompt follows.", content=content)
