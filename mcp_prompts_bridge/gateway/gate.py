"""What every HTTP request passes first: its Host, its Origin and its credential."""

import re
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import quote

from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from .._errors import ServerUnavailableError
from .callers import SCOPE_KEY, Caller, token_digest
from .oauth import JwtVerifier
from .settings import GatewaySettings, is_loopback

METADATA_PATH = "/.well-known/oauth-protected-resource"

_PORT = re.compile(r":\d+$")
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
_LOOPBACK_ORIGINS = {f"{s}://{name}" for s in ("http", "https") for name in _LOOPBACK_NAMES}


def refusal(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    """An error of the HTTP layer."""
    return JSONResponse({"error": message}, status, headers)


def base_url(scope: Scope) -> str:
    """Where the caller reached this app, without a closing slash."""
    host = dict(scope["headers"]).get(b"host", b"").decode("latin-1")
    return quote(f"{scope['scheme']}://{host}{scope.get('root_path', '')}", safe=":/[]")


class Gate:
    """Puts the `Caller` in the scope: None if there is no credential and one is needed."""

    def __init__(self, app: ASGIApp, settings: GatewaySettings):
        self._app = app
        self._settings = settings
        self._hosts = {*_LOOPBACK_NAMES, *map(str.lower, settings.hosts)}
        self._jwts = JwtVerifier(settings.oauth) if settings.oauth else None
        self._holders = {
            token_digest(grant.token.get_secret_value()): Caller(name, grant.prompts, grant.admin)
            for name, grant in settings.tokens
        }
        # Naming readers, or a public host, ends the default that local callers need no token.
        has_readers = settings.oauth or any(not each.admin for each in settings.callers.values())
        self._is_local_only = not has_readers and not settings.hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = await self._check(scope) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send)

    def challenge(self, scope: Scope, *, invalid: bool = False) -> Response:
        """The 401 that asks for a token."""
        details = ['realm="mcp-prompts"']
        if invalid:
            details.append('error="invalid_token"')
        if self._jwts:
            details.append(f'resource_metadata="{base_url(scope)}{METADATA_PATH}"')
        message = "The bearer token is not valid." if invalid else "A bearer token is needed."
        return refusal(401, message, {"WWW-Authenticate": f"Bearer {', '.join(details)}"})

    async def _check(self, scope: Scope) -> Response | None:
        """The answer to a request that may not pass."""
        headers = dict(scope["headers"])
        if not self._is_own_host(headers.get(b"host", b"").decode("latin-1").lower(), scope):
            return refusal(421, "This Host is not among the gateway's `hosts`.")
        origin = headers.get(b"origin", b"").decode("latin-1").lower()
        is_known = origin in self._settings.origins or _PORT.sub("", origin) in _LOOPBACK_ORIGINS
        if origin and not is_known:
            return refusal(403, "This Origin is not among the gateway's `origins`.")
        stated = headers.get(b"authorization")
        if stated is None or not (self._holders or self._jwts):
            scope[SCOPE_KEY] = self._anonymous(scope)
            return None
        try:
            scope[SCOPE_KEY] = caller = await self._holder(stated.decode("latin-1"))
        except ServerUnavailableError as error:
            return refusal(503, str(error))
        return None if caller else self.challenge(scope, invalid=True)

    def _is_own_host(self, host: str, scope: Scope) -> bool:
        name = _PORT.sub("", host)
        if not self._hosts.isdisjoint((name, host, "*")):
            return True
        # A load balancer's probe names the address that it dialled, which no DNS can rebind.
        address = (scope.get("server") or [""])[0]
        return name.strip("[]") == address and (_is_remote(address) or is_loopback(address))

    def _anonymous(self, scope: Scope) -> Caller | None:
        if (patterns := self._settings.anonymous) is not None:
            return Caller(None, patterns) if patterns else None
        ends = filter(None, (scope.get("server"), scope.get("client")))
        if self._is_local_only and not any(_is_remote(end[0]) for end in ends):
            return Caller(None)
        return None

    async def _holder(self, authorization: str) -> Caller | None:
        scheme, _, token = authorization.strip().partition(" ")
        if scheme.lower() != "bearer":
            return None
        token = token.strip()
        if holder := self._holders.get(token_digest(token)):
            return holder
        return await self._jwts.caller(token) if self._jwts else None


@lru_cache(1024)  # Parsing both ends' addresses costs a sixth of a request.
def _is_remote(host: str) -> bool:
    """Whether this is an IP address outside loopback. A Unix socket's path is not."""
    try:
        ip_address(host)
    except ValueError:
        return False
    return not is_loopback(host)
