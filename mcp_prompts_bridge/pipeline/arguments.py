"""Turn a caller's values into the strings that a prompt declares. No error shows a value."""

import json
from collections.abc import Mapping, Set
from dataclasses import asdict, is_dataclass
from enum import Enum
from typing import Any

from .._content import utf8_size
from .._errors import ArgumentError, LimitError, suggest
from .._settings import Limits
from .resolve import Found


def encoded(values: Mapping[str, Any], limits: Limits) -> dict[str, str]:
    """Strings as they are, and other values as JSON."""
    arguments, size = {}, 0
    for name, value in values.items():
        try:
            text = arguments[name] = value if type(value) is str else _as_text(value)
            size += utf8_size(text)
        except UnicodeError:
            raise ArgumentError(f"the argument {name!r} is not valid Unicode.") from None
        except (TypeError, ValueError, RecursionError):
            kind = type(value).__name__
            raise ArgumentError(
                f"the argument {name!r} ({kind}) cannot be sent as JSON. Pass it as text."
            ) from None
    if size > limits.argument_bytes:
        raise LimitError(
            f"arguments have {size:,} bytes; Limits.argument_bytes is {limits.argument_bytes:,}."
        )
    return arguments


def check_names(found: Found, arguments: Mapping[str, str], *, partial: bool = False) -> None:
    """Refuse an argument that is not declared and, unless `partial`, the lack of a required one."""
    prompt, given, missing = found.info, 0, []
    for argument in prompt.arguments:
        if argument.name in arguments:
            given += 1
        elif argument.required and not partial:
            missing.append(argument.name)
    if given < len(arguments) and (prompt.name, prompt.version) not in found.listing.undescribed:
        declared = {argument.name: argument for argument in prompt.arguments}
        stray = next(name for name in arguments if name not in declared)
        advice = suggest(str(stray), declared) or " It takes none."
        reason = f"it has no argument {stray!r:.200}.{advice}"
        raise ArgumentError(reason, server=prompt.server, prompt=prompt.name)
    if missing:
        noun = "argument" if len(missing) == 1 else "arguments"
        reason = f"missing the required {noun} {', '.join(map(repr, missing))}."
        error = ArgumentError(reason, server=prompt.server, prompt=prompt.name)
        error.missing = tuple(missing)
        raise error


def _as_text(value: Any) -> str:
    if not isinstance(value, str | int | float | list | tuple | dict) or isinstance(value, Enum):
        value = _plain(value)
    if isinstance(value, str):
        return str.__str__(value)
    return json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain)


def _plain(value: Any) -> Any:
    """The JSON form of the types that applications commonly hold."""
    from datetime import date, time
    from decimal import Decimal
    from pathlib import PurePath
    from uuid import UUID

    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | PurePath | UUID):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(value)
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    raise TypeError
