"""`mcp-prompts serve`."""

import click

from .output import echo
from .target import Target, with_target


@click.command()
@click.option(
    "--http",
    "port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help="Serve Streamable HTTP on this port, in place of stdio. 0 takes a free one.",
)
@click.option(
    "--host",
    metavar="ADDRESS",
    help="The address to listen on: by default 127.0.0.1. Another needs credentials.",
)
@click.option("--admin", is_flag=True, help="Over stdio, offer the management tools.")
@click.option(
    "--lock", type=click.Path(), metavar="FILE", help="Refuse what differs from this lockfile."
)
@with_target(json=False)
def serve(
    target: Target, port: int | None, host: str | None, admin: bool, lock: str | None
) -> None:
    """Offer the catalog as an MCP server.

    Over HTTP, callers are set in the config's `gateway` section, and MCP_PROMPTS_ADMIN_TOKEN turns
    management on.

    \b
    Examples:
      mcp-prompts serve -s prompts/
      mcp-prompts serve -c .mcp.json --http 8080
    """
    if port is None and host is not None:
        raise click.UsageError("--host goes with --http PORT.")
    if port is not None and admin:
        raise click.UsageError("--admin is for stdio. Over HTTP, set MCP_PROMPTS_ADMIN_TOKEN.")

    from ..gateway.run import serve_http
    from ..gateway.stdio import serve_stdio

    bridge = target.bridge(lock=lock) if lock else target.bridge()
    if port is None:
        serve_stdio(bridge, admin=admin)
        return
    section = {}
    if target.config:
        from ..config import read_section

        section = read_section(target.config, "gateway")

    def tell(url: str) -> None:
        echo(f"Serving prompts at {url}", err=True)
        if location := bridge.catalog.location:
            echo(f"Changes are kept in {location}", err=True)

    serve_http(bridge, section, "127.0.0.1" if host is None else host, port, tell)
