"""What a prompt's function declares, and which of a call's values reach the server."""

from asyncio import to_thread
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from semantic_kernel.functions import KernelArguments, KernelParameterMetadata

from mcp_prompts_bridge import Prompt, PromptInfo, ServerUnavailableError

from .._inputs import InputPicker, Inputs
from .._names import safe_names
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
        info = _info(prompt)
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
            return self._picker.pick(arguments, arguments)
        declared = await self._declared()
        names = {safe: own for own, safe in safe_names(declared, reserved=RESERVED).items()}
        names |= {safe: argument.name for safe, argument in self.tool.parameters.items()}
        names |= {own: own for own in declared}
        return {own: arguments[key] for key, own in names.items() if key in arguments}

    def from_model(self, supplied: Mapping[str, Any]) -> dict[str, Any]:
        """What a model supplied, and never a value for a bound argument."""
        if not callable(self._inputs):
            return self.tool.arguments(supplied)
        picked = self._picker.pick(KernelArguments(**supplied))
        return {name: v for name, v in picked.items() if name not in self.tool.prompt.arguments}

    async def _declared(self) -> list[str]:
        if self._listed:
            return [*self.tool.prompt.arguments, *(a.name for a in self.tool.parameters.values())]
        prompt: Prompt | str | None = self.tool.prompt
        while isinstance(prompt, Prompt):
            if info := await to_thread(_info, prompt):
                return [argument.name for argument in info.arguments]
            prompt = prompt.fallback
        return []


def _info(prompt: Prompt) -> PromptInfo | None:
    """The prompt's entry, or None during an outage that its fallback covers."""
    try:
        return prompt.info()
    except ServerUnavailableError:
        if prompt.fallback is None:
            raise
        return None
