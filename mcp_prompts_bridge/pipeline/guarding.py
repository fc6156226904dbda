"""Run guards over the arguments that leave and the prompt that comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TypeVar

from .._errors import PolicyError
from .._info import PromptInfo
from .._rendered import RenderedPrompt
from .._settings import Guard
from .._steps import settled


@dataclass(frozen=True, slots=True)
class Request:
    """The arguments that are about to leave for a source."""

    server: str
    name: str
    arguments: Mapping[str, str] = field(repr=False)

    @property
    def text(self) -> str:
        """The values, joined by blank lines."""
        return "\n\n".join(self.arguments.values())


Subject = TypeVar("Subject", Request, RenderedPrompt)


async def guard_input(
    guards: Sequence[Guard], prompt: PromptInfo, arguments: dict[str, str]
) -> dict[str, str]:
    """The arguments as the guards leave them."""
    request = Request(prompt.server, prompt.name, MappingProxyType(arguments))
    return dict((await _through(guards, request)).arguments)


async def guard_output(guards: Sequence[Guard], rendered: RenderedPrompt) -> RenderedPrompt:
    """The prompt as the guards leave it."""
    return await _through(guards, rendered)


async def _through(guards: Sequence[Guard], subject: Subject) -> Subject:
    server, prompt = subject.server, subject.name

    def refusal(guard: Guard, fault: str) -> PolicyError:
        label = getattr(guard, "__name__", type(guard).__name__)
        reason = f"the guard {label} {fault}, so the prompt is refused."
        return PolicyError(reason, server=server, prompt=prompt)

    for guard in guards:
        try:
            verdict = await settled(guard(subject))
        except PolicyError as error:
            error.server, error.prompt = error.server or server, error.prompt or prompt
            raise
        except Exception as error:
            raise refusal(guard, f"raised {type(error).__name__}") from error
        if verdict is None:
            continue
        if not isinstance(verdict, type(subject)):
            expected = f"None or a {type(subject).__name__}"
            raise refusal(guard, f"returned {type(verdict).__name__}, not {expected}")
        if isinstance(verdict, Request) and not _is_all_text(verdict.arguments):
            raise refusal(guard, "returned arguments that are not all text")
        subject = verdict
    return subject


def _is_all_text(arguments: object) -> bool:
    return isinstance(arguments, Mapping) and all(isinstance(v, str) for v in arguments.values())
