"""A server's questions for the person behind a render."""

from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ._errors import BridgeError, ConfigError, ServerError
from ._steps import blocking, settled


@dataclass(frozen=True, slots=True)
class Question:
    """What a server wants to know: a form described by `schema`, or a visit to `url`.

    `prompt` is None on the older protocol, which does not say what a question belongs to.
    """

    server: str
    prompt: str | None
    message: str = field(repr=False)
    schema: Mapping[str, Any] | None = field(default=None, repr=False)
    url: str | None = field(default=None, repr=False)


Answer: TypeAlias = Mapping[str, Any] | None
Elicit: TypeAlias = Callable[[Question], Answer | Awaitable[Answer]]

unattended: ContextVar[bool] = ContextVar("unattended", default=False)
"""Set for work that callers share or nobody waits for. There is no one person to ask."""


class NeedsPerson(BridgeError):
    """Unattended work met a question. Each caller has to do that work alone."""


class Unanswered(ServerError):
    """A server asked for input that this bridge has no way to give."""


async def ask(
    elicit: Elicit, server: str, prompt: str | None, params: Mapping[str, Any]
) -> dict[str, Any]:
    """Put the params of `elicitation/create` to the callback, and give the result to send."""
    if unattended.get():
        raise NeedsPerson("it asks for input.", server=server, prompt=prompt)
    message = str(params.get("message", ""))
    question = Question(server, prompt, message, params.get("requestedSchema"), params.get("url"))
    answer: Answer = await settled(await blocking(elicit, question))
    if answer is None:
        return {"action": "decline"}
    if not isinstance(answer, Mapping) or not all(map(_is_answer, answer.values())):
        reason = "elicit= must return None, or a mapping to text, numbers or lists of text."
        raise ConfigError(reason, server=server, prompt=prompt)
    return {"action": "accept"} if question.url else {"action": "accept", "content": dict(answer)}


def _is_answer(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(item, str) for item in value)
    return isinstance(value, str | int | float | None)
