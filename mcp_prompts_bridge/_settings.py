"""What a bridge and each of its servers were told. Settings travel; connections do not."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, fields
from math import inf
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from ._elicitation import Elicit
from ._errors import ConfigError

if TYPE_CHECKING:
    from pathlib import Path

    from .lock.file import Lockfile

MIB = 1024 * 1024
STORE = "store"

Entry: TypeAlias = str | PathLike[str] | Mapping[str, Any]
Guard: TypeAlias = Callable[[Any], Any]
Headers: TypeAlias = Mapping[str, str]
HeaderFunction: TypeAlias = Callable[[], Headers | Awaitable[Headers]]
Transport: TypeAlias = Literal["stdio", "http", "sse"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """Bounds on what a bridge takes in and keeps. Input past one is a `LimitError`."""

    reply_bytes: int = 64 * MIB
    """One reply of a server, and one rendered prompt."""
    argument_bytes: int = 16 * MIB
    """The arguments of one render."""
    file_bytes: int = 16 * MIB
    """One prompt file."""
    prompts: int = 100_000
    """The prompts in one source's listing."""
    links: int = 100
    """The resource links in one prompt."""
    cache_bytes: int = 64 * MIB
    """The cache; the least recently used renders make room."""
    connections: int = 32
    """The identities that stay connected to one server; the least recently used makes room."""

    def __post_init__(self) -> None:
        for limit in fields(self):
            value = getattr(self, limit.name)
            if not isinstance(value, int) or value < 1:
                raise ConfigError(f"the limit {limit.name} must be a positive whole number.")


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class ServerSettings:
    """One checked server entry. It has exactly one of `command`, `url`, `path` and `problem`."""

    name: str
    command: str | None = None
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str | None = None
    url: str | None = None
    headers: Headers | HeaderFunction = field(default_factory=dict)
    auth: Any = None
    path: "Path | None" = None
    problem: str | None = None
    """Why the entry cannot be used, such as an unset variable. It fails when it is used."""
    transport: Transport | None = None
    mode: Literal["auto", "legacy"] = "auto"
    timeout: float = 30
    start_timeout: float = 60
    ttl: float = 0
    max_stale: float = 300
    guards: tuple[Guard, ...] = ()
    allow: tuple[str, ...] | None = None
    deny: tuple[str, ...] = ()
    trusted: bool = True
    samples: Mapping[str, Any] = field(default_factory=dict)
    """Arguments by prompt name, for the lockfile."""


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Settings:
    """Everything that a pipeline is built from."""

    servers: tuple[ServerSettings, ...]
    limits: Limits
    guards: tuple[Guard, ...]
    elicit: Elicit | None
    lock: "Lockfile | None"


def seconds(name: str, value: Any, *, server: str | None = None) -> float:
    """`value`, checked as the duration called `name`. Only a timeout cannot be zero."""
    positive = name.endswith("timeout")
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not is_number or not (0 < value < inf if positive else value >= 0):
        bound = "above zero" if positive else "zero or more"
        raise ConfigError(f"{name} must be a number of seconds, {bound}.", server=server)
    return float(value)
