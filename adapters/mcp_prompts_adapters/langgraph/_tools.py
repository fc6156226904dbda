"""Prompts as LangChain's tools."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Unpack

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, ToolException
from langgraph.types import Command

from mcp_prompts_bridge import Bridge, RenderedPrompt

from .._parts import Unsupported, is_text
from .._tools import BadCallError, Filters, PromptTool, list_tools, result_text
from ._channels import channels_of, value_of
from ._messages import to_messages
from ._stream import keep_from_stream


def prompt_tools(
    bridge: Bridge,
    *,
    arguments: Mapping[str, Any] | None = None,
    unsupported: Unsupported = "raise",
    **filters: Unpack[Filters],
) -> list[BaseTool]:
    """A tool for each prompt that passes the filters of `Bridge.list_prompts`.

    `arguments` are bound to each prompt that declares them, and hidden from the model.
    """
    return [
        McpPromptTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.schema,
            handle_tool_error=True,
            tool=tool,
            unsupported=unsupported,
        )
        for tool in list_tools(bridge, arguments, **filters)
    ]


class McpPromptTool(BaseTool):
    """Not a `StructuredTool`, which would keep an argument named `config` for itself."""

    tool: PromptTool
    unsupported: Unsupported

    def _parse_input(self, tool_input: Any, tool_call_id: str | None) -> dict[str, Any]:
        # Passed as one value, the model's arguments cannot clash with any parameter's name.
        return {"supplied": tool_input, "call_id": tool_call_id}

    def _run(self, supplied: Any, call_id: str | None, config: RunnableConfig) -> Any:
        with _answering():
            rendered = self.tool.render(supplied)
        return self._result(rendered, call_id, config)

    async def _arun(self, supplied: Any, call_id: str | None, config: RunnableConfig) -> Any:
        with _answering():
            rendered = await self.tool.arender(supplied)
        return self._result(rendered, call_id, config)

    def _result(self, rendered: RenderedPrompt, call_id: str | None, config: RunnableConfig) -> Any:
        """Text; or, since a tool result cannot hold media, messages that follow the result."""
        calls = _latest_calls(config)
        if call_id not in calls or all(map(is_text, rendered.messages)):
            return result_text(rendered, "LangChain", self.unsupported)
        if call_id != calls[-1]:
            # Model APIs refuse any message between the results of one turn's calls.
            raise ToolException("This prompt holds media. Call it again, with no other tool.")
        system, rest = rendered.split()
        note = result_text(system, "LangChain", self.unsupported) or "The prompt follows."
        result = ToolMessage(note, tool_call_id=call_id)
        messages = to_messages(rest, unsupported=self.unsupported)
        keep_from_stream(messages, config)
        return Command(update={"messages": [result, *messages]})


def _latest_calls(config: RunnableConfig) -> list[str]:
    """The ids of the model's latest tool calls, in a graph that keeps `messages`."""
    messages = value_of(channels_of(config).get("messages")) or []
    turns = (getattr(message, "tool_calls", None) for message in reversed(messages))
    calls: list[dict[str, Any]] = next(filter(None, turns), [])
    return [call["id"] for call in calls]


@contextmanager
def _answering() -> Iterator[None]:
    try:
        yield
    except BadCallError as error:
        raise ToolException(str(error)) from error
