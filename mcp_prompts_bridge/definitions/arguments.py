"""Declared arguments: read them, and hold values to them. No error shows a caller's value."""

import json
import re
from collections.abc import Mapping
from dataclasses import fields
from math import isfinite
from typing import Any

from .._documents import located
from .._documents.values import JSON_NUMBER, Keys, Number, as_flag, as_list, as_number, as_text
from .._errors import ArgumentError, ConfigError, suggest
from .._info import ArgumentInfo

_FIELDS = [field.name for field in fields(ArgumentInfo)]
_KEYS = Keys(*_FIELDS, aliases={"title": None, "example": None, "examples": None})
_EXPECTED = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a JSON array",
    "object": "a JSON object",
}
_TYPE_SPELLINGS = {
    "str": "string",
    "text": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
_INTEGER = re.compile(r"([+-]?[0-9]+)(\.0+)?")


def parse_arguments(stated: Any) -> dict[str, ArgumentInfo]:
    """A list of names and mappings, or a mapping from each name to the rest."""
    if isinstance(stated, str):
        stated = stated.replace(",", " ").split()
    elif isinstance(stated, Mapping) and not isinstance(stated.get("name"), str):
        stated = [_named(name, rest) for name, rest in stated.items()]
    arguments: dict[str, ArgumentInfo] = {}
    for number, entry in enumerate(as_list(stated), 1):
        entry = entry if isinstance(entry, Mapping) else {"name": entry}
        with located(f"argument {entry.get('name') or number!r:.80}", entry):
            argument = _argument(_KEYS.read(entry))
            if arguments.setdefault(argument.name, argument) is not argument:
                raise ConfigError("it is declared twice.")
    return arguments


def argument_mapping(argument: ArgumentInfo) -> dict[str, Any]:
    """The JSON data that `parse_arguments` reads back as `argument`."""
    stated = {key: value for key in _FIELDS if (value := getattr(argument, key)) is not None}
    if argument.enum:
        stated["enum"] = [_as_stated(choice) for choice in argument.enum]
    if "default" in stated:
        stated["default"] = _as_stated(argument.default)
    return stated


def checked_values(arguments: tuple[ArgumentInfo, ...], given: Mapping[str, str]) -> dict[str, str]:
    """The text to fill in for each of `arguments` that is given or has a default."""
    values = {}
    for argument in arguments:
        text = given.get(argument.name)
        is_limited = argument.enum or argument.type not in (None, "string")
        # A form sends a field that was left blank as "".
        if text == "" and is_limited and not argument.required and "" not in (argument.enum or ()):
            text = None
        if text is not None:
            if (is_limited or argument.max_length) and (fault := _fault(argument, text)):
                raise ArgumentError(f"the argument {argument.name!r} {fault}.")
            values[argument.name] = text
        elif argument.default is not None:
            values[argument.name] = spelt(argument.default)
        elif argument.required:
            error = ArgumentError(f"missing the required argument {argument.name!r}.")
            error.missing = (argument.name,)
            raise error
    return values


def spelt(value: Any) -> str:
    """A default or a choice as the text that goes into a prompt."""
    if not isinstance(value, list | tuple | Mapping):
        return as_text("a value", value)
    try:
        return as_text("a value", json.dumps(value, ensure_ascii=False, allow_nan=False))
    except (TypeError, ValueError):
        raise ConfigError("a list or a mapping must hold only JSON data.") from None


def _named(name: Any, rest: Any) -> dict[str, Any]:
    if rest is not None and not isinstance(rest, Mapping):
        forms = "{description: ...}, {type: ...} or {default: ...}"
        raise ConfigError(f"argument {name!r:.80}: say what its value is, with {forms}.")
    return {**(rest or {}), "name": name}


def _argument(stated: dict[str, Any]) -> ArgumentInfo:
    name = as_text("name", stated.get("name", "")).strip()
    if not name or not name.isprintable() or "{" in name or "}" in name:
        raise ConfigError("it needs a name, on one line and without braces.")
    kind = _type(stated["type"]) if "type" in stated else None
    length = as_number("max_length", stated["max_length"]) if "max_length" in stated else None
    if length is not None and (length < 1 or not length.is_integer()):
        raise ConfigError("max_length must be a whole number above zero.")
    choices = stated.get("enum")
    if choices is not None and not (isinstance(choices, list | tuple) and as_list(choices)):
        raise ConfigError("enum must be a list with at least one choice.")
    default = _stated_value("default", kind, stated["default"]) if "default" in stated else None
    argument = ArgumentInfo(
        name,
        description=as_text("description", stated.get("description", "")).strip() or None,
        required=as_flag("required", stated.get("required", default is None)),
        type=kind,
        default=default,
        enum=tuple(_stated_value("each of enum", kind, c) for c in as_list(choices)) or None,
        max_length=None if length is None else int(length),
    )
    if default is not None and (fault := _fault(argument, spelt(default))):
        raise ConfigError(f"its default {fault}.")
    return argument


def _type(stated: Any) -> str:
    kind = as_text("type", stated).strip().lower()
    kind = _TYPE_SPELLINGS.get(kind, kind)
    if kind not in _EXPECTED:
        raise ConfigError(f"there is no type {kind!r:.40}.{suggest(kind, _EXPECTED)}")
    return kind


def _stated_value(key: str, kind: str | None, value: Any) -> Any:
    if kind == "boolean":
        return as_flag(key, value)
    if (typed := _typed(kind, spelt(value))) is None:
        raise ConfigError(f"{key} must be {_EXPECTED[kind or 'string']}.")
    return typed


def _as_stated(value: Any) -> Any:
    """As text, a number keeps its spelling in JSON."""
    return str(value) if isinstance(value, Number) else value


def _typed(kind: str | None, text: str) -> Any:
    """The value of that type which `text` spells, or None."""
    try:
        match kind:
            case None | "string":
                return text
            case "integer":
                return int(whole[1]) if (whole := _INTEGER.fullmatch(text.strip())) else None
            case "number":
                if not (JSON_NUMBER.fullmatch(text := text.strip()) and isfinite(float(text))):
                    return None
                return int(text) if text.removeprefix("-").isdigit() else Number(text)
            case "boolean":
                return {"true": True, "false": False}.get(text.strip().lower())
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, list if kind == "array" else dict) else None


def _fault(argument: ArgumentInfo, text: str) -> str | None:
    """How a value does not fit, in words that follow the argument's name."""
    if argument.max_length and len(text) > argument.max_length:
        return f"has {len(text):,} characters, and its max_length is {argument.max_length:,}"
    if (value := _typed(argument.type, text)) is None:
        return f"must be {_EXPECTED[argument.type or 'string']}"
    if argument.enum and value not in argument.enum:
        shown = ", ".join(repr(spelt(choice)) for choice in argument.enum[:20])
        return f"must be one of {shown}{', ...' if len(argument.enum) > 20 else ''}"
    return None
