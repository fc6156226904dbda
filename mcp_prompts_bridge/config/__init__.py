"""Read the config file of an MCP client as the settings of a bridge."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .._documents import located, parse_documents, read_text
from .._documents.values import Keys, as_list, as_text, folded
from .._errors import ConfigError
from .._settings import Limits
from ..sources.store.location import sqlite_file
from .entries import (
    DURATIONS,
    FILE_WIDE,
    POLICY,
    duration,
    is_entry,
    read_entry,
    refuse_stray_policy,
    refuse_stray_settings,
)
from .project import Project

__all__ = ["read_config", "read_section"]

_LISTS = ("mcpServers", "servers", "context_servers", "mcp.servers", "mcp")
_SETTINGS = (*DURATIONS, "store", "lock", "gateway")
_REMARKS = ("//", "#", "_comment", "$comment")
_KEYS = Keys(
    *_LISTS,
    *_SETTINGS,
    *POLICY,
    aliases={"lockfile": "lock"} | dict.fromkeys(("model", "modes", "server")),
    shared=True,
)


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Keyword arguments for `Bridge`."""
    project = Project(path)
    with located(project.config):
        settings, entries = _read(project)
        options: dict[str, Any] = {"servers": {}}
        for name, stated in entries.items():
            with located(f"server {name!r}", stated):
                if (entry := read_entry(name, stated, project)) is not None:
                    options["servers"][name] = entry
        for key in DURATIONS:
            if key in settings:
                with located(key):
                    options[key] = duration(key, project.expand(settings[key]))
        if lock := _text("lock", settings, project):
            options["lock"] = project.path("lock", lock)
        options["store"] = _store(settings, project)
        return options


def read_section(path: str | os.PathLike[str], name: str) -> dict[str, Any]:
    """A top-level section with its variables expanded; empty if the file has none."""
    project = Project(path)
    with located(project.config):
        section = _read(project)[0].get(name, {})
        with located(name):
            if not isinstance(section, dict):
                raise ConfigError("it must be a mapping.")
            return dict(project.expand(section))


def _read(project: Project) -> tuple[dict[str, Any], dict[str, Any]]:
    """The file's settings, and its servers' entries by name."""
    limit, config = Limits().file_bytes, project.config
    documents = parse_documents(read_text(config, limit), config.suffix, limit)
    if len(documents) != 1:
        raise ConfigError("it holds several documents." if documents else "it is empty.")
    [document] = documents
    if not isinstance(document, dict):
        return {}, _by_name(document)
    flat = {name: value for name, value in document.items() if is_entry(value)}
    if any(folded(key) in map(folded, _LISTS) for key in document.keys() - flat):
        flat = {name: value for name, value in flat.items() if folded(name) not in FILE_WIDE}
    rest = {key: value for key, value in document.items() if key not in flat}
    refuse_stray_policy(rest)
    settings = _KEYS.read(rest)
    _refuse_shared_policy(settings)
    lists = [_servers_in(key, settings[key]) for key in _LISTS if key in settings]
    if not lists:
        # With no list of servers, the file is one; so each mapping in it is meant as an entry.
        others = {k: v for k, v in rest.items() if isinstance(v, dict) and _KEYS.is_unknown(k)}
        if not flat and not settings and any(map(_KEYS.is_unknown, rest)):
            raise ConfigError("it lists no servers. They go under 'mcpServers', by name.")
        lists = [flat | others]
    entries: dict[str, Any] = {}
    for name, entry in (item for servers in lists for item in _by_name(servers).items()):
        if entries.setdefault(name, entry) != entry:
            raise ConfigError(f"the server {name!r} is there twice.")
    return settings, _chosen(entries, settings.get("mcp"))


def _refuse_shared_policy(keys: Iterable[str]) -> None:
    for key in keys:
        if folded(key) in POLICY:
            raise ConfigError(f"{key!r} goes in the entry of each server that it is for.")


def _servers_in(key: str, value: Any) -> Any:
    if key != "mcp" or not isinstance(value, dict):
        return value
    # VS Code's settings nest a whole config here, Gemini options, and opencode its servers.
    refuse_stray_settings(name for name, item in value.items() if not is_entry(item))
    if "servers" in value:
        return value["servers"] or {}
    return {name: entry for name, entry in value.items() if is_entry(entry)}


def _chosen(entries: dict[str, Any], options: Any) -> dict[str, Any]:
    """The entries that Gemini's `mcp.allowed` and `mcp.excluded` leave on."""
    stated = options.items() if isinstance(options, dict) else ()
    lists = {key: value for key, value in stated if isinstance(value, list)}
    allowed, excluded = lists.get("allowed", entries), lists.get("excluded", ())
    return {name: e for name, e in entries.items() if name in allowed and name not in excluded}


def _by_name(servers: Any) -> dict[str, Any]:
    if isinstance(servers, dict):
        plain = [name for name, entry in servers.items() if not isinstance(entry, dict)]
        refuse_stray_settings(name for name in plain if "://" not in str(servers[name]))
        _refuse_shared_policy(set(plain) - {"samples"})  # That is a likely name for a folder.
        return {name: entry for name, entry in servers.items() if not name.startswith(_REMARKS)}
    if not isinstance(servers, list):
        raise ConfigError("servers must be a mapping from names to entries, or a list of entries.")
    named: dict[str, Any] = {}
    for number, entry in enumerate(as_list(servers), 1):
        if not isinstance(entry, dict) or not (name := entry.get("id") or entry.get("name")):
            raise ConfigError(f"server {number}: an entry in a list needs an 'id' or a 'name'.")
        if named.setdefault(as_text("id", name), entry) is not entry:
            raise ConfigError(f"the server {name!r} is there twice.")
    return named


def _text(key: str, settings: dict[str, Any], project: Project) -> str:
    with located(key):
        if not isinstance(value := settings.get(key, ""), str):
            raise ConfigError("it must be text.")
        return str(project.expand(value)).strip()


def _store(settings: dict[str, Any], project: Project) -> str | Path:
    if not (location := _text("store", settings, project)):
        return project.config.with_name("mcp-prompts.db")
    if (written := settings["store"].strip()).lower().startswith("sqlite"):
        # Taken apart before it is expanded, so that a `%` or `?` in a folder's name stays one.
        file = project.expand(sqlite_file(written))
    else:
        file = sqlite_file(location)
    # The store explains what is neither a path nor a URL that it takes.
    return location if file in (None, ":memory:") else project.path("store", file)
