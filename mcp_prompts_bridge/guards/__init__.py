"""Ready-made guards for `guards=[...]`.

A guard is any callable, sync or async. It gets a `Request` before the arguments leave, and the
`RenderedPrompt` before it is returned. None passes, a changed copy rewrites, and raising refuses.
"""

from collections.abc import Iterable
from functools import partial

from .._errors import ConfigError, PolicyError
from .._rendered import RenderedPrompt
from .._settings import Guard
from ..pipeline.guarding import Request
from ._hidden import find_hidden, without_hidden
from ._phrases import find_phrase, normalized
from ._scanner import Scanner
from ._secrets import find_secret, redacted

__all__ = ["Request", "max_length", "no_hidden_text", "no_injection_phrases", "no_secrets"]


def no_secrets(*, redact: bool = False) -> Guard:
    """Refuse well-known key and token formats and private keys, or with `redact` mask them."""
    return Scanner("no_secrets", find_secret, redacted if redact else None)


def no_hidden_text(*, strip: bool = False) -> Guard:
    """Refuse invisible and direction-changing characters, or with `strip` remove them.

    Their ordinary uses pass: emoji, right-to-left text, and the joiners that scripts need.
    """
    return Scanner("no_hidden_text", find_hidden, without_hidden if strip else None)


def no_injection_phrases(*, extra: Iterable[str] = ()) -> Guard:
    """A heuristic: refuse stock English phrases of prompt injection, and those in `extra`.

    Any rewording gets past it, and text that merely quotes such a phrase is refused.
    """
    phrases = tuple(map(normalized, [extra] if isinstance(extra, str) else extra))
    if not all(phrases):
        raise ConfigError("no_injection_phrases got an empty phrase, which every text holds.")
    return Scanner("no_injection_phrases (a heuristic)", partial(find_phrase, extra=phrases))


def max_length(characters: int = 100_000) -> Guard:
    """Refuse arguments, or a rendered prompt, with more text than this. Media is not counted."""
    if type(characters) is not int or characters < 1:
        raise ConfigError("max_length takes a positive whole number of characters.")
    return partial(_check_length, characters)


def _check_length(most: int, subject: Request | RenderedPrompt) -> None:
    if isinstance(subject, Request):
        what, length = "its arguments have", sum(map(len, subject.arguments.values()))
    else:
        what, length = "its messages have", sum(len(m.text) for m in subject.messages)
    if length > most:
        raise PolicyError(f"{what} {length:,} characters, and max_length allows {most:,}.")
