"""Prompts as LangChain tools."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Unpack

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, ToolException
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command

from mcp_prompts_bridge import ArgumentError, Bridge, RenderedPrompt

from .._support import Unsupported, is_text
from .._tools import Filters, PromptTool, list_tools, transcript
from ._messages import as_dicts, to_messages


def prompt_tools(
    bridge: Bridge,
    *,
    arguments: Mapping[str, Any] | None = None,
    unsupported: Unsupported = "raise",
    **filters: Unpack[Filters],
) -> list[BaseTool]:
    """A tool for each prompt that passes the filters of `list_prompts`.

    `arguments` are bound to the prompts that declare them, and hidden from the model.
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
        for tool in list_tools(bridge, arguments, reserved=["runtime"], **filters)
    ]


class McpPromptTool(BaseTool):
    """Not a `StructuredTool`, which would keep an argument named `config` for itself."""

    tool: PromptTool
    unsupported: Unsupported

    def _run(self, /, runtime: ToolRuntime[Any, Any] | None = None, **supplied: Any) -> Any:
        with _correctable():
            rendered = self.tool.prompt.render(self.tool.arguments(supplied))
        return self._result(rendered, runtime)

    async def _arun(self, /, runtime: ToolRuntime[Any, Any] | None = None, **supplied: Any) -> Any:
        with _correctable():
            rendered = await self.tool.prompt.arender(self.tool.arguments(supplied))
        return self._result(rendered, runtime)

    def _result(self, rendered: RenderedPrompt, runtime: ToolRuntime[Any, Any] | None) -> Any:
        """Text; or, since a tool result cannot hold media, messages that follow the result."""
        calls = _calls_of_turn(runtime)
        if not (runtime and calls) or all(map(is_text, rendered.messages)):
            return transcript(rendered, "LangChain", self.unsupported)
        if calls[-1]["id"] != runtime.tool_call_id:
            # Model APIs refuse any message between the results of one turn's calls.
            raise ToolException("This prompt holds media. Call it again, with no other tool.")
        system, rest = rendered.split()
        note = transcript(system, "LangChain", self.unsupported) or "The prompt follows."
        result = ToolMessage(note, tool_call_id=runtime.tool_call_id)
        messages = as_dicts(to_messages(rest, unsupported=self.unsupported))
        return Command(update={"messages": [result, *messages]})


def _calls_of_turn(runtime: ToolRuntime[Any, Any] | None) -> list[dict[str, Any]]:
    """The model's latest tool calls, if the tool runs in a graph that keeps `messages`."""
    state = getattr(runtime, "state", None)
    messages = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", [])
    turns = (getattr(message, "tool_calls", None) for message in reversed(messages or []))
    return next(filter(None, turns), [])


@contextmanager
def _correctable() -> Iterator[None]:
    try:
        yield
    except ArgumentError as error:
        raise ToolException(f"Error: {error.reason}") from error
