"""Prompts as AutoGen's tools."""

from collections.abc import Mapping
from typing import Any, Unpack, cast

from autogen_core import CancellationToken
from autogen_core.tools import BaseTool, ParametersSchema, ToolSchema
from pydantic import RootModel

from mcp_prompts_bridge import Bridge

from .._parts import Unsupported
from .._tools import Filters, PromptTool, kept_from_model, list_tools, result_text


class _Call(RootModel[Any]):
    """A model's arguments as they came. `PromptTool` checks them, in words a model can act on."""


class _Tool(BaseTool[_Call, Any]):
    def __init__(self, tool: PromptTool, unsupported: Unsupported):
        super().__init__(_Call, str, tool.name, tool.description)
        self._tool = tool
        self._unsupported = unsupported

    @property
    def schema(self) -> ToolSchema:
        parameters = cast(ParametersSchema, self._tool.schema)
        return ToolSchema(name=self.name, description=self.description, parameters=parameters)

    async def run(self, args: _Call, cancellation_token: CancellationToken) -> str:
        with kept_from_model():
            return result_text(await self._tool.arender(args.root), "AutoGen", self._unsupported)


def prompt_tools(
    bridge: Bridge,
    *,
    arguments: Mapping[str, Any] | None = None,
    unsupported: Unsupported = "raise",
    **filters: Unpack[Filters],
) -> list[BaseTool[Any, Any]]:
    """A tool for each prompt that passes the filters of `Bridge.list_prompts`.

    `arguments` are bound to each prompt that declares them, and hidden from the model.
    """
    return [_Tool(tool, unsupported) for tool in list_tools(bridge, arguments, **filters)]
