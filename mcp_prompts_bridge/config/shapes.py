"""Find the servers and the settings in a config, wherever its client keeps them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .._documents import parse_documents, read_text
from .._documents.values import Keys, as_list, as_text, folded
from .._errors import ConfigError
from .._settings import Limits
from .durations import DURATIONS
from .entries import FILE_WIDE, POLICY, is_entry, refuse_stray_policy, refuse_stray_settings

_LISTS = ("mcpServers", "servers", "context_servers", "mcp.servers", "mcp")
_SETTINGS = (*DURATIONS, "store", "lock", "gateway")
_REMARKS = ("//", "#", "_comment", "$comment")
_KEYS = Keys(
    *_LISTS,
    *_SETTINGS,
    *POLICY,
    # The ignored ones are other programs' keys that look like slips.
    aliases={"lockfile": "lock"} | dict.fromkeys(("model", "modes", "server")),
    shared=True,
)


def settings_and_entries(config: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The file's settings, and its servers' entries by name."""
    limit = Limits().file_bytes
    documents = parse_documents(read_text(config, limit), config.suffix, limit)
    if len(documents) != 1:
        raise ConfigError("it holds several documents. Keep one." if documents else "it is empty.")
    [document] = documents
    if not isinstance(document, dict):
        return {}, _by_name(document)
    top_level = {name: value for name, value in document.items() if is_entry(value)}
    # Beside a list of servers, `store: {url: ...}` is a misshapen setting and not a server.
    if any(folded(key) in map(folded, _LISTS) for key in document.keys() - top_level):
        top_level = {
            name: value for name, value in top_level.items() if folded(name) not in FILE_WIDE
        }
    rest = {key: value for key, value in document.items() if key not in top_level}
    refuse_stray_policy(rest)
    settings = _KEYS.read(rest)
    _refuse_shared_policy(settings)
    lists = [_servers_in(key, settings[key]) for key in _LISTS if key in settings]
    if not lists:
        # With no list of servers, the file is one; so each mapping in it is meant as an entry.
        others = {k: v for k, v in rest.items() if isinstance(v, dict) and _KEYS.is_unknown(k)}
        if not top_level and not settings and any(map(_KEYS.is_unknown, rest)):
            raise ConfigError("it lists no servers. They go under 'mcpServers', by name.")
        lists = [top_level | others]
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
    """The entries of a mapping, or of a list in which each has its name."""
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
