"""YAML, built from the parser's events so that scalars keep their spelling and aliases a bound."""

import re
from typing import Any

import yaml

from .._errors import ConfigError, LimitError
from .values import JSON_NUMBER, NO_BREAK_ADVICE, Number, Placed

_Parser: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_DEEPEST = 64
_NODE_BYTES = 32
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_STANDARD_TAG = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|seq|map)")
_COLON = re.compile(r"\s*(:|$)")
_QUOTE_IT = "Put the text in quotes, or in a block after '|'."
# YAML reads " #" as the start of a comment. By key, where it is far more likely part of the text.
_FALSE_COMMENTS = dict.fromkeys(("template", "content", "text"), re.compile(r" #\w"))
_FALSE_COMMENTS |= dict.fromkeys(("description", "title"), re.compile(r" #\d"))
_FALSE_COMMENTS |= dict.fromkeys(("default", "tags"), re.compile(r" #\d|(?<=:) #\w"))


def parse_yaml(text: str, limit: int) -> list[Any]:
    """The documents in `text` that are not empty. Aliases may repeat up to `limit` bytes."""
    try:
        return _Builder(text, limit).documents()
    except yaml.MarkedYAMLError as error:
        mark: Any = error.problem_mark
        if error.context_mark and "simple key" in (error.context or ""):
            mark = error.context_mark
        cause = f"this is not valid YAML: {error.problem}.{_advice(error, text, mark.line)}"
        raise ConfigError(f"line {mark.line + 1}, column {mark.column + 1}: {cause}") from None
    except yaml.reader.ReaderError as error:
        number = text.count("\n", 0, text.find(chr(error.character))) + 1
        cause = f"YAML does not allow the character U+{error.character:04X}."
        raise ConfigError(f"line {number}: {cause}") from None


def _advice(error: yaml.MarkedYAMLError, text: str, line_index: int) -> str:
    """A sentence, with a leading space, on the likely slip behind a syntax error."""
    line = "".join(text.split("\n")[line_index : line_index + 1])
    if re.match(r" *\t", line):
        return " Indent with spaces, not tabs."
    if ":\xa0" in text:
        return NO_BREAK_ADVICE
    if "escape" in f"{error.problem} {error.context}" or "hex" in f"{error.problem}":
        return " Text with backslashes goes in single quotes."
    return f" If this is text: {_QUOTE_IT.lower()}" if ": " in line else ""


class _Builder:
    """Builds values from events, and counts their bytes as if each alias were written out."""

    def __init__(self, text: str, limit: int):
        self._next = _Parser(text).get_event
        self._lines = text.splitlines()  # YAML too ends a line at U+2028.
        self._limit = limit
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        self._repeated = 0

    def documents(self) -> list[Any]:
        documents = []
        while event := self._next():
            if type(event) is yaml.DocumentStartEvent:
                documents.append(self._node(self._next(), 0))
        return [document for document in documents if document is not None]

    def _node(self, event: Any, depth: int, key: str = "") -> Any:
        """The value that starts with `event`. `key` is the one that it is under."""
        kind, before = type(event), self._size
        if kind is yaml.AliasEvent:
            return self._alias(event)
        if event.tag and not _STANDARD_TAG.fullmatch(event.tag):
            raise ConfigError(f"{_line(event)}: '!' starts a YAML tag. {_QUOTE_IT}")
        if depth > _DEEPEST:
            raise LimitError(f"{_line(event)}: it is nested more than {_DEEPEST} deep.")
        self._size += _NODE_BYTES
        value: Any
        if kind is yaml.ScalarEvent:
            self._size += len(event.value)
            is_text = event.style or (event.tag and event.tag.endswith(":str"))
            value = event.value if is_text else _plain(event.value)
            false_comment = None if event.style else _FALSE_COMMENTS.get(key)
            if false_comment and false_comment.match(*self._after(event)):
                raise ConfigError(f"{_line(event)}: '#' would cut this text short. {_QUOTE_IT}")
        elif kind is yaml.MappingStartEvent:
            mapping = self._mapping(depth + 1, key, is_braced=event.flow_style)
            value = Placed(mapping, event.start_mark.line + 1)
        else:
            value = []
            while type(item := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._node(item, depth + 1, "" if key == "prompts" else key))
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _mapping(self, depth: int, under: str, *, is_braced: bool) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            if type(event) is not yaml.ScalarEvent:
                raise ConfigError(f"{_line(event)}: YAML reads '{{' as a mapping. {_QUOTE_IT}")
            key, start = event.value, self._next()
            if key in mapping:
                raise ConfigError(f"{_line(event)}: the key {key!r:.80} is there twice.")
            if key[:1].isspace() and not event.style:
                raise ConfigError(f"{_line(event)}: indent with plain spaces, not no-break ones.")
            if is_braced and mapping and not _COLON.match(*self._after(event)):
                reason = "between braces, a comma cuts text short. Put the text in quotes."
                raise ConfigError(f"{_line(event)}: {reason}")
            self._size += len(key)
            # Under `prompts` a key is a prompt's name, and text there is its template.
            meaning = "template" if under == "prompts" else key.lower()
            mapping[key] = self._node(start, depth, meaning)
            if key == "<<":
                mapping[key] = _bases(mapping[key], event)
        for base in mapping.pop("<<", ()):
            mapping = base | mapping
        return mapping

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise ConfigError(f"{_line(event)}: '*' starts an alias with no anchor. {_QUOTE_IT}")
        value, size = self._anchors[event.anchor]
        self._size += size
        self._repeated += size
        if self._repeated > self._limit:
            bound = f"Limits.file_bytes, which is {self._limit:,} bytes"
            raise LimitError(f"{_line(event)}: its aliases expand past {bound}.")
        return value

    def _after(self, event: Any) -> tuple[str, int]:
        """The line in which a scalar ends, and where."""
        end = event.end_mark
        return "".join(self._lines[end.line : end.line + 1]), end.column


def _bases(merged: Any, event: Any) -> list[dict[str, Any]]:
    """The mappings that a `<<` key merges in."""
    bases = merged if type(merged) is list else [merged]
    if not all(isinstance(base, dict) for base in bases):
        raise ConfigError(f"{_line(event)}: '<<' takes a mapping, or a list of them.")
    return bases


def _plain(text: str) -> Any:
    """An unquoted scalar: what JSON would make of it, or else text."""
    if text in _WORDS:
        return _WORDS[text]
    if len(text) < 100 and JSON_NUMBER.fullmatch(text):
        return int(text) if text.removeprefix("-").isdigit() and text != "-0" else Number(text)
    return text


def _line(event: Any) -> str:
    return f"line {event.start_mark.line + 1}"
