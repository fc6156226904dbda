"""Prompts as tools that a model can pick, before any framework's types are involved."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import Any, TypedDict, Unpack

from mcp_prompts_bridge import (
    ArgumentError,
    ArgumentInfo,
    Bridge,
    Prompt,
    PromptInfo,
    RenderedPrompt,
    ServerError,
)

from ._names import safe_names
from ._support import Unsupported, carried, no_media

CORRECTABLE = (ArgumentError, ServerError)
"""Errors whose `reason` answers the model's call. An MCP server refuses a bad value by an error."""


class Filters(TypedDict, total=False):
    """The filters of `Bridge.list_prompts`."""

    server: str | None
    name: str | None
    description: str | None
    tags: Iterable[str]
    skip_unavailable: bool


class PromptTool:
    """One prompt under safe names. Its bound arguments are hidden from the model."""

    def __init__(self, name: str, prompt: Prompt, info: PromptInfo, reserved: Collection[str] = ()):
        self.name = name
        self.prompt = prompt
        self.description = info.description or info.title or f"The prompt {info.name}."
        free = {a.name: a for a in info.arguments if a.name not in prompt.arguments}
        names = safe_names(free, reserved=reserved)
        self.parameters: dict[str, ArgumentInfo] = {names[name]: a for name, a in free.items()}
        """The arguments that the model supplies, by safe name."""

    @property
    def schema(self) -> dict[str, Any]:
        """A fresh JSON Schema of the parameters, with optional ones left optional."""
        return {
            "type": "object",
            "properties": {name: property_schema(a) for name, a in self.parameters.items()},
            "required": [name for name, argument in self.parameters.items() if argument.required],
            "additionalProperties": False,
        }

    def arguments(self, supplied: Any) -> dict[str, Any]:
        """A model's call, under the prompt's own names."""
        if not isinstance(supplied, Mapping):
            raise self._refusal("the arguments must be a JSON object")
        if stray := [name for name in supplied if name not in self.parameters]:
            raise self._refusal(f"there is no parameter {stray[0]!r}")
        needed = (name for name, argument in self.parameters.items() if argument.required)
        if missing := [name for name in needed if supplied.get(name) is None]:
            raise self._refusal(f"missing the required {', '.join(map(repr, missing))}")
        return {self.parameters[name].name: value for name, value in supplied.items()}

    def _refusal(self, problem: str) -> ArgumentError:
        known = ", ".join(map(repr, self.parameters)) or "none"
        reason = f"{problem}. The parameters of {self.name} are: {known}."
        return ArgumentError(reason, server=self.prompt.server, prompt=self.prompt.name)


def list_tools(
    bridge: Bridge,
    arguments: Mapping[str, Any] | None = None,
    *,
    reserved: Collection[str] = (),
    max_length: int = 64,
    spelling: Callable[[str], str] = str,
    **filters: Unpack[Filters],
) -> list[PromptTool]:
    """A tool for each listed prompt. One that several servers have is prefixed by its server.

    `arguments` are bound to each prompt that declares them. `reserved` are parameter names that
    the framework keeps for itself, and `spelling` is how it respells the names of tools.
    """
    infos = bridge.list_prompts(**filters)
    declared = {argument.name for info in infos for argument in info.arguments}
    # A misspelt name would leave the real argument to the model.
    if (stray := sorted((arguments or {}).keys() - declared)) and not infos.unavailable:
        close = get_close_matches(stray[0], declared, n=1)
        advice = f" Did you mean {close[0]!r}?" if close else ""
        raise ArgumentError(f"no listed prompt has the argument {stray[0]!r}.{advice}")
    counts = Counter(info.name for info in infos)
    # A separator that no name holds keeps "a_b" of "c" apart from "b" of "c_a".
    labels = [i.name if counts[i.name] == 1 else f"{i.server}\0{i.name}" for i in infos]
    names = safe_names(labels, max_length=max_length, spelling=spelling)
    tools = []
    for info, label in zip(infos, labels, strict=True):
        bound = {a.name: (arguments or {}).get(a.name) for a in info.arguments}
        prompt = bridge.prompt(info.name, bound, server=info.server)
        tools.append(PromptTool(names[label], prompt, info, reserved))
    return tools


def property_schema(argument: ArgumentInfo) -> dict[str, Any]:
    """The JSON Schema of one argument."""
    schema: dict[str, Any] = {"type": argument.type or "string"}
    if argument.description:
        schema["description"] = argument.description
    if argument.enum:
        schema["enum"] = list(argument.enum)
    if argument.type == "array":
        schema["items"] = {}
    return schema


def transcript(rendered: RenderedPrompt, framework: str, unsupported: Unsupported) -> str:
    """A prompt as the text of a tool result, with its roles named unless all are the user's."""
    messages = carried(rendered, f"A tool result of {framework}", no_media, unsupported)
    if all(message.role == "user" for message in messages):
        return "\n\n".join(message.text for message in messages)
    return "\n\n".join(f"{message.role}: {message.text}" for message in messages)
