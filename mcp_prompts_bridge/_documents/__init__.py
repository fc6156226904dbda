"""Read JSON, YAML, TOML and front matter as people save them, for prompt files and configs.

A scalar never loses its spelling: `no` is not false, and `1.10` is not 1.1.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._errors import ConfigError, LimitError
from .json_text import parse_json
from .values import NO_BREAK_ADVICE, Number, Placed

YAML_SUFFIXES = (".yaml", ".yml")

# The line of '---' that opens front matter, which may name its language or hold a comment.
_FRONT_MATTER = re.compile(r"\s*?^(?P<indent> *+)--- *+(?:ya?ml|json|#.*)?[^\S\n]*+$", re.MULTILINE)
_BLANK_LINES = re.compile(r"(?:[ \t]*+\n)*+")


@contextmanager
def located(place: object, value: object = None) -> Iterator[None]:
    """Put `place`, and the line of its `value` if known, in front of an error's reason."""
    if isinstance(value, Placed):
        place = f"{place} (line {value.line})"
    try:
        yield
    except (ConfigError, LimitError) as error:
        raise type(error)(f"{place}: {error.reason}") from None
    except RecursionError:
        raise LimitError(f"{place}: it is nested too deeply.") from None


def read_bytes(path: Path, limit: int) -> bytes:
    """The content of a file of at most `limit` bytes."""
    data = bytearray()
    try:
        with open(path, "rb", buffering=0) as file:
            while len(data) <= limit and (chunk := file.read(65536)):
                data += chunk
    except OSError as error:
        raise ConfigError(f"it cannot be read ({error.strerror}).") from None
    if len(data) > limit:
        raise LimitError(f"it is larger than Limits.file_bytes, which is {limit:,} bytes.")
    return bytes(data)


def read_text(path: Path, limit: int) -> str:
    """The text of a UTF-8 file, each of whose lines ends with a line feed."""
    text = decoded_text(read_bytes(path, limit))
    return text if text.endswith("\n") else text + "\n"


def decoded_text(data: bytes) -> str:
    """UTF-8 text, without a byte order mark and with line feeds as line ends."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"line {line}: this is not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ConfigError(f"line {line}: it has a NUL character. Save the file as UTF-8 text.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_documents(text: str, suffix: str, limit: int) -> list[Any]:
    """The documents that are not empty; only YAML can have several. JSON is the default."""
    if text.isspace():
        return []
    if text.startswith("```"):
        raise ConfigError("line 1: remove the Markdown code fence around it.")
    if suffix.lower() in YAML_SUFFIXES:
        from .yaml_text import parse_yaml

        return parse_yaml(text, limit)
    if suffix.lower() == ".toml":
        import tomllib

        try:
            return [tomllib.loads(text, parse_float=Number)]
        except ValueError as error:
            advice = NO_BREAK_ADVICE if "\xa0" in text else ""
            raise ConfigError(f"this is not valid TOML: {error}.{advice}") from None
    return parse_json(text)


def split_front_matter(text: str, limit: int) -> tuple[dict[str, Any], str]:
    """The front matter of Markdown, and its body without the blank lines around it."""
    if text.startswith("+++\n"):
        raise ConfigError("line 1: write the front matter as YAML, between lines of '---'.")
    front: Any = {}
    if start := _FRONT_MATTER.match(text):
        closing = re.compile(rf"^(?:{start['indent']})?(?:---|\.\.\.)[^\S\n]*+$", re.MULTILINE)
        if not (end := closing.search(text, start.end())):
            raise ConfigError("line 1: the front matter has no closing line of '---'.")
        # The opening line stays as an empty one, so that errors give the file's own line numbers.
        lines = "\n" * start[0].count("\n") + text[start.end() : end.start()]
        front, *_ = parse_documents(lines, ".yaml", limit) or [{}]
        if not isinstance(front, dict):
            raise ConfigError("line 2: front matter must be lines of 'key: value'.")
        text = text[end.end() :]
    return front, _BLANK_LINES.sub("", text, count=1).rstrip(" \t\n")
