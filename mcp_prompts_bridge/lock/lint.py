"""What is doubtful about a prompt, whether or not it has changed."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from .._info import ArgumentInfo, PromptInfo
from ..guards._hidden import find_hidden
from ..guards._scanner import texts
from ..guards._secrets import find_secret
from .entry import Key, is_undescribed, messages_of, wire_text
from .samples import made_up
from .snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Finding:
    """A warning about one prompt."""

    server: str
    name: str
    version: str | None
    message: str


async def lint(snapshot: Snapshot) -> list[Finding]:
    """The findings for one prompt. They rest on its renders, so they hold for any source."""
    found = snapshot.sampler.found
    prompt = found.info
    messages = [] if is_undescribed(found) else list(_in_listing(prompt))
    for place, text in _texts(snapshot):
        findings = filter(None, (find_hidden(text), find_secret(text)))
        messages += (f"it has {finding} in {place}." for finding in findings)
    for argument in prompt.arguments:
        if await _seems_unused(snapshot, argument):
            reason = "no value tried changes the messages"
            messages.append(f"the argument {argument.name!r} seems unused: {reason}.")
    return [Finding(*Key.of(prompt), message) for message in dict.fromkeys(messages)]


def date_warnings(snapshot: Snapshot) -> list[Finding]:
    """A warning for a clock too slow for two fetches to catch."""
    found = snapshot.sampler.found
    days = {time.strftime("%Y-%m-%d", now) for now in (time.localtime(), time.gmtime())}
    if found.server.is_remote and any(d in text for _, text in _texts(snapshot) for d in days):
        advice = "If it will differ tomorrow, set its samples to false in the server's entry."
        return [Finding(*Key.of(found.info), f"it holds today's date. {advice}")]
    return []


def _in_listing(prompt: PromptInfo) -> Iterator[str]:
    if not (prompt.description or "").strip():
        yield "it has no description."
    if bare := [repr(a.name) for a in prompt.arguments if not (a.description or "").strip()]:
        yield f"it has no description for the argument{'s' * (len(bare) > 1)} {', '.join(bare)}."
    if prompt.deprecated:
        yield "it is deprecated."


def _texts(snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    """The source's own words, without the values that the samples brought in."""
    prompt = snapshot.sampler.found.info
    yield "the description", prompt.description or ""
    yield "its name, title or tags", " ".join([prompt.name, prompt.title or "", *prompt.tags])
    for a in prompt.arguments:
        words = (a.name, a.description, a.default, *(a.enum or ()))
        yield f"the argument {a.name!r}", " ".join(map(wire_text, words))
    for arguments, rendered in snapshot.renders:
        brought = [v for v in arguments.values() if find_secret(v) or find_hidden(v)]
        for place, text in texts(rendered):
            for value in brought:
                text = text.replace(value, " ")
            yield place, text


async def _seems_unused(snapshot: Snapshot, argument: ArgumentInfo) -> bool:
    if not snapshot.renders:
        return False
    arguments, rendered = snapshot.renders[-1]
    current = arguments.get(argument.name)
    if current == f"<{argument.name}>" and current in rendered.text:
        return False
    others = [value for value in made_up(argument) if value != current]
    for value in others:
        other = await snapshot.sampler.render(arguments | {argument.name: value})
        if not other or messages_of(other.rendered) != messages_of(rendered):
            return False
    return bool(others)
