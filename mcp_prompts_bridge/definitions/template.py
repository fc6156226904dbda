"""Text with placeholders, split once and then filled in one pass."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass

from .._content import utf8_size

# The escape \{{, or {{ double }}, or {single}.
_BRACES = re.compile(r"\\\{\{|\{\{(?P<double>[^{}]*+)\}\}|\{(?P<single>[^{}\\]++)\}")
_NAME = re.compile(r"[^\W\d][\w.-]*")


@dataclass(frozen=True, slots=True, repr=False)
class Template:
    """`pieces` alternates between text and the name of an argument, and starts with text."""

    source: str
    pieces: tuple[str, ...]
    names: tuple[str, ...]
    fixed_size: int
    """The bytes of the text around the placeholders."""

    def size(self, sizes: Mapping[str, int]) -> int:
        """The bytes of the filled text, given those of each value."""
        size = self.fixed_size
        for name in self.names:
            size += sizes.get(name, 0)
        return size

    def fill(self, values: Mapping[str, str]) -> str:
        """The text, with nothing in the place of a value that is not given."""
        pieces = list(self.pieces)
        pieces[1::2] = [values.get(name, "") for name in self.names]
        return "".join(pieces)


def compile_template(source: str, declared: Container[str], *, single: bool = False) -> Template:
    """Split `source` at each `{{ name }}`, or with `single` at each declared `{name}`."""
    pieces: list[str] = []
    text: list[str] = []
    done = 0
    for match in _BRACES.finditer(source):
        if match[0] == r"\{{":
            text += source[done : match.start()], "{{"
        elif name := _placeholder(match, declared, single):
            pieces += "".join([*text, source[done : match.start()]]), name
            text.clear()
        else:
            continue
        done = match.end()
    pieces.append("".join([*text, source[done:]]))
    return Template(source, tuple(pieces), tuple(pieces[1::2]), sum(map(utf8_size, pieces[::2])))


def _placeholder(match: re.Match[str], declared: Container[str], single: bool) -> str | None:
    if single:
        return match["single"] if match["single"] in declared else None
    name = (match["double"] or "").strip()
    return name if name in declared or _NAME.fullmatch(name) else None
