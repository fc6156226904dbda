"""Check what a user gives for a server: a URL, a path or an entry."""

import os
import re
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ._errors import ConfigError, suggest
from ._settings import STORE, Entry, ServerSettings, Transport, seconds

KEYS = frozenset(setting.name for setting in fields(ServerSettings)) - {"name"} | {"type"}

_KINDS = {
    "command": ("args", "env", "cwd"),
    "url": ("headers", "auth"),
    "path": (),
    "problem": (),
}
_RUNNERS = {".py": "python", ".js": "node", ".mjs": "node", ".cjs": "node", ".ts": "tsx"}
TRANSPORTS: dict[str, Transport] = {
    "stdio": "stdio",
    "http": "http",
    "streamablehttp": "http",
    "sse": "sse",
}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t -~]*")


def server_settings(name: str, entry: Entry, defaults: Mapping[str, float]) -> ServerSettings:
    """The settings of the server `name`; `defaults` are the bridge's durations."""
    try:
        if not isinstance(name, str) or name in ("", STORE):
            raise ConfigError(f"a server needs a name, and {STORE!r} is reserved.")
        stated = dict(entry) if isinstance(entry, Mapping) else _shorthand(entry)
        stated = {key: value for key, value in stated.items() if value is not None}
        if "type" in stated:
            stated.setdefault("transport", stated.pop("type"))
        checked = {key: _value(key, value) for key, value in stated.items()}
        _check_kind(checked)
        return ServerSettings(name=name, **{**defaults, **checked})
    except ConfigError as error:
        error.server = name
        raise


def checked_headers(headers: Any) -> dict[str, str]:
    """Headers that can be sent as they are. The error never shows a value."""
    if not isinstance(headers, Mapping):
        raise ConfigError("headers must be a mapping, or a function that returns one.")
    for name, value in headers.items():
        if not isinstance(name, str) or not _HEADER_NAME.fullmatch(name):
            raise ConfigError("a header's name has a character that HTTP does not allow.")
        if not isinstance(value, str) or not _HEADER_VALUE.fullmatch(value.strip()):
            raise ConfigError(f"the header {name!r} must be one line of ASCII text.")
    return {name: value.strip() for name, value in headers.items()}


def checked_guards(guards: Any) -> tuple[Any, ...]:
    """A list of callables, as a tuple."""
    if not isinstance(guards, list | tuple) or not all(map(callable, guards)):
        raise ConfigError("guards must be a list of callables, such as [no_secrets()].")
    return tuple(guards)


def _shorthand(source: Any) -> dict[str, Any]:
    if isinstance(source, str) and "://" in source:
        return {"url": source}
    if not isinstance(source, str | os.PathLike) or source == "":
        raise ConfigError("a source must be a URL, a path or a server entry.")
    if not os.path.exists(path := _path(source)):
        raise ConfigError(
            f"there is no file or folder {str(path).partition('?')[0]!r}. A URL starts with "
            'http:// or https://, and a program is {"command": ..., "args": [...]}.'
        )
    return {"path": path}


def _check_kind(entry: dict[str, Any]) -> None:
    kinds = [kind for kind in _KINDS if kind in entry]
    if len(kinds) != 1:
        raise ConfigError("an entry needs exactly one of 'command', 'url' and 'path'.")
    for kind, keys in _KINDS.items():
        if kind != kinds[0] and (stray := [key for key in keys if entry.get(key)]):
            raise ConfigError(f"{stray[0]!r} goes with {kind!r}, not with {kinds[0]!r}.")
    if "transport" in entry and (entry["transport"] == "stdio") != ("command" in entry):
        raise ConfigError(f"the transport {entry['transport']!r} does not go with {kinds[0]!r}.")


def _value(key: str, value: Any) -> Any:
    match key, value:
        case "timeout" | "start_timeout" | "ttl" | "max_stale", _:
            return seconds(key, value)
        case "command" | "cwd", str() | os.PathLike() if value:
            return os.fspath(value)
        case "args", list() | tuple():
            return tuple(_word(key, item) for item in value)
        case "env", Mapping():
            return {str(name): _word(key, item) for name, item in value.items()}
        case "url", str():
            return _url(value.strip())
        case "headers", _:
            return value if callable(value) else checked_headers(value)
        case "path", str() | os.PathLike():
            return _path(value)
        case "transport", str() if found := TRANSPORTS.get(re.sub("[-_]", "", value.lower())):
            return found
        case "guards", _:
            return checked_guards(value)
        case "allow" | "deny", list() | tuple() if all(isinstance(item, str) for item in value):
            return tuple(value)
        case "samples", Mapping():
            return dict(value)
        case ("auth", _) | ("problem", str()) | ("trusted", bool()) | ("mode", "auto" | "legacy"):
            return value
    if key not in KEYS:
        known = sorted(KEYS - {"problem"})
        raise ConfigError(f"an entry has no key {key!r}.{suggest(str(key), known)}")
    expected = {
        "args": "a list",
        "env": "a mapping",
        "samples": "a mapping",
        "allow": "a list of name patterns",
        "deny": "a list of name patterns",
        "trusted": "true or false",
        "mode": "'auto' or 'legacy'",
        "transport": "'stdio', 'http' or 'sse'",
    }
    raise ConfigError(f"{key} must be {expected.get(key, 'text')}.")


def _word(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if not isinstance(value, str | int | float):
        raise ConfigError(f"each item of {key} must be text.")
    return str(value)


def _url(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable():
        raise ConfigError("url must be like http://host:port/path or https://host/path.")
    return url


def _path(source: str | os.PathLike[str]) -> Path:
    path = Path(os.path.expanduser(source))
    if (runner := _RUNNERS.get(path.suffix.lower())) and not path.is_dir():
        entry = {"command": runner, "args": [os.fspath(source)]}
        raise ConfigError(f"a path is prompt files, never a program. To start it, use {entry}.")
    return path.absolute()
