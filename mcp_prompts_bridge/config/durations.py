"""Durations in a config, whose unit depends on the client that wrote it."""

from typing import Any

from .._documents.values import as_number
from .._settings import seconds
from .._telemetry import log
from .project import Project

DURATIONS = ("timeout", "start_timeout", "ttl", "max_stale")

# A key that names its unit: the duration that it sets, and how many of it make a second.
_WITH_UNITS = {
    "timeout_ms": ("timeout", 1000),
    "timeout_sec": ("timeout", 1),
    "startup_timeout_ms": ("start_timeout", 1000),
}
_LONGEST_IN_SECONDS = 3600
# The keys of clients that count in seconds, such as Cline.
_MARKS_OF_SECONDS = {"autoApprove", "alwaysAllow"}


def duration(key: str, value: Any) -> float:
    """A number of seconds."""
    return seconds(key, as_number(key, value))


def read_durations(
    name: str, stated: dict[str, Any], written: dict[str, Any], project: Project
) -> dict[str, float]:
    """An entry's durations, in seconds."""
    found = {key: duration(key, project.expand(stated[key])) for key in DURATIONS if key in stated}
    if "timeout" in found and not stated.keys() & {"timeout_sec", "timeout_ms"}:
        found["timeout"] /= _timeout_units(name, found["timeout"], written, project)
    for key, (ours, units) in _WITH_UNITS.items():
        if key in stated:
            found[ours] = as_number(key, project.expand(stated[key])) / units
    return found


def _timeout_units(name: str, timeout: float, written: dict[str, Any], project: Project) -> int:
    """How many of `timeout` make a second: clients disagree."""
    if project.is_geminis(written):
        return 1 if timeout < 1000 else 1000
    if timeout > _LONGEST_IN_SECONDS:
        return 1000
    if timeout >= 1000 and not written.keys() & _MARKS_OF_SECONDS:
        message = "server %r: its timeout is taken as %g seconds. Add timeout_ms or timeout_sec."
        log.warning(message, name, timeout)
    return 1
