"""A prompt as the standing instructions of an agent."""

from typing import NoReturn

from semantic_kernel import Kernel
from semantic_kernel.functions import KernelArguments
from semantic_kernel.prompt_template import PromptTemplateConfig
from semantic_kernel.prompt_template.prompt_template_base import PromptTemplateBase

from mcp_prompts_bridge import ConfigError, Prompt

from .._inputs import InputPicker, Inputs
from .._parts import Unsupported
from .._text import one_string


class PromptTemplate(PromptTemplateBase):
    """An agent's instructions, fetched once per invocation and never stored in its thread.

    Assign it to `agent.prompt_template`.

    Args:
        prompt: A prompt of text only, whose messages share one role.
        inputs: What to take from the invocation's `KernelArguments`. By default, nothing.
        unsupported: "describe" sends a line of text for a part that cannot be carried.
    """

    _prompt: Prompt
    _picker: InputPicker
    _unsupported: Unsupported

    def __init__(
        self, prompt: Prompt, *, inputs: Inputs = None, unsupported: Unsupported = "raise"
    ):
        super().__init__(prompt_template_config=_ForAgentsOnly(name=prompt.name))
        self._prompt = prompt
        self._picker = InputPicker(prompt, inputs)
        self._unsupported = unsupported

    async def render(self, kernel: Kernel, arguments: KernelArguments | None = None) -> str:
        """The prompt's text, as it is."""
        arguments = arguments or KernelArguments()
        rendered = await self._prompt.arender(self._picker.pick(arguments))
        instead = "to_chat_history or prompt_function"
        return one_string(rendered, "PromptTemplate", instead, self._unsupported)


class _ForAgentsOnly(PromptTemplateConfig):
    def get_kernel_parameter_metadata(self) -> NoReturn:
        # Only `KernelFunctionFromPrompt` asks, and it would let an argument forge a message.
        raise ConfigError(
            "a function would parse a PromptTemplate's text as markup. Use prompt_function.",
            prompt=self.name,
        )
