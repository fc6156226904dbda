"""The `mcp-prompts` command line: one more caller of `Bridge`."""

import io
import sys
from importlib import import_module

import click

from .._errors import suggest
from .._version import __version__

__all__ = ["main"]

_MODULES = {
    "list": "browse",
    "get": "browse",
    "add": "manage",
    "remove": "manage",
    "enable": "manage",
    "disable": "manage",
    "history": "manage",
    "lock": "lock",
    "check": "lock",
    "serve": "serve",
}


class _LazyGroup(click.Group):
    """Imports a command when it is asked for, so that none pays for another's imports."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"No such command {cmd_name!r}.{suggest(cmd_name, _MODULES)}")
        members = vars(import_module(f"{__name__}.{_MODULES[cmd_name]}")).values()
        commands = {m.name: m for m in members if isinstance(m, click.Command)}
        return commands[cmd_name]


@click.group("mcp-prompts", _LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
def main() -> None:
    """Inspect, manage and serve one catalog of prompts: MCP servers, prompt files and a store.

    \b
    Examples:
      mcp-prompts list -c .mcp.json
      mcp-prompts get review code=@main.py -s prompts/
      mcp-prompts disable review --server team -c .mcp.json

    \b
    Shell completion (for zsh, zsh_source):
      eval "$(_MCP_PROMPTS_COMPLETE=bash_source mcp-prompts)"
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows would get the legacy code page, which most prompts do not fit.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
