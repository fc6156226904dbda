"""MCP prompts in Microsoft Agent Framework. See docs/agent-framework.md."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Unpack

from mcp_prompts_bridge import Bridge, BridgeError, File, Part, Prompt, RenderedPrompt, Text

from ._extras import needs_extra
from ._inputs import InputPicker, Inputs
from ._leading import split_leading
from ._parts import Unsupported, carried, user_media_with_files
from ._text import as_text
from ._tools import BadCallError, Filters, PromptTool, list_tools, result_text

with needs_extra("agent-framework"):
    from agent_framework import (
        AgentSession,
        ChatContext,
        ChatMiddleware,
        ChatMiddlewareLayer,
        CompactionStrategy,
        Content,
        ContextProvider,
        FunctionTool,
        Message,
        MiddlewareFailure,
        SessionContext,
        SupportsAgentRun,
    )

    from ._schema_model import schema_model

__all__ = ["PromptProvider", "prompt_tools", "to_messages"]

_FRAMEWORK = "Agent Framework"
_CARRIES = user_media_with_files("application/")
_STANDING = "mcp_standing_prompt"
# The options by which a request continues a history that the service keeps.
_CONTINUATIONS = ("conversation_id", "previous_response_id", "conversation")


def to_messages(rendered: RenderedPrompt, *, unsupported: Unsupported = "raise") -> list[Message]:
    """Messages for `Agent.run` or a chat client."""
    return [
        Message(message.role, [_content(part) for part in message.parts])
        for message in carried(rendered, _FRAMEWORK, _CARRIES, unsupported)
    ]


def _content(part: Part) -> Content:
    if isinstance(part, Text):
        return Content.from_text(part.text)
    name = part.filename if isinstance(part, File) else None
    return Content("data", uri=part.data_url, media_type=part.mime_type, name=name)


class PromptProvider(ContextProvider):
    """A standing prompt: it leads every model call, is fetched once per run, and is never stored.

    Args:
        prompt: The prompt, with any fixed arguments bound.
        inputs: What to take from the session's state. A function gets the `SessionContext`.
        unsupported: "describe" sends a line of text for a part that cannot be carried.
        source_id: The provider's name in the session's state.
    """

    def __init__(
        self,
        prompt: Prompt,
        *,
        inputs: Inputs = None,
        unsupported: Unsupported = "raise",
        source_id: str = "mcp_prompts",
    ):
        super().__init__(source_id)
        self._prompt = prompt
        self._picker = InputPicker(prompt, inputs)
        self._unsupported: Unsupported = unsupported

    async def before_run(
        self,
        *,
        agent: SupportsAgentRun,
        session: AgentSession,
        context: SessionContext,
        state: dict[str, Any],
    ) -> None:
        """Fetch the prompt, and arrange for it to lead each model call of this run."""
        rendered = await self._prompt.arender(self._picker.pick(context, scopes=[session.state]))
        system, rest = rendered.split()
        # Instructions go with every request, and a service that keeps the history leaves them out.
        if text := as_text(system, _FRAMEWORK, self._unsupported):
            context.extend_instructions(self.source_id, text)
        if not (messages := to_messages(rest, unsupported=self._unsupported)):
            return
        if isinstance(getattr(agent, "client", None), ChatMiddlewareLayer):
            digest = rest.digest
            context.metadata.setdefault(self.source_id, []).append(digest)
            held = digest in state.get("held_by_service", ())
            context.extend_middleware(self.source_id, _Lead(messages, held))
        else:
            # A raw client takes no middleware, so these become the first of the context messages.
            context.extend_messages(self, messages)
            ours = {self.source_id: context.context_messages[self.source_id]}
            context.context_messages = ours | context.context_messages

    async def after_run(
        self,
        *,
        agent: SupportsAgentRun,
        session: AgentSession,
        context: SessionContext,
        state: dict[str, Any],
    ) -> None:
        """Note, by digest, which messages a service that keeps the history now has."""
        if session.service_session_id:
            state["held_by_service"] = context.metadata.get(self.source_id, [])


class _Lead(ChatMiddleware):
    """Puts messages in front for the length of each model call, where no history sees them."""

    def __init__(self, messages: list[Message], held_by_service: bool):
        for message in messages:
            message.additional_properties[_STANDING] = True
        self._messages = messages
        self._held_by_service = held_by_service

    async def process(self, context: ChatContext, call_next: Callable[[], Awaitable[None]]) -> None:
        continues = any((context.options or {}).get(option) for option in _CONTINUATIONS)
        if not (continues and self._held_by_service):
            context.messages = _led_by(self._messages, context.messages)
            _spare_from_compaction(context)
        self._held_by_service = True
        try:
            await call_next()
        finally:
            context.messages = [m for m in context.messages if not _is_standing(m)]


def _is_standing(message: Message) -> bool:
    return _STANDING in message.additional_properties


def _led_by(standing: list[Message], conversation: Sequence[Message]) -> list[Message]:
    """`standing` goes after the agent's system messages and after earlier standing prompts."""
    opening, rest = split_leading(conversation, lambda m: m.role == "system" or _is_standing(m))
    return [*opening, *standing, *rest]


def _spare_from_compaction(context: ChatContext) -> None:
    """Compaction follows all middleware, and would evict or summarise the oldest messages."""
    strategy: CompactionStrategy | None = context.kwargs.get("compaction_strategy") or getattr(
        context.client, "compaction_strategy", None
    )
    if strategy is None:
        return

    async def compact(messages: list[Message]) -> bool:
        standing = [message for message in messages if _is_standing(message)]
        rest = [message for message in messages if not _is_standing(message)]
        changed = await strategy(rest)
        messages[:] = _led_by(standing, rest)
        return changed

    context.kwargs["compaction_strategy"] = compact


def prompt_tools(
    bridge: Bridge,
    *,
    arguments: Mapping[str, Any] | None = None,
    unsupported: Unsupported = "raise",
    **filters: Unpack[Filters],
) -> list[FunctionTool]:
    """A tool for each prompt that passes the filters of `Bridge.list_prompts`.

    `arguments` are bound to each prompt that declares them, and hidden from the model.
    """
    listed = list_tools(bridge, arguments, reserved=["self"], **filters)
    return [_function_tool(tool, unsupported) for tool in listed]


def _function_tool(tool: PromptTool, unsupported: Unsupported) -> FunctionTool:
    async def fetch(**supplied: Any) -> str:
        try:
            return result_text(await tool.arender(supplied), _FRAMEWORK, unsupported)
        except BadCallError as error:
            return str(error)
        except BridgeError as error:
            # The framework would swallow any other exception, and go on without the prompt.
            raise MiddlewareFailure(str(error)) from error

    return FunctionTool(
        name=tool.name, description=tool.description, func=fetch, input_model=schema_model(tool)
    )
