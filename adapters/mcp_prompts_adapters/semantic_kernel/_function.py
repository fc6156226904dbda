"""Prompts as kernel functions, which hand a real chat history to the chat service."""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any, TypeAlias, Unpack

from semantic_kernel import Kernel
from semantic_kernel.connectors.ai import PromptExecutionSettings
from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.contents import FunctionCallContent
from semantic_kernel.filters import FilterTypes, FunctionInvocationContext, PromptRenderContext
from semantic_kernel.functions import (
    FunctionResult,
    KernelArguments,
    KernelFunction,
    KernelFunctionMetadata,
    KernelPlugin,
)

from mcp_prompts_bridge import Bridge, Prompt, RenderedPrompt

from .._inputs import Inputs
from .._names import safe_name
from .._parts import Unsupported, refuse_empty
from .._tools import Filters, correctable, kept_from_model, list_tools, result_text
from ._history import to_chat_history
from ._markup import from_markup, to_markup
from ._signature import RESERVED, Signature

Settings: TypeAlias = PromptExecutionSettings | Sequence[PromptExecutionSettings] | None

# A model sees "plugin-function" in at most 64 characters, so neither name may take them all.
_LONGEST_PAIR = 64
_LONGEST_NAME = 48

_supplied: ContextVar[list[str] | None] = ContextVar("supplied", default=None)
"""The names that a model gave values for, if it picked the function that is running."""

PromptRenderContext.model_rebuild()  # Semantic Kernel leaves it undefined until first use.


class PromptFunction(KernelFunction):
    """A function over one prompt.

    It is no `KernelFunctionFromPrompt`, because that one parses its prompt as markup.
    """

    signature: Signature
    run: bool
    unsupported: Unsupported
    prompt_execution_settings: dict[str, PromptExecutionSettings]
    """The service selector looks for this name."""

    async def invoke(
        self,
        kernel: Kernel,
        arguments: KernelArguments | None = None,
        metadata: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> FunctionResult | None:
        # The kernel merges a model's arguments into the caller's. Only the tool call, which it
        # passes as metadata, tells them apart.
        supplied = None
        if metadata and metadata.get("type") == "function":
            call = FunctionCallContent(arguments=metadata["function"]["arguments"])
            supplied = list(call.to_kernel_arguments())
        token = _supplied.set(supplied)
        try:
            return await super().invoke(kernel, arguments, metadata, **kwargs)
        finally:
            _supplied.reset(token)

    async def _invoke_internal(self, context: FunctionInvocationContext) -> None:
        if (supplied := _supplied.get()) is None:
            context.result = await self._result(context, None)
            return
        with kept_from_model(), correctable():
            context.result = await self._result(context, supplied)

    async def _invoke_internal_stream(self, context: FunctionInvocationContext) -> None:
        context.result = await self._result(context, None)  # A model's calls are never streamed.

    async def _result(
        self, context: FunctionInvocationContext, supplied: list[str] | None
    ) -> FunctionResult:
        rendering = PromptRenderContext(
            function=self,
            kernel=context.kernel,
            arguments=context.arguments,
            is_streaming=context.is_streaming,
        )
        rendered = await self._render(rendering, supplied)
        if rendering.function_result is not None:
            return rendering.function_result
        result = FunctionResult(
            function=self.metadata, value=None, rendered_prompt=rendering.rendered_prompt
        )
        if self.run:
            await self._ask(context, rendered, result)
            if supplied is not None:
                result.value = str(result)  # A model would otherwise get the repr of a list.
        elif supplied is None:
            result.value = to_chat_history(rendered, unsupported=self.unsupported)
        else:
            result.value = result_text(rendered, "Semantic Kernel", self.unsupported)
        return result

    async def _render(
        self, rendering: PromptRenderContext, supplied: list[str] | None
    ) -> RenderedPrompt:
        """The prompt as the kernel's prompt-rendering filters leave it."""
        prompt = self.signature.tool.prompt
        rendered, markup = RenderedPrompt(prompt.server or "", prompt.name, ()), ""

        async def fetch(context: PromptRenderContext) -> None:
            nonlocal rendered, markup
            given = context.arguments
            if supplied is None:
                values = await self.signature.from_application(given)
            else:
                # The values are the context's, since a filter may have rewritten the model's.
                values = self.signature.from_model({k: given[k] for k in supplied if k in given})
            rendered = await prompt.arender(values)
            context.rendered_prompt = markup = to_markup(rendered)

        await rendering.kernel.construct_call_stack(FilterTypes.PROMPT_RENDERING, fetch)(rendering)
        filtered = rendering.rendered_prompt or ""
        return rendered if filtered == markup else from_markup(filtered, rendered)

    async def _ask(
        self, context: FunctionInvocationContext, rendered: RenderedPrompt, result: FunctionResult
    ) -> None:
        """Put the chat service's reply into `result`, with the metadata of any prompt function."""
        refuse_empty(rendered)
        history = to_chat_history(rendered, unsupported=self.unsupported)
        kernel, arguments = context.kernel, context.arguments
        service, settings = kernel.select_ai_service(self, arguments, ChatCompletionClientBase)
        assert isinstance(service, ChatCompletionClientBase)
        if settings.function_choice_behavior:
            kernel = self._hidden_from(kernel)
        options = {"kernel": kernel, "arguments": arguments}
        if context.is_streaming:
            result.value = service.get_streaming_chat_message_contents(history, settings, **options)
            return
        result.value = await service.get_chat_message_contents(history, settings, **options)
        result.metadata = {
            "arguments": arguments,
            "messages": history,
            "metadata": [reply.metadata for reply in result.value],
            "prompt": result.rendered_prompt,
        }

    def _hidden_from(self, kernel: Kernel) -> Kernel:
        """A view of `kernel` without this function. Nested calls inherit it, so none can cycle."""
        prompt = self.signature.tool.prompt
        plugins = {}
        for name, plugin in kernel.plugins.items():
            # A plugin holds copies of its functions, but the copies share one prompt.
            others = {
                key: function
                for key, function in plugin.functions.items()
                if not isinstance(function, PromptFunction)
                or function.signature.tool.prompt is not prompt
            }
            plugins[name] = plugin.model_copy(update={"functions": others})
        return kernel.model_copy(update={"plugins": plugins})


def prompt_function(
    prompt: Prompt,
    *,
    name: str | None = None,
    inputs: Inputs = None,
    run: bool = True,
    settings: Settings = None,
    unsupported: Unsupported = "raise",
) -> KernelFunction:
    """A function that renders the prompt at each invocation and sends it to the chat service.

    Args:
        prompt: The prompt. It is looked up now, for its description and parameters.
        name: The function's name. By default, the prompt's, made safe.
        inputs: What to take from the `KernelArguments`. By default, what the prompt declares.
        run: False gives the `ChatHistory` and calls no service.
        settings: Execution settings, which those of an invocation override.
        unsupported: "describe" sends a line of text for a part that cannot be carried.
    """
    signature = Signature.look_up(prompt, safe_name(name or prompt.name, _LONGEST_NAME), inputs)
    return _function(signature, run, settings, unsupported)


def prompt_plugin(
    bridge: Bridge,
    plugin_name: str | None = None,
    *,
    arguments: Mapping[str, Any] | None = None,
    run: bool = True,
    settings: Settings = None,
    unsupported: Unsupported = "raise",
    **filters: Unpack[Filters],
) -> KernelPlugin:
    """A plugin with a `prompt_function` for each prompt that passes `filters`.

    A plugin that is named after a server holds that server's prompts, unless `server=` says
    otherwise. A function that a model picks gets only what the model supplied. `arguments` are
    bound to each prompt that declares them, and hidden from the model.
    """
    if plugin_name in bridge.servers:
        filters.setdefault("server", plugin_name)
    plugin_name = safe_name(plugin_name or "prompts", _LONGEST_NAME)
    room = _LONGEST_PAIR - len(f"{plugin_name}-")
    functions = [
        _function(Signature(tool), run, settings, unsupported)
        for tool in list_tools(bridge, arguments, reserved=RESERVED, max_length=room, **filters)
    ]
    return KernelPlugin(plugin_name, functions=functions)


def _function(
    signature: Signature, run: bool, settings: Settings, unsupported: Unsupported
) -> PromptFunction:
    tool = signature.tool
    metadata = KernelFunctionMetadata(
        name=tool.name,
        description=tool.description,
        parameters=signature.parameters,
        is_prompt=True,
        additional_properties={"server": tool.prompt.server, "prompt": tool.prompt.name},
    )
    listed = list(settings) if isinstance(settings, Sequence) else settings
    return PromptFunction(
        metadata=metadata,
        signature=signature,
        run=run,
        unsupported=unsupported,
        prompt_execution_settings=KernelArguments(listed).execution_settings or {},
    )
