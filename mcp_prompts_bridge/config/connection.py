"""Where an entry's server is: a program, a URL or a path."""

import os
import re
import shlex
from typing import Any

from .._documents.values import as_list, as_text, as_words, folded
from .._entries import TRANSPORTS
from .._errors import ConfigError
from .project import Project, Unusable, variable

KINDS = ("command", "url", "path")

# A program's bare name and then more words. A path with a space in it is not one.
_COMMAND_LINE = re.compile(r"\s*[\w.-]+ [^\\]*$")
# C:\new in JSON, where the single backslash has become part of an escape.
_MANGLED_WINDOWS_PATH = re.compile(r"[A-Za-z]:.*[\b\f\n\r\t]")
# A separator, or what an escape has made of one.
_MARK_OF_A_PATH = re.compile(r"[/\\\0-\x1f]")


def read_connection(stated: dict[str, Any], project: Project) -> dict[str, Any]:
    """The keys of `Bridge`'s entry that say how to reach the server."""
    named = as_text("type", stated.get("transport", stated.get("type", "")))
    transport = TRANSPORTS.get(folded(named))
    if not transport and folded(named) not in ("", "local", "remote"):
        raise Unusable(f"its type is {named!r:.40}; those that work are stdio, http and sse.")
    kinds = [kind for kind in KINDS if kind in stated]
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
    if isinstance(command, str) and not args and _COMMAND_LINE.match(command):
        try:
            command = shlex.split(command)  # Cursor takes a whole command line.
        except ValueError:
            raise ConfigError("command has a quote that is not closed.") from None
    words = [as_text("each of args", word) for word in as_list(command) + as_list(args)]
    command, *args = project.expand(words or [""])
    if any(map(_MANGLED_WINDOWS_PATH.match, args)):
        raise ConfigError("a path in args has a control character. Write each backslash twice.")
    cwd = project.path("cwd", _text("cwd", stated, project))
    if _MARK_OF_A_PATH.search(command := command.strip()):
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
