"""The ASGI app: its routes, and who may use each."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import quote

from mcp.server.transport_security import RequestBodyLimitMiddleware
from pydantic import ValidationError
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router, request_response
from starlette.types import ASGIApp, Receive, Scope, Send

from .._bridge import Bridge
from .._errors import BridgeError
from .._settings import STORE
from .callers import SCOPE_KEY
from .failures import for_admin
from .gate import METADATA_PATH, Gate, base_url, refusal
from .management import TOOLS, call_tool
from .protocol import PromptServer
from .settings import GatewaySettings, Strict, problems
from .transport import Transport


def create_app(
    bridge: Bridge,
    *,
    admin_token: str | None = None,
    callers: Mapping[str, Mapping[str, Any]] | None = None,
    oauth: Mapping[str, Any] | None = None,
    anonymous: Sequence[str] | None = None,
    hosts: Sequence[str] = (),
    origins: Sequence[str] = (),
    max_body_bytes: int | None = None,
) -> ASGIApp:
    """An ASGI app that serves `bridge` over MCP, to run or to mount. It needs no lifespan.

    The options are the keys of a config's `gateway` section. The bridge stays yours to close.

    Args:
        bridge: The catalog to serve.
        admin_token: The bearer token for management. By default, `MCP_PROMPTS_ADMIN_TOKEN`.
        callers: By name, a static `token`, and either `prompts` patterns or `admin`.
        oauth: `jwks_url`, `issuer` and `audience`, and optionally `claim` and `grants`.
        anonymous: Patterns of the prompts that need no credential. By default, all on loopback
            until readers or `hosts` are configured, and otherwise none.
        hosts: The Host names to answer to, besides loopback's.
        origins: The web origins that may call, besides loopback's.
        max_body_bytes: The largest request. By default, 4 MiB.
    """
    options = {
        "admin_token": admin_token,
        "callers": callers,
        "oauth": oauth,
        "anonymous": anonymous,
        "hosts": hosts,
        "origins": origins,
        "max_body_bytes": max_body_bytes,
    }
    return App(bridge, GatewaySettings.checked(options))


class _ToolCall(Strict):
    arguments: dict[str, Any] | None = None


class App:
    """The gateway over HTTP."""

    def __init__(self, bridge: Bridge, settings: GatewaySettings):
        self.server = PromptServer(bridge)
        self._settings = settings
        self._directory = self.server.directory
        self._transport = Transport(self.server, settings.max_body_bytes)
        mcp = _Guarded(self, self._transport)
        routes = [Route(path, mcp) for path in ("/mcp", "/", "/mcp/")]
        routes.append(Route("/health", self._health))
        if settings.has_admin:
            tool = RequestBodyLimitMiddleware(request_response(self._tool), settings.max_body_bytes)
            guarded = _Guarded(self, tool, admin=True)
            routes.append(Route("/mcp/tools/{tool}", guarded, methods=["POST"]))
        if settings.oauth:
            routes += [Route(METADATA_PATH + end, self._metadata) for end in ("", "/mcp")]
        router = Router(routes, redirect_slashes=False, lifespan=self._lifespan)
        self.gate = Gate(router, settings)
        self._app: ASGIApp = self.gate
        if settings.origins:
            self._app = CORSMiddleware(
                self.gate,
                allow_origins=settings.origins,
                allow_methods=["GET", "POST", "DELETE"],
                allow_headers=["*"],
                expose_headers=["WWW-Authenticate"],
            )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)

    @asynccontextmanager
    async def _lifespan(self, _: object) -> AsyncIterator[None]:
        try:
            async with self._directory.warmed():
                yield
        finally:
            self._transport.close()

    async def _tool(self, request: Request) -> Response:
        name = request.path_params["tool"]
        if name not in TOOLS:
            return refusal(404, f"There is no such tool. Known: {', '.join(TOOLS)}.")
        try:
            arguments = _ToolCall.model_validate_json(await request.body() or b"{}").arguments
        except ValidationError as error:
            return refusal(400, f'The body must be {{"arguments": {{...}}}}: {problems(error)}')
        try:
            result, store = await call_tool(
                name, arguments, self._directory, request.scope[SCOPE_KEY]
            )
        except BridgeError as error:
            return refusal(*for_admin(error))
        headers = {"Mcp-Prompts-Store": quote(store, safe=":/@*?=&[]")} if store else None
        return JSONResponse(result, headers=headers)

    async def _health(self, request: Request) -> Response:
        """Only the store decides the status code: every replica has the same upstreams."""
        directory, caller = self._directory, request.scope[SCOPE_KEY]
        details: dict[str, Any] = {}
        if caller and caller.is_admin:
            collisions: list[str] = []
            with suppress(BridgeError):
                collisions = sorted((await directory.index()).collisions)
            sources = {s: "down" if s in directory.down else "up" for s in directory.servers}
            details = {"sources": sources, "collisions": collisions}
        else:
            await directory.prompts_of(STORE)
        if STORE in directory.down:
            return JSONResponse({"status": "down", **details}, 503)
        return JSONResponse({"status": "degraded" if directory.down else "ok", **details})

    async def _metadata(self, request: Request) -> Response:
        """RFC 9728, by which an MCP client finds out where to get a token."""
        oauth = self._settings.oauth
        assert oauth is not None
        is_url = oauth.audience.startswith(("https://", "http://"))
        resource = oauth.audience if is_url else f"{base_url(request.scope)}/mcp"
        return JSONResponse({"resource": resource, "authorization_servers": [oauth.issuer]})


class _Guarded:
    """An endpoint for known callers, or for admins. Others are refused before any body is read."""

    def __init__(self, app: App, endpoint: ASGIApp, *, admin: bool = False):
        self._app, self._endpoint, self._admin = app, endpoint, admin

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller, respond = scope[SCOPE_KEY], self._endpoint
        if caller is None or (self._admin and caller.name is None):
            respond = self._app.gate.challenge(scope)
        elif self._admin and not caller.is_admin:
            respond = refusal(403, "This needs an admin's token.")
        await respond(scope, receive, send)
