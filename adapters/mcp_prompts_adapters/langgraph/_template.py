"""A prompt as a LangChain chat prompt template."""

from asyncio import to_thread
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.prompts import BaseChatPromptTemplate
from pydantic import InstanceOf

from mcp_prompts_bridge import Prompt

from .._declared import declared_now, info_if_available, values_for
from .._inputs import InputPicker, Inputs
from .._names import safe_names
from .._parts import Unsupported
from ._messages import to_messages

_RESERVED = ("self", "stop")
"""The names that LangChain does not take for a template's variables."""


def prompt_template(
    prompt: Prompt, *, inputs: Inputs = None, unsupported: Unsupported = "raise"
) -> BaseChatPromptTemplate:
    """A template for `template | model`, `.partial(...)` and `ChatPromptTemplate([...])`.

    Its variables are the arguments that the prompt declares now, under their own or their safe
    names. `inputs` narrows them, and spares the listing.
    """
    picker = None if inputs is None else InputPicker(prompt, inputs)
    keys, optional = None, []
    if picker:
        keys = list(picker.keys.values())
    elif info := info_if_available(prompt):
        keys = [argument.name for argument in info.arguments]
        optional = [a.name for a in info.arguments if not a.required or a.name in prompt.arguments]
    safe = safe_names(keys or (), reserved=_RESERVED)
    shown = {key: safe[key] if key in _RESERVED else key for key in safe}
    return McpPromptTemplate(
        prompt=prompt,
        picker=picker,
        keys=keys,
        unsupported=unsupported,
        input_variables=[name for key, name in shown.items() if key not in optional],
        optional_variables=[shown[key] for key in optional],
    )


class McpPromptTemplate(BaseChatPromptTemplate):
    """Renders on the server at each call. The text that comes back is never formatted again."""

    prompt: InstanceOf[Prompt]
    picker: InputPicker | None
    keys: list[str] | None
    """What it takes from a call. None if an outage, which a fallback covers, hid that."""
    unsupported: Unsupported

    @classmethod
    def is_lc_serializable(cls) -> bool:
        return False

    def format_messages(self, /, **values: Any) -> list[BaseMessage]:
        keys = declared_now(self.prompt) if self.keys is None else self.keys
        rendered = self.prompt.render(self._arguments(keys, values))
        return to_messages(rendered, unsupported=self.unsupported)

    async def aformat_messages(self, /, **values: Any) -> list[BaseMessage]:
        keys = await to_thread(declared_now, self.prompt) if self.keys is None else self.keys
        rendered = await self.prompt.arender(self._arguments(keys, values))
        return to_messages(rendered, unsupported=self.unsupported)

    def pretty_repr(self, html: bool = False) -> str:
        return repr(self.prompt)

    def _validate_input(self, inner_input: Any) -> dict[str, Any]:
        # The render names what is missing. Safe names can be passed on as keywords.
        if not isinstance(inner_input, dict):
            inner_input = super()._validate_input(inner_input)
        safe = safe_names(self.keys or (), reserved=_RESERVED)
        return {safe.get(key, key): value for key, value in inner_input.items()}

    def _arguments(self, keys: list[str], values: Mapping[str, Any]) -> dict[str, Any]:
        partials = self._merge_partial_and_user_variables()
        known = values_for(keys, partials, _RESERVED) | values_for(keys, values, _RESERVED)
        call = {**partials, **values, **known}
        return self.picker.pick(call) if self.picker else known
