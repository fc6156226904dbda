"""Ask a person for missing arguments, through LangGraph's `interrupt`."""

from collections.abc import Iterable, Mapping
from typing import Any

from langgraph.types import interrupt

from mcp_prompts_bridge import (
    ArgumentError,
    ArgumentInfo,
    LimitError,
    PolicyError,
    Prompt,
    RenderedPrompt,
    ServerError,
)

from .._tools import property_schema

_REFUSALS = (ArgumentError, LimitError, PolicyError, ServerError)
"""The errors that an answer can cause, and a better one can mend."""


def render_asking(
    prompt: Prompt, arguments: Mapping[str, Any], expected: Iterable[str]
) -> RenderedPrompt:
    """Render, after asking for the required and `expected` arguments that have no value.

    A bad answer is asked for again. Raising would leave the thread stuck, because LangGraph
    replays every earlier answer at each resume.
    """
    missing = [name for name in expected if name not in arguments]
    if not missing:
        try:
            return prompt.render(arguments)
        except ArgumentError as error:
            if not error.missing:
                raise
    declared = {argument.name: argument for argument in prompt.info().arguments}
    given = prompt.bind(arguments).arguments
    needed = [name for name, a in declared.items() if a.required and name not in given]
    asked = list(dict.fromkeys(missing + needed))
    if not declared.keys() >= {*asked, *arguments}:
        # No answer can mend a misspelt name, so let the render say what is wrong.
        prompt.render({**dict.fromkeys(asked, ""), **arguments})
    fields = {name: property_schema(declared.get(name, ArgumentInfo(name))) for name in asked}
    schema = {"type": "object", "properties": fields, "required": asked}
    question: dict[str, Any] = {"prompt": prompt.name, "missing": asked}
    while True:
        answer = interrupt(question, response_schema=schema)
        try:
            return prompt.render({**arguments, **_checked(answer, asked)})
        except _REFUSALS as error:
            question = {**question, "error": error.reason}


def _checked(answer: Any, asked: list[str]) -> Mapping[str, Any]:
    if len(asked) == 1 and not isinstance(answer, Mapping):
        answer = {asked[0]: answer}
    if not isinstance(answer, Mapping) or answer.keys() != set(asked) or None in answer.values():
        raise ArgumentError(f"answer with a value for each of {asked}, by name, and no others.")
    return answer
