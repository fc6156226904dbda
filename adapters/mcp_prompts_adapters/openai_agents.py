"""MCP prompts in the OpenAI Agents SDK. See docs/openai-agents.md."""

import json
from collections.abc import Awaitable, Callable, Mapping
from inspect import isawaitable
from typing import Any, Unpack, cast

from mcp_prompts_bridge import Bridge, Message, Prompt, RenderedPrompt

from ._extras import needs_extra
from ._inputs import InputPicker, Inputs
from ._openai import responses_part
from ._parts import Unsupported, carried, is_text, user_media
from ._runs import OncePerRun
from ._text import as_text, one_string
from ._tools import BadCallError, Filters, PromptTool, list_tools, result_text

with needs_extra("openai-agents"):
    from agents import Agent, FunctionTool, RunContextWrapper, Tool, TResponseInputItem
    from agents.run_config import CallModelData, CallModelInputFilter, ModelInputData

__all__ = ["input_filter", "instructions", "prompt_tools", "to_input"]

_FRAMEWORK = "the Agents SDK"


def to_input(
    rendered: RenderedPrompt, *, unsupported: Unsupported = "raise"
) -> list[TResponseInputItem]:
    """New input items for `Runner.run`."""
    return [_item(message) for message in carried(rendered, _FRAMEWORK, user_media, unsupported)]


def instructions(
    prompt: Prompt, *, inputs: Inputs = None, unsupported: Unsupported = "raise"
) -> Callable[[RunContextWrapper[Any], Any], Awaitable[str]]:
    """An agent's `instructions`, from a text prompt of one role, fetched once per run.

    `inputs` is keys or attributes of the run's context, a mapping of argument to key, or a
    function of the `RunContextWrapper`. Nothing else leaves the run.
    """
    picker, renders = InputPicker(prompt, inputs), OncePerRun(prompt)

    async def render(ctx: RunContextWrapper[Any], agent: Any) -> str:
        rendered = await renders.arender(_this_run(ctx), lambda: _arguments(picker, ctx))
        return one_string(rendered, "`instructions`", "input_filter(prompt)", unsupported)

    return render


def input_filter(
    prompt: Prompt,
    *,
    inputs: Inputs = None,
    agent: Agent[Any] | str | None = None,
    after: CallModelInputFilter | None = None,
    unsupported: Unsupported = "raise",
) -> Callable[[CallModelData[Any]], Awaitable[ModelInputData]]:
    """A `call_model_input_filter` that leads model calls with a prompt, fetched once per run.

    Args:
        prompt: The prompt. Its system text joins the instructions, and the rest leads the input.
        inputs: As for `instructions`.
        agent: The one agent, or its name, that gets the prompt. By default, all in the run.
        after: Another filter. It runs first, so it can neither see nor trim the prompt.
        unsupported: "describe" sends a line of text for a part that cannot be carried.
    """
    picker, renders = InputPicker(prompt, inputs), OncePerRun(prompt)

    async def lead(data: CallModelData[Any]) -> ModelInputData:
        run = _this_run(data)
        service_has_examples = run in renders and _continues_stored_history(data.model_data.input)
        filtered = after(data) if after else data.model_data
        call = await filtered if isawaitable(filtered) else filtered
        if not (agent is None or agent is data.agent or agent == data.agent.name):
            return call
        ctx = RunContextWrapper(data.context)
        rendered = await renders.arender(run, lambda: _arguments(picker, ctx))
        system, rest = rendered.split()
        text = as_text(system, _FRAMEWORK, unsupported)
        examples = [] if service_has_examples else to_input(rest, unsupported=unsupported)
        joined = "\n\n".join(filter(None, [call.instructions, text]))
        return ModelInputData([*examples, *call.input], joined or None)

    return lead


def prompt_tools(
    bridge: Bridge,
    *,
    arguments: Mapping[str, Any] | None = None,
    unsupported: Unsupported = "raise",
    **filters: Unpack[Filters],
) -> list[Tool]:
    """A tool for each prompt that passes the filters of `Bridge.list_prompts`.

    `arguments` are bound to each prompt that declares them, and hidden from the model.
    """
    return [_function(tool, unsupported) for tool in list_tools(bridge, arguments, **filters)]


def _function(tool: PromptTool, unsupported: Unsupported) -> FunctionTool:
    async def invoke(ctx: object, supplied: str) -> str:
        try:
            return result_text(await tool.arender(_parsed(supplied)), _FRAMEWORK, unsupported)
        except BadCallError as error:
            return str(error)

    # A strict schema would make every optional argument required.
    return FunctionTool(tool.name, tool.description, tool.schema, invoke, strict_json_schema=False)


def _parsed(supplied: str) -> Any:
    """A model's arguments. What is not JSON becomes None, which `PromptTool` refuses."""
    try:
        return json.loads(supplied or "{}")
    except ValueError:
        return None


def _arguments(picker: InputPicker, ctx: RunContextWrapper[Any]) -> dict[str, Any]:
    return picker.pick(ctx, scopes=[ctx.context])


def _this_run(stand_in: object) -> object:
    """An object that lasts exactly one `Runner.run`, or else `stand_in`.

    The SDK has no public one: a filter is not given the `RunContextWrapper`, and an application
    may pass the same wrapper to many runs.
    """
    try:
        from agents.run_internal.agent_tool_configuration import _current_run
    except ImportError:
        return stand_in
    return _current_run.get() or stand_in


def _continues_stored_history(items: list[TResponseInputItem]) -> bool:
    """Whether the input starts with the result of a call that only the service remembers."""
    return bool(items) and str(items[0].get("type")).endswith("_output")


def _item(message: Message) -> TResponseInputItem:
    content = message.text if is_text(message) else list(map(responses_part, message.parts))
    return cast(TResponseInputItem, {"role": message.role, "content": content})
