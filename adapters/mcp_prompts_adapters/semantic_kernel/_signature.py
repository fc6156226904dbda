"""What a prompt's function declares, and which of a call's values reach the server."""

from asyncio import to_thread
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from semantic_kernel.functions import KernelArguments, KernelParameterMetadata

from mcp_prompts_bridge import Prompt, PromptInfo

from .._declared import declared_now, info_if_available, values_for
from .._inputs import InputPicker, Inputs
from .._tools import PromptTool, property_schema

RESERVED = ("self", "settings")
"""The keywords that `KernelArguments(...)` keeps for itself."""


class Signature:
    """A prompt's arguments, as a call by the application or by a model supplies them.

    It is not `listed` if an outage, which a fallback covers, kept its arguments from being known.
    """

    def __init__(self, tool: PromptTool, inputs: Inputs = None, *, listed: bool = True):
        self.tool = tool
        self._inputs = inputs
        self._picker = InputPicker(tool.prompt, inputs)
        self._listed = listed

    @classmethod
    def look_up(cls, prompt: Prompt, name: str, inputs: Inputs) -> Self:
        """The signature of one prompt, narrowed to the arguments that `inputs` lists."""
        info = info_if_available(prompt)
        offered = info or PromptInfo("", prompt.name)
        if inputs is not None and not callable(inputs):
            named = tuple(argument for argument in offered.arguments if argument.name in inputs)
            offered = replace(offered, arguments=named)
        return cls(PromptTool(name, prompt, offered, RESERVED), inputs, listed=info is not None)

    @property
    def parameters(self) -> list[KernelParameterMetadata]:
        """What a model is offered."""
        return [
            KernelParameterMetadata(
                name=name,
                description=argument.description,
                is_required=argument.required,
                schema_data=property_schema(argument),
            )
            for name, argument in self.tool.parameters.items()
        ]

    async def from_application(self, arguments: KernelArguments) -> dict[str, Any]:
        """What `inputs=` names, or else the declared arguments under their own or safe names."""
        if self._inputs is not None:
            return self._picker.pick(arguments)
        return values_for(await self._declared(), arguments, RESERVED)

    def from_model(self, supplied: Mapping[str, Any]) -> dict[str, Any]:
        """What a model supplied, and never a value for a bound argument."""
        if not callable(self._inputs):
            return self.tool.arguments(supplied)
        picked = self._picker.pick(KernelArguments(**supplied))
        return {name: v for name, v in picked.items() if name not in self.tool.prompt.arguments}

    async def _declared(self) -> list[str]:
        if self._listed:
            return [*self.tool.prompt.arguments, *(a.name for a in self.tool.parameters.values())]
        return await to_thread(declared_now, self.tool.prompt)
