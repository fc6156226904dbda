"""Read the config file of an MCP client as the settings of a bridge."""

import os
from pathlib import Path
from typing import Any

from .._documents import located
from .._errors import ConfigError
from ..sources.store.location import sqlite_file
from .durations import DURATIONS, duration
from .entries import read_entry
from .project import Project
from .shapes import settings_and_entries

__all__ = ["read_config", "read_section"]


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Keyword arguments for `Bridge`."""
    project = Project(path)
    with located(project.config):
        settings, entries = settings_and_entries(project.config)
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
        section = settings_and_entries(project.config)[0].get(name, {})
        with located(name):
            if not isinstance(section, dict):
                raise ConfigError("it must be a mapping.")
            return dict(project.expand(section))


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
