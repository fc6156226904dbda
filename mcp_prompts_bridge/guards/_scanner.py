"""A guard that looks at each text of a request or a rendered prompt."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from .._content import Message, Part, Text
from .._errors import PolicyError
from .._rendered import RenderedPrompt
from ..pipeline.guarding import Request

Subject: TypeAlias = Request | RenderedPrompt


@dataclass(frozen=True, slots=True)
class Scanner:
    """Refuses what `find` names, unless it can `repair` it. Unlike a closure, it pickles."""

    name: str
    find: Callable[[str], str | None]
    repair: Callable[[str], str] | None = None

    def __call__(self, subject: Subject) -> Subject | None:
        for place, text in texts(subject):
            if finding := self.find(text):
                if self.repair:
                    return _rewritten(subject, self.repair)
                raise PolicyError(f"{self.name} found {finding} in {place}.")
        return None


def texts(subject: Subject) -> Iterator[tuple[str, str]]:
    """Each text, after the name of its place. A file's URI counts: models see its name."""
    if isinstance(subject, Request):
        for name, value in subject.arguments.items():
            yield f"the argument {name!r}", value
        return
    for number, message in enumerate(subject.messages, 1):
        for part in message.parts:
            yield f"message {number}", part.text if isinstance(part, Text) else part.uri or ""
    yield "the description", subject.description or ""


def _rewritten(subject: Subject, repair: Callable[[str], str]) -> Subject:
    if isinstance(subject, Request):
        return replace(subject, arguments={k: repair(v) for k, v in subject.arguments.items()})

    def repaired(part: Part) -> Part:
        if part.uri:
            part = replace(part, uri=repair(part.uri))
        return replace(part, text=repair(part.text)) if isinstance(part, Text) else part

    return replace(
        subject,
        messages=tuple(Message(m.role, tuple(map(repaired, m.parts))) for m in subject.messages),
        description=subject.description and repair(subject.description),
    )
