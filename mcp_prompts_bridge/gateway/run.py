"""Run the gateway over HTTP, on uvicorn."""

import signal
import socket
import sys
from collections.abc import Callable, Mapping
from typing import Any

import uvicorn

from .._bridge import Bridge
from .._errors import ConfigError
from .app import App
from .settings import ADMIN_TOKEN_VARIABLE, GatewaySettings, is_loopback

_DRAIN_SECONDS = 10
# Longer than proxies and clients keep an idle connection, so that they never reuse a closing one.
_KEEP_ALIVE_SECONDS = 75


def serve_http(
    bridge: Bridge, section: Mapping[str, Any], host: str, port: int, tell: Callable[[str], None]
) -> None:
    """Serve until SIGINT or SIGTERM. `tell` gets the URL once the port is bound."""
    app = App(bridge, settings_for(host, section))
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.server.changes.close()
            await super().shutdown(sockets)

    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    with socket.create_server((host, port), family=family) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # uvicorn drains, and then raises the signal again. Exiting on it closes the bridge.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        tell(f"http://{shown}:{listener.getsockname()[1]}/mcp")
        Server(config).run([listener])


def settings_for(host: str, section: Mapping[str, Any]) -> GatewaySettings:
    """The settings for a gateway that listens on `host`."""
    settings = GatewaySettings.checked(section)
    if is_loopback(host):
        return settings
    if not settings.has_credentials:
        raise ConfigError(
            f"other machines can reach the address {host!r}, so it needs credentials. Set "
            f"{ADMIN_TOKEN_VARIABLE}, or `callers` or `oauth` in the config's `gateway` section."
        )
    # Its names are unknown. DNS rebinding gains nothing where every request needs a token.
    any_host = () if settings.anonymous else ("*",)
    return settings.model_copy(update={"hosts": settings.hosts or any_host})
