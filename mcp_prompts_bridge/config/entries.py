"""Turn a server's entry, in any client's spelling, into the one that `Bridge` takes."""

import os
import re
import shlex
from collections.abc import Iterable
from typing import Any

from .._documents.values import (
    Keys,
    as_flag,
    as_list,
    as_number,
    as_text,
    as_words,
    folded,
    is_enabled,
)
from .._entries import TRANSPORTS, server_settings
from .._errors import ConfigError
from .._settings import STORE, seconds
from .._telemetry import log
from .project import Project, Unusable, variable

DURATIONS = ("timeout", "start_timeout", "ttl", "max_stale")
POLICY = ("allow", "deny", "trusted", "samples", "guards")
FILE_WIDE = ("store", "lock", "lockfile", "gateway")

_SPELLINGS = {
    "command": ("cmd",),
    "url": ("serverUrl", "httpUrl", "baseUrl", "endpoint", "uri"),
    "path": ("prompt_path",),
    "env": ("environment", "envs"),
    "headers": ("http_headers",),
    "transport": ("transportType",),
    "start_timeout": ("startup_timeout_sec",),
    "enabled": ("isActive",),
    None: ("model", "note", "code", "tags", "types"),
}
_KEYS = Keys(
    *("command", "args", "env", "env_vars", "envFile", "cwd", "path", "type", "transport", "mode"),
    *("url", "headers", "requestOptions", "env_http_headers", "bearer_token_env_var"),
    *("enabled", "disabled"),
    *(*DURATIONS, "timeout_sec", "timeout_ms", "startup_timeout_ms", *POLICY, "trust"),
    aliases={other: key for key, others in _SPELLINGS.items() for other in others},
    shared=True,
)
_KINDS = ("command", "url", "path")
_MARKS_OF_AN_ENTRY = {folded(key) for kind in _KINDS for key in (kind, *_SPELLINGS[kind])}
_LIKE_POLICY = re.compile(
    r"(allow|den[yi]|block|white|black|exclude|include|untrust)(ed|e?s|d)?(list|patterns|prompts?)?"
    r"|(dis|en)abled?prompts?|prompts?(allow|deny)(list)?"
)
_SWITCHES = ("enabled", "disabled")
_LONGEST_IN_SECONDS = 3600


def is_entry(value: Any) -> bool:
    """Whether `value` says where a server is."""
    return isinstance(value, dict) and any(
        folded(key) in _MARKS_OF_AN_ENTRY and isinstance(item, str | list)
        for key, item in value.items()
    )


def refuse_stray_policy(keys: Iterable[str]) -> None:
    """Refuse a key that means to restrict prompts, and that would be ignored."""
    for key in keys:
        if folded(key) not in POLICY and _LIKE_POLICY.fullmatch(folded(key)):
            raise ConfigError(f"there is no key {key!r}. Policy is 'allow', 'deny' and 'trusted'.")


def refuse_stray_settings(keys: Iterable[str]) -> None:
    """Refuse a setting of the whole file in a place where it would be ignored."""
    for key in keys:
        if folded(key) in FILE_WIDE:
            raise ConfigError(f"{key!r} goes at the top level; in TOML, above the first [table].")


def duration(key: str, value: Any) -> float:
    """A number of seconds."""
    return seconds(key, as_number(key, value))


def read_entry(name: str, written: Any, project: Project) -> dict[str, Any] | None:
    """The entry, or None if it is disabled or empty."""
    if isinstance(written, str):
        written = {"url" if "://" in written else "path": written}
    if written is None or written == {}:
        return None
    stated = {key: value for key, value in _KEYS.read(written).items() if value != ""}
    refuse_stray_policy(written)
    refuse_stray_settings(written)
    stated |= _nested(stated)
    if _is_geminis(written, project):
        stated.pop("trust", None)  # There it is about confirming tool calls, and false by default.
    if "allow" in map(folded, written):
        stated.setdefault("allow", [])  # With its last pattern taken out, it must not allow all.
    entry: dict[str, Any] = {}
    try:
        if not is_enabled(project.expand({k: stated[k] for k in _SWITCHES if k in stated})):
            return None
        entry |= _policy(stated, project)
        entry |= _durations(name, stated, written, project)
        if not stated.keys() & _KINDS and "settings" in written:
            raise Unusable("it is an extension, which only its editor can start.")
        entry |= _connection(stated, project)
    except Unusable as fault:
        entry["problem"] = f"{project.config}: {fault.reason}"
    try:
        server_settings(name, entry, {})
    except ConfigError as error:
        if name == STORE or "${" not in str([stated.get(key) for key in (*_KINDS, "headers")]):
            raise
        # What a variable holds is no fault of the file's.
        return _policy(stated, project) | {"problem": f"{project.config}: {error.reason}"}
    return entry


def _nested(stated: dict[str, Any]) -> dict[str, Any]:
    """What is kept one level down: by Zed under `command`, by Continue under `requestOptions`."""
    if isinstance(options := stated.get("requestOptions"), dict) and "headers" in options:
        return {"headers": options["headers"]}
    if isinstance(stated.get("command"), dict):
        inner = _KEYS.read(stated.pop("command"))
        return {"command" if key == "path" else key: value for key, value in inner.items()}
    return _KEYS.read(stated.pop("transport")) if isinstance(stated.get("transport"), dict) else {}


def _is_geminis(written: dict[str, Any], project: Project) -> bool:
    return project.client == ".gemini" or "httpUrl" in written


def _policy(stated: dict[str, Any], project: Project) -> dict[str, Any]:
    if "guards" in stated:
        raise ConfigError("guards are Python callables. Pass them to Bridge.from_config.")
    policy: dict[str, Any] = {
        key: as_words(key, project.expand(stated[key]))
        for key in ("allow", "deny")
        if key in stated
    }
    if (trusted := stated.get("trusted", stated.get("trust"))) is not None:
        policy["trusted"] = as_flag("trusted", project.expand(trusted))
    if "samples" in stated:
        policy["samples"] = stated["samples"]
    return policy


def _durations(
    name: str, stated: dict[str, Any], written: dict[str, Any], project: Project
) -> dict[str, float]:
    found = {key: duration(key, project.expand(stated[key])) for key in DURATIONS if key in stated}
    if "timeout" in found and not stated.keys() & {"timeout_sec", "timeout_ms"}:
        found["timeout"] /= _timeout_units(name, found["timeout"], written, project)
    for key, units in (("timeout_ms", 1000), ("timeout_sec", 1), ("startup_timeout_ms", 1000)):
        if key in stated:
            ours = "start_timeout" if key.startswith("start") else "timeout"
            found[ours] = as_number(key, project.expand(stated[key])) / units
    return found


def _timeout_units(name: str, timeout: float, written: dict[str, Any], project: Project) -> int:
    """How many of `timeout` make a second: clients disagree."""
    if _is_geminis(written, project):
        return 1 if timeout < 1000 else 1000
    if timeout > _LONGEST_IN_SECONDS:
        return 1000
    if timeout >= 1000 and not written.keys() & {"autoApprove", "alwaysAllow"}:
        message = "server %r: its timeout is taken as %g seconds. Add timeout_ms or timeout_sec."
        log.warning(message, name, timeout)
    return 1


def _connection(stated: dict[str, Any], project: Project) -> dict[str, Any]:
    named = as_text("type", stated.get("transport", stated.get("type", "")))
    transport = TRANSPORTS.get(folded(named))
    if not transport and folded(named) not in ("", "local", "remote"):
        raise Unusable(f"its type is {named!r:.40}; those that work are stdio, http and sse.")
    kinds = [kind for kind in _KINDS if kind in stated]
    if transport and len(kinds) > 1:
        kinds = [kind for kind in kinds if kind == ("command" if transport == "stdio" else "url")]
    if len(kinds) != 1:
        raise ConfigError("an entry needs exactly one of 'command', 'url' and 'path'.")
    if kinds == ["path"]:
        return {"path": project.path("path", _text("path", stated, project))}
    entry = _program(stated, project) if kinds == ["command"] else _endpoint(stated, project)
    if transport:
        entry["transport"] = transport
    if "mode" in stated:
        entry["mode"] = _text("mode", stated, project).lower()
    return entry


def _program(stated: dict[str, Any], project: Project) -> dict[str, Any]:
    command, args = stated["command"], stated.get("args", [])
    if not isinstance(args, list):
        raise ConfigError('args must be a list, such as ["server.py", "--quiet"].')
    if isinstance(command, str) and not args and re.match(r"\s*[\w.-]+ [^\\]*$", command):
        try:
            command = shlex.split(command)  # Cursor takes a whole command line.
        except ValueError:
            raise ConfigError("command has a quote that is not closed.") from None
    words = [as_text("each of args", word) for word in as_list(command) + as_list(args)]
    command, *args = project.expand(words or [""])
    if any(re.match(r"[A-Za-z]:.*[\b\f\n\r\t]", word) for word in args):
        raise ConfigError("a path in args has a control character. Write each backslash twice.")
    cwd = project.path("cwd", _text("cwd", stated, project))
    if re.search(r"[/\\\0-\x1f]", command := command.strip()):
        command = str(project.path("command", command, cwd))
    env = project.env_file(_text("envFile", stated, project)) if "envFile" in stated else {}
    passed_on = as_words("env_vars", stated.get("env_vars"))
    env |= {name: os.environ[name] for name in passed_on if name in os.environ}
    env |= _texts("env", stated, project)
    return {"command": command, "args": args, "env": env, "cwd": str(cwd)}


def _endpoint(stated: dict[str, Any], project: Project) -> dict[str, Any]:
    headers = _texts("headers", stated, project)
    for header, name in _texts("env_http_headers", stated, project).items():
        headers[header] = variable(name)
    if name := _text("bearer_token_env_var", stated, project):
        headers["Authorization"] = f"Bearer {variable(name)}"
    return {"url": _text("url", stated, project), "headers": headers}


def _text(key: str, stated: dict[str, Any], project: Project) -> str:
    return str(project.expand(as_text(key, stated.get(key, "")))).strip()


def _texts(key: str, stated: dict[str, Any], project: Project) -> dict[str, str]:
    if not isinstance(mapping := stated.get(key) or {}, dict):
        raise ConfigError(f"{key} must be a mapping of names to text.")
    return {
        name: project.expand(as_text(f"{name} in {key}", value))
        for name, value in mapping.items()
        if value is not None
    }
