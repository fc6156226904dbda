"""Prompts as CrewAI's tools."""

import asyncio
from collections.abc import Mapping
from typing import Any, Unpack

from crewai.tools import BaseTool, ToolFailurePolicy
from crewai.utilities.string_utils import sanitize_tool_name
from pydantic import PrivateAttr

from mcp_prompts_bridge import Bridge

from .._parts import Unsupported
from .._schema_model import schema_model
from .._tools import BadCallError, Filters, PromptTool, list_tools, result_text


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
    listed = list_tools(
        bridge, arguments, reserved=["self"], spelling=sanitize_tool_name, **filters
    )
    return [_crew_tool(tool, unsupported) for tool in listed]


def _crew_tool(tool: PromptTool, unsupported: Unsupported) -> BaseTool:
    made = _Tool(
        name=tool.name,
        description=tool.description,
        args_schema=schema_model(tool, strict=True),
        cache_function=_never,
        # By default the model gets an exception's text, and the crew goes on without the prompt.
        tool_failure_policy=ToolFailurePolicy.RAISE,
    )
    made._tool, made._unsupported = tool, unsupported
    return made


def _never(*_: Any) -> bool:
    """A crew's tool cache never expires. Freshness is for the bridge's `ttl=` to decide."""
    return False


class _Tool(BaseTool):
    _tool: PromptTool = PrivateAttr()
    _unsupported: Unsupported = PrivateAttr()

    def _run(self, **supplied: Any) -> str:
        try:
            return result_text(self._tool.render(supplied), "CrewAI", self._unsupported)
        except BadCallError as error:
            return str(error)

    async def _arun(self, **supplied: Any) -> str:
        return await asyncio.to_thread(self._run, **supplied)
