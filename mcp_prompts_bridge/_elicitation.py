"""A server's questions for the person behind a render."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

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


async def ask(
    elicit: Elicit, server: str, prompt: str | None, params: Mapping[str, Any]
) -> dict[str, Any]:
    """Put the params of `elicitation/create` to the callback, and give the result to send."""
    message = str(params.get("message", ""))
    question = Question(server, prompt, message, params.get("requestedSchema"), params.get("url"))
    answer: Answer = await settled(await blocking(elicit, question))
    if answer is None:
        return {"action": "decline"}
    return {"action": "accept"} if question.url else {"action": "accept", "content": dict(answer)}
