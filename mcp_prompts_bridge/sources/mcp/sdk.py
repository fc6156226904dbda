"""The one module that imports the MCP SDK, and knows how its 1.x and 2.x lines differ."""

import importlib
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any

import mcp.client.sse
import mcp.client.streamable_http
import mcp.shared.message
import mcp.types

from ..._telemetry import log
from ..._version import __version__
from .deadlines import Ask
from .exchange import Json

SPEAKS_DISCOVER = hasattr(mcp.ClientSession, "discover")

if TYPE_CHECKING:
    import httpx2 as httpx
else:
    httpx = importlib.import_module("httpx2" if SPEAKS_DISCOVER else "httpx")

__all__ = ["httpx"]

# The pool under httpx slows down under load with each idle connection; httpx2's gains by them.
POOL = httpx.Limits(max_connections=100, max_keepalive_connections=100 if SPEAKS_DISCOVER else 10)

# Only one line is installed at a time, so the type checker cannot follow both.
_types: Any = mcp.types
_envelopes: Any = mcp.shared.message


def wrap(message: Json, headers: Mapping[str, str] | None = None) -> Any:
    """A JSON-RPC message as the SDK's streams carry it. Raises `ValueError` if it is not one."""
    if not SPEAKS_DISCOVER:
        return _envelopes.SessionMessage(_types.JSONRPCMessage.model_validate(message))
    metadata = _envelopes.ClientMessageMetadata(headers=headers) if headers else None
    return _envelopes.SessionMessage(
        _types.jsonrpc_message_adapter.validate_python(message), metadata
    )


def unwrap(envelope: Any) -> tuple[Json, Mapping[str, str] | None]:
    """The JSON of a message from the SDK's streams, and the HTTP headers that go with it."""
    message = envelope.message.model_dump(by_alias=True, mode="json", exclude_none=True)
    return message, getattr(envelope.metadata, "headers", None)


def routing_headers(version: str, method: str, params: Json) -> dict[str, str]:
    """The headers that 2026-07-28 wants with a request."""
    from mcp.shared import inbound

    headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: version, inbound.MCP_METHOD_HEADER: method}
    if key := inbound.NAME_BEARING_METHODS.get(method):
        headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(params[key])
    return headers


def session(read: Any, write: Any, ask: Ask | None) -> Any:
    """A client session over these streams. `ask` answers `elicitation/create`."""

    async def elicit(context: Any, params: Any) -> Any:
        assert ask is not None
        question = params.model_dump(by_alias=True, mode="json", exclude_none=True)
        try:
            return _types.ElicitResult.model_validate(await ask(question))
        except Exception as error:  # The SDK would log its text, and send that to the server.
            message = f"the elicit= callback failed with {type(error).__name__}."
            log.warning("A question went unanswered: %s", message)
            return _types.ErrorData(code=_types.INTERNAL_ERROR, message=message)

    return mcp.ClientSession(
        read,
        write,
        elicitation_callback=elicit if ask else None,
        client_info=_types.Implementation(name="mcp-prompts-bridge", version=__version__),
    )


@asynccontextmanager
async def http_streams(url: str, client: Any, *, sse: bool) -> AsyncIterator[tuple[Any, Any]]:
    """The read and write streams of the SDK's Streamable HTTP or SSE transport over `client`."""
    if sse:
        async with mcp.client.sse.sse_client(
            url, httpx_client_factory=lambda *_, **__: client
        ) as pair:
            yield pair
    else:
        connect = mcp.client.streamable_http.streamable_http_client
        async with AsyncExitStack() as afterwards, client, connect(url, http_client=client) as ends:
            afterwards.push_async_callback(ends[0].aclose)  # 1.x leaves it open.
            yield ends[0], ends[1]
