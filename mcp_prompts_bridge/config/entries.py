"""Turn a server's entry, in any client's spelling, into the one that `Bridge` takes."""

import re
from collections.abc import Iterable
from typing import Any

from .._documents.values import (
    Keys,
    as_flag,
    as_words,
    folded,
    is_enabled,
)
from .._entries import server_settings
from .._errors import ConfigError
from .._settings import STORE
from .connection import KINDS, read_connection
from .durations import DURATIONS, read_durations
from .project import Project, Unusable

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
    # Other clients' keys that look like slips, and are ignored.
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
_MARKS_OF_AN_ENTRY = {folded(key) for kind in KINDS for key in (kind, *_SPELLINGS[kind])}
# Folded keys such as denylist, blockedPrompts and promptAllowList.
_LIKE_POLICY = re.compile(
    r"(allow|den[yi]|block|white|black|exclude|include|untrust)(ed|e?s|d)?(list|patterns|prompts?)?"
    r"|(dis|en)abled?prompts?|prompts?(allow|deny)(list)?"
)
_SWITCHES = ("enabled", "disabled")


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


def read_entry(name: str, written: Any, project: Project) -> dict[str, Any] | None:
    """The entry, or None if it is disabled or empty.

    `written` is the entry as the file spells it; `stated`, below, has its keys by proper name.
    """
    if isinstance(written, str):
        written = {"url" if "://" in written else "path": written}
    if written is None or written == {}:
        return None
    stated = {key: value for key, value in _KEYS.read(written).items() if value != ""}
    refuse_stray_policy(written)
    refuse_stray_settings(written)
    stated |= _nested(stated)
    if project.is_geminis(written):
        stated.pop("trust", None)  # There it is about confirming tool calls, and false by default.
    if "allow" in map(folded, written):
        stated.setdefault("allow", [])  # With its last pattern taken out, it must not allow all.
    entry: dict[str, Any] = {}
    try:
        if not is_enabled(project.expand({k: stated[k] for k in _SWITCHES if k in stated})):
            return None
        entry |= _policy(stated, project)
        entry |= read_durations(name, stated, written, project)
        if not stated.keys() & KINDS and "settings" in written:
            raise Unusable("it is an extension, which only its editor can start.")
        entry |= read_connection(stated, project)
    except Unusable as fault:
        entry["problem"] = f"{project.config}: {fault.reason}"
    try:
        server_settings(name, entry, {})
    except ConfigError as error:
        has_variables = "${" in str([stated.get(key) for key in (*KINDS, "headers")])
        if name == STORE or not has_variables:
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
