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
    where = {"server": subject.server, "prompt": subject.name}
    for guard in guards:
        label = getattr(guard, "__name__", type(guard).__name__)
        try:
            verdict = await settled(guard(subject))
        except PolicyError:
            raise
        except Exception as error:
            reason = f"the guard {label} raised {type(error).__name__}, so the prompt is refused."
            raise PolicyError(reason, **where) from error
        if isinstance(verdict, type(subject)):
            subject = verdict
        elif verdict is not None:
            reason = f"the guard {label} must return None or a {type(subject).__name__}."
            raise PolicyError(reason, **where)
    return subject
