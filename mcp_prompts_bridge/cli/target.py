"""What every command shares: the options that name a catalog, and how a failure ends."""

import os
import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import Any

import click

from .._bridge import Bridge
from .._errors import BridgeError
from .output import echo, warnings_shown

_NAMED_SOURCE = re.compile(r"([\w.@ -]+)=(.*)", re.DOTALL)
_INTERRUPTED = 130
# The library's errors give the way out in Python.
_AS_OPTIONS = {
    " server=": " --server",
    " replace=True": " --replace",
    " skip_unavailable=True": " --skip-unavailable",
}

_Callback = Callable[..., None]


@dataclass(frozen=True, repr=False)
class Target:
    """The catalog that the options name."""

    sources: Sequence[str]
    config: Path | None
    store: str | None
    json: bool = False

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The keyword arguments of `Bridge`: the config's, and then the command line's."""
        if not (self.sources or self.config or self.store):
            raise click.UsageError("Name the prompts with -s URL|PATH, -c CONFIG or --store URL.")
        settings: dict[str, Any] = {}
        if self.config:
            from ..config import read_config

            settings |= read_config(self.config)
        servers = dict(settings.get("servers") or {})
        for source in self.sources:
            named = None if os.path.exists(source) else _NAMED_SOURCE.fullmatch(source)
            if not named and len(self.sources) > 1:
                raise click.UsageError("Several sources need names: -s NAME=URL or -s NAME=PATH.")
            name, entry = named.groups() if named else ("default", source)
            if name in servers:
                raise click.UsageError(f"Two sources are called {name!r}.")
            servers[name] = entry
        return settings | {"servers": servers} | ({"store": self.store} if self.store else {})

    def bridge(self, **overrides: Any) -> Bridge:
        """A bridge that is closed when the command ends. `overrides` win over the settings."""
        return click.get_current_context().with_resource(Bridge(**self.settings | overrides))


def with_target(*, failure: int = 1, json: bool = True) -> Callable[[_Callback], _Callback]:
    """Add -s, -c, --store and --json to a command, which gets them as a first argument, `Target`.

    Args:
        failure: The exit code when the command raises.
        json: Whether the command has `--json`.
    """

    def decorate(command: _Callback) -> _Callback:
        @wraps(command)
        def run(
            sources: Sequence[str],
            config: Path | None,
            store: str | None,
            as_json: bool = False,
            **others: Any,
        ) -> None:
            with _failing_with(failure), warnings_shown():
                command(Target(sources, config, store, as_json), **others)

        decorated: _Callback = run
        for option in reversed([*_OPTIONS, _JSON] if json else _OPTIONS):
            decorated = option(decorated)
        return decorated

    return decorate


@contextmanager
def _failing_with(code: int) -> Iterator[None]:
    try:
        yield
    except (click.UsageError, click.exceptions.Exit, click.Abort, BrokenPipeError):
        raise
    except (BridgeError, click.ClickException, ImportError, OSError) as error:
        message = str(error)
        for keyword, option in _AS_OPTIONS.items():
            message = message.replace(keyword, option)
        echo(f"Error: {message}", err=True, fg="red")
        raise SystemExit(code) from None
    except KeyboardInterrupt:
        raise SystemExit(_INTERRUPTED) from None
    except Exception:
        # A bug must not end with Python's 1, which for `check` means "there are changes".
        echo(traceback.format_exc(), err=True)
        raise SystemExit(code) from None


_OPTIONS = [
    click.option(
        "-s",
        "--source",
        "sources",
        multiple=True,
        type=click.Path(readable=False),
        metavar="[NAME=]URL|PATH",
        help="An MCP server, or a file or folder of prompts. Several need names.",
    ),
    click.option(
        "-c",
        "--config",
        type=click.Path(readable=False, path_type=Path),
        metavar="FILE",
        help="An MCP client's config, such as .mcp.json.",
    ),
    click.option(
        "--store",
        type=click.Path(readable=False),
        metavar="URL",
        envvar="MCP_PROMPTS_STORE",
        show_envvar=True,
        help="A SQLite path or a database URL. With -c, it is mcp-prompts.db beside the config.",
    ),
]
_JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
