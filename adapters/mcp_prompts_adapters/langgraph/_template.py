"""A prompt as a LangChain chat prompt template."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.prompts import BaseChatPromptTemplate
from pydantic import InstanceOf

from mcp_prompts_bridge import Prompt

from .._inputs import InputPicker, Inputs
from .._names import safe_names
from .._support import Unsupported
from ._messages import to_messages

_RESERVED = ("self", "stop")


def prompt_template(
    prompt: Prompt, *, inputs: Inputs = None, unsupported: Unsupported = "raise"
) -> BaseChatPromptTemplate:
    """A template for `template | model`, `.partial(...)` and `ChatPromptTemplate([...])`.

    Its variables are the arguments that the prompt declares now, under their own or their safe
    names. `inputs` narrows them, and spares the listing.
    """
    takes_all, optional = inputs is None, []
    if inputs is None:
        declared = prompt.info().arguments
        inputs = [argument.name for argument in declared]
        optional = [a.name for a in declared if not a.required or a.name in prompt.arguments]
    picker = InputPicker(prompt, inputs)
    safe = safe_names(picker.keys.values(), reserved=_RESERVED)
    shown = {key: safe[key] if key in _RESERVED else key for key in safe}
    return McpPromptTemplate(
        prompt=prompt,
        picker=picker,
        safe=safe,
        allow_missing=takes_all,
        unsupported=unsupported,
        input_variables=[name for key, name in shown.items() if key not in optional],
        optional_variables=[shown[key] for key in optional],
    )


class McpPromptTemplate(BaseChatPromptTemplate):
    """Renders on the server at each call. The text that comes back is never formatted again."""

    prompt: InstanceOf[Prompt]
    picker: InputPicker
    safe: dict[str, str]
    allow_missing: bool
    unsupported: Unsupported

    @classmethod
    def is_lc_serializable(cls) -> bool:
        return False

    def format_messages(self, /, **values: Any) -> list[BaseMessage]:
        rendered = self.prompt.render(self._arguments(values))
        return to_messages(rendered, unsupported=self.unsupported)

    async def aformat_messages(self, /, **values: Any) -> list[BaseMessage]:
        rendered = await self.prompt.arender(self._arguments(values))
        return to_messages(rendered, unsupported=self.unsupported)

    def pretty_repr(self, html: bool = False) -> str:
        return repr(self.prompt)

    def _validate_input(self, inner_input: Any) -> dict[str, Any]:
        # The render names what is missing. Safe names can be passed on as keywords.
        if not isinstance(inner_input, dict):
            inner_input = super()._validate_input(inner_input)
        return {self.safe.get(key, key): value for key, value in inner_input.items()}

    def _arguments(self, values: Mapping[str, Any]) -> dict[str, Any]:
        own = {safe: key for key, safe in self.safe.items()}
        layers = (self._merge_partial_and_user_variables(), values)
        call = {own.get(key, key): value for layer in layers for key, value in layer.items()}
        return self.picker.pick(call, call, allow_missing=self.allow_missing)
