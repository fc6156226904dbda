"""JSON, with the comments and trailing commas that editors allow."""

import json
import re
from collections.abc import Iterator
from typing import Any

from .._errors import ConfigError
from .values import NO_BREAK_ADVICE, Number, Placed

# An unclosed string or comment runs to the end, so that no pattern looks at any text twice.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENT = rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)"
_TRAILING_COMMA = rf"({_STRING})|,(?=\s*+[\]}}])"
_KEY_OR_BRACE = rf"({_STRING})(\s*+:)?|[{{}}]"
_NEXT_BRACE = rf'(?:[^"{{}}]++|{_STRING})*+([{{}}])'


class _RepeatedKey(Exception):
    """Raised while decoding, when the place is not known. `_first_repeat` then finds it."""


def parse_json(text: str) -> list[Any]:
    """The document in `text`, or none if it holds only comments."""
    try:
        try:
            return [_decoded(text)]
        except json.JSONDecodeError:
            text = _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))
            return [] if text.isspace() else [_decoded(text)]
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        advice = " Write each backslash twice." if "escape" in cause else ""
        advice = NO_BREAK_ADVICE if text.startswith("\xa0", error.pos) else advice
        place = f"line {error.lineno}, column {error.colno}"
        raise ConfigError(f"{place}: this is not valid JSON: {cause}.{advice}") from None
    except _RepeatedKey:
        raise ConfigError(_first_repeat(text)) from None
    except ValueError:
        raise ConfigError("it has a number with thousands of digits. Put it in quotes.") from None


def _blanked(pattern: str, text: str) -> str:
    """`text` with spaces for each match outside a string, so that nothing moves."""
    return re.sub(pattern, lambda m: m[1] or re.sub(".", " ", m[0]), text, flags=re.DOTALL)


def _decoded(text: str) -> Any:
    lines = _opening_lines(text)
    return json.loads(
        text,
        object_pairs_hook=lambda pairs: _object(pairs, next(lines)),
        parse_float=Number,
        parse_constant=str,
        strict=False,
    )


def _opening_lines(text: str) -> Iterator[int]:
    """The line on which each object starts, in the order in which they end."""
    line, unclosed = 1, []
    for stretch in re.finditer(_NEXT_BRACE, text, re.DOTALL):
        line += stretch[0].count("\n")
        if stretch[1] == "{":
            unclosed.append(line)
        else:
            yield unclosed.pop()


def _object(pairs: list[tuple[str, Any]], line: int) -> Placed:
    mapping = Placed(pairs, line)
    if len(mapping) < len(pairs) and any(mapping[k] != v for k, v in pairs if not _is_comment(k)):
        raise _RepeatedKey
    return mapping


def _is_comment(key: str) -> bool:
    return key in ("//", "_comment", "$comment")


def _first_repeat(text: str) -> str:
    """The reason for refusing a text in which some object has a key twice."""
    objects: list[set[str]] = []
    for token in re.finditer(_KEY_OR_BRACE, text, re.DOTALL):
        if token[0] == "{":
            objects.append(set())
        elif token[0] == "}":
            objects.pop()
        elif token[2] and not _is_comment(key := json.loads(token[1], strict=False)):
            if key in objects[-1]:
                break
            objects[-1].add(key)
    line = text.count("\n", 0, token.start()) + 1
    return f"line {line}: the key {key!r:.80} is there twice."
