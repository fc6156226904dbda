"""Make a server's words safe to put in an error: short, printable, and without our secrets."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise, takewhile
from operator import eq
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from ..._settings import ServerSettings

_MASK = "***"
_LONGEST = 2000
_SHORTEST_SECRET = 4
_TELLING_START = 24
# Part of a value may be quoted, or a value cut short. Plain words are not worth hiding.
_TOKEN = re.compile(r"(?=[A-Za-z_+=-]*[0-9])[\w+=-]{6,}|[\w+=-]{14,}", re.ASCII)
# What looks like a key is hidden even if it is not ours: it may be another caller's.
_KEY_LIKE = re.compile(r"(?=.*[0-9].*[0-9])(?=.*[A-Za-z]).{16,}")
_SECRET_OPTION = re.compile(r"(?i:key|token|secret|pass|pwd|auth|credential|header)|^-H$")
_QUOTED_INPUT = re.compile(r"(?<=input_value=).*?(?=, input_type=)")


def scrub(text: str, secrets: Iterable[str]) -> str:
    """`text` with each secret, and each token-like piece of one, masked."""
    hidden = sorted({s for s in secrets if len(s) >= _SHORTEST_SECRET}, key=len, reverse=True)
    text = _QUOTED_INPUT.sub(_MASK, text[:_LONGEST])
    for secret in (secret[:_LONGEST] for secret in hidden):
        for spelling in (secret, json.dumps(secret)[1:-1], repr(secret)[1:-1]):
            text = _without(text.replace(spelling, _MASK), spelling)

    def masked(token: re.Match[str]) -> str:
        is_secret = _KEY_LIKE.match(token[0]) or any(token[0] in secret for secret in hidden)
        return _MASK if is_secret else token[0]

    text = _TOKEN.sub(masked, text)
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def _without(text: str, value: str) -> str:
    """`text` with each beginning of a long value masked: a quote of one is often cut short."""
    while len(value) > _TELLING_START and (start := text.find(value[:_TELLING_START])) >= 0:
        quoted = sum(takewhile(bool, map(eq, text[start:], value)))
        text = text[:start] + _MASK + text[start + quoted :]
    return text


def credentials(settings: ServerSettings, headers: Mapping[str, str]) -> Iterator[str]:
    """Every value of a server's entry that may be a secret."""
    yield from settings.env.values()
    for value in (*headers.values(), *_secret_arguments(settings.args)):
        yield from (value, value.rpartition(" ")[2])
    url = urlsplit(settings.url or "")
    yield from (unquote(url.username or ""), unquote(url.password or ""), url.query)
    yield from (value for _, value in parse_qsl(url.query))
    yield from _TOKEN.findall(url.path)


def _secret_arguments(args: Iterable[str]) -> Iterator[str]:
    """What is named or shaped like a secret. Other arguments, such as paths, explain a crash."""
    for before, argument in pairwise(("", *args)):
        name, _, value = argument.partition("=")
        is_named = value and _SECRET_OPTION.search(name)
        if is_named or _TOKEN.fullmatch(value or argument) or "://" in argument:
            yield value or argument
        if before.startswith("-") and "=" not in before and _SECRET_OPTION.search(before):
            yield argument


def sent_values(params: Mapping[str, Any]) -> Iterator[str]:
    """The caller's values in the params of a request."""
    for key, value in params.items():
        if isinstance(value, dict):
            is_callers = key in ("arguments", "content")
            yield from map(str, value.values()) if is_callers else sent_values(value)
        elif key in ("value", "uri"):
            yield str(value)


def origin(url: str) -> str:
    """The part of a URL that is safe to show. Credentials also travel in paths and queries."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
