"""Take keys, text, flags and numbers out of a document, however people spell them."""

import re
from collections.abc import Mapping
from functools import lru_cache
from math import isfinite
from typing import Any

from .._errors import ConfigError, suggest
from .._results import text_or_none

JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
"""Characters that break a line, or reorder it."""
NO_BREAK_ADVICE = " It has no-break spaces, as text from a web page does. Use plain ones."

_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True)
_FLAGS |= dict.fromkeys(("false", "no", "off", "0"), False)
_SEPARATORS = str.maketrans("", "", "-_ \t")
# How a key starts that is meant as a comment or an extension, and is always ignored.
_REMARK = re.compile(r"[_$#/]|x-|comments?$|notes?$")


class Number(float):
    """A number that remembers how it was written."""

    def __init__(self, written: str):
        self.written = written

    def __str__(self) -> str:
        return self.written


class Placed(dict[str, Any]):
    """A mapping that remembers the line on which it starts."""

    __slots__ = ("line",)

    def __init__(self, items: Any, line: int = 0):
        super().__init__(items)
        self.line = line


class Keys:
    """The keys of one kind of mapping. Letter case, `-` and `_` do not tell keys apart.

    A key that looks like a misspelt one is an error. So is any other unknown key, unless the
    mapping is `shared` with other programs.
    """

    def __init__(
        self, *names: str, aliases: Mapping[str, str | None] | None = None, shared: bool = False
    ):
        """`aliases` gives other spellings of the names, and None for a key to ignore."""
        self._names = names
        spellings = {name: name for name in names} | dict(aliases or {})
        self._by_folded = {folded(key): name for key, name in spellings.items()}
        self._shared = shared
        self._name_of = lru_cache(256)(self._look_up)

    def read(self, mapping: Any) -> dict[str, Any]:
        """The values by their keys' proper names. An empty entry is like none."""
        if not isinstance(mapping, (dict, Mapping)):
            raise ConfigError(f"it must be a mapping, with keys such as {self._names[0]!r}.")
        values: dict[str, Any] = {}
        for key, value in mapping.items():
            name = self._name_of(key)
            if name is None or value is None:
                continue
            first = values.setdefault(name, value)
            if first is not value and first != value:
                raise ConfigError(f"{name!r} is there twice, once as {key!r}.")
        return values

    def is_unknown(self, key: str) -> bool:
        """Whether `key` is neither one of these nor a remark."""
        return folded(key) not in self._by_folded and not _REMARK.match(key.lower())

    def _look_up(self, key: object) -> str | None:
        """The proper name of a key, or None if it is to be ignored."""
        spelling = folded(key := str(key))
        if spelling in self._by_folded:
            return self._by_folded[spelling]
        if _REMARK.match(key.lower()):
            return None
        if not self._shared:
            raise ConfigError(f"there is no key {key!r:.80}.{suggest(key, self._names)}")
        for known, name in self._by_folded.items():
            if name and _is_slip(spelling, known):
                raise ConfigError(f"there is no key {key!r}. Did you mean {name!r}?")
        return None


def folded(key: str) -> str:
    """The spelling in which keys are compared."""
    return key.lower().translate(_SEPARATORS)


def _is_slip(typed: str, meant: str) -> bool:
    """Whether two words differ by one letter more, less or other, or by two that are swapped."""
    while typed and meant and typed[0] == meant[0]:
        typed, meant = typed[1:], meant[1:]
    swapped = typed[1:2] + typed[:1] + typed[2:]
    return meant in (typed[1:], swapped) or meant[1:] in (typed, typed[1:])


def as_text(key: str, value: Any) -> str:
    """A scalar, as it was written."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if (text := text_or_none(str(value) if isinstance(value, int | float) else value)) is None:
        raise ConfigError(f"{key} must be text. In YAML, put text with brackets in quotes.")
    return text


def as_flag(key: str, value: Any) -> bool:
    """True or false, also when spelt as text."""
    flag = _FLAGS.get(str(value).strip().lower()) if isinstance(value, str | int) else None
    if flag is None:
        raise ConfigError(f"{key} must be true or false.")
    return flag


def is_enabled(stated: Mapping[str, Any]) -> bool:
    """Whether neither `disabled` nor `enabled` says to leave it out."""
    is_disabled = as_flag("disabled", stated.get("disabled", False))
    return not is_disabled and as_flag("enabled", stated.get("enabled", True))


def as_number(key: str, value: Any) -> float:
    """A number, also when spelt as text."""
    text = str(value).strip() if isinstance(value, str | int | float) else ""
    if not (JSON_NUMBER.fullmatch(text) and isfinite(float(text))):
        raise ConfigError(f"{key} must be a plain number, such as 30 or 0.5.")
    return float(text)


def as_list(value: Any) -> list[Any]:
    """The entries of a list that are not empty. One value is a list of one."""
    items = value if isinstance(value, list | tuple) else [value]
    return [item for item in items if item is not None]


def as_words(key: str, value: Any) -> list[str]:
    """A list of names, or one text with commas between them."""
    items = value.split(",") if isinstance(value, str) else as_list(value)
    return [word for item in items if (word := as_text(f"each of {key}", item).strip())]
