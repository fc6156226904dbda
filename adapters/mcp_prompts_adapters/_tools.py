"""Prompts as tools that a model can pick, before any framework's types are involved."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, TypedDict, Unpack

from mcp_prompts_bridge import (
    ArgumentError,
    ArgumentInfo,
    Bridge,
    BridgeError,
    ConfigError,
    Prompt,
    PromptInfo,
    RenderedPrompt,
    ServerError,
)

from ._names import safe_names
from ._parts import Unsupported
from ._text import transcript

_log = logging.getLogger("mcp_prompts_bridge")


class BadCallError(Exception):
    """A call that the model can correct. Its text is the tool's answer."""


class Filters(TypedDict, total=False):
    """The filters of `Bridge.list_prompts`, without the options that widen a listing."""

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
        names = safe_names((argument.name for argument in info.arguments), reserved=reserved)
        self.parameters = {
            names[a.name]: a for a in info.arguments if a.name not in prompt.arguments
        }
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

    def render(self, supplied: Any) -> RenderedPrompt:
        """The prompt for a model's call. Any error but `BadCallError` is the application's."""
        with correctable():
            return self.prompt.render(self.arguments(supplied))

    async def arender(self, supplied: Any) -> RenderedPrompt:
        """The async twin of `render`."""
        with correctable():
            return await self.prompt.arender(self.arguments(supplied))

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

    def _refusal(self, problem: str) -> BadCallError:
        known = ", ".join(map(repr, self.parameters)) or "none"
        return BadCallError(f"Error: {problem}. The parameters of {self.name} are: {known}.")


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
    arguments = arguments or {}
    if unknown := sorted(filters.keys() - Filters.__optional_keys__):
        known = ", ".join(Filters.__annotations__)
        raise ConfigError(f"{unknown[0]}= does not filter tools. These do: {known}.")
    infos = bridge.list_prompts(**filters)
    if not infos.unavailable:
        _refuse_undeclared(arguments, infos)
    counts = Counter(info.name for info in infos)
    # A separator that no name holds keeps "a_b" of "c" apart from "b" of "c_a".
    labels = [i.name if counts[i.name] == 1 else f"{i.server}\0{i.name}" for i in infos]
    names = safe_names(labels, max_length=max_length, spelling=spelling)
    tools = []
    for info, label in zip(infos, labels, strict=True):
        bound = {a.name: arguments.get(a.name) for a in info.arguments}
        prompt = bridge.prompt(info.name, bound, server=info.server)
        tools.append(PromptTool(names[label], prompt, info, reserved))
    return tools


def _refuse_undeclared(arguments: Mapping[str, Any], infos: Iterable[PromptInfo]) -> None:
    """A misspelt name would leave the real argument to the model."""
    declared = {argument.name for info in infos for argument in info.arguments}
    if stray := sorted(arguments.keys() - declared):
        close = get_close_matches(stray[0], declared, n=1)
        advice = f" Did you mean {close[0]!r}?" if close else ""
        raise ArgumentError(f"no listed prompt has the argument {stray[0]!r}.{advice}")


def property_schema(argument: ArgumentInfo) -> dict[str, Any]:
    """The JSON Schema of one argument."""
    schema: dict[str, Any] = {"type": argument.type or "string"}
    if argument.description:
        schema["description"] = argument.description
    if argument.enum:
        schema["enum"] = list(argument.enum)
    if argument.default is not None:
        schema["default"] = argument.default
    if argument.max_length is not None and schema["type"] == "string":
        schema["maxLength"] = argument.max_length
    if argument.type == "array":
        schema["items"] = {}
    if argument.type == "object":
        schema["additionalProperties"] = True  # Unless told, some frameworks admit only {}.
    return schema


def result_text(rendered: RenderedPrompt, framework: str, unsupported: Unsupported) -> str:
    """A prompt as the text of a tool's result."""
    return transcript(rendered, f"A tool result of {framework}", unsupported)


@contextmanager
def correctable() -> Iterator[None]:
    """Turn the refusal of a value into `BadCallError`. A server refuses by an error reply."""
    try:
        yield
    except (ArgumentError, ServerError) as error:
        if isinstance(error, ServerError) and error.code is None:
            raise
        raise BadCallError(f"Error: {error.reason}") from error


@contextmanager
def kept_from_model() -> Iterator[None]:
    """For a framework that gives every exception's text to the model, and goes on.

    The cause may quote a server's stderr or name a file, so it goes to the log alone.
    """
    try:
        yield
    except BridgeError as error:
        _log.error("A prompt that a model picked could not be used: %s", error)
        raise BridgeError("This prompt cannot be used now. The cause has been logged.") from error
