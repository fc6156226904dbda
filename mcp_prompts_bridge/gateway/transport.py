"""Stateless Streamable HTTP, on the SDK's transport."""

import asyncio
import contextvars
import secrets
from collections.abc import AsyncIterator
from typing import Any, NamedTuple, cast

from mcp import types
from mcp.server.connection import Connection
from mcp.server.runner import modern_error_data, serve_one
from mcp.server.streamable_http import check_accept_headers
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import RequestBodyLimitMiddleware
from mcp.shared.message import ServerMessageMetadata
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import ValidationError
from pydantic_core import to_json
from sse_starlette import EventSourceResponse
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from .callers import SCOPE_KEY, Caller
from .protocol import PromptServer

_JSON = "application/json"
_LIST_CHANGED = '{"jsonrpc":"2.0","method":"notifications/prompts/list_changed"}'


class _Exchange(NamedTuple):
    """As much of the SDK's `DispatchContext` as a request with one plain answer uses."""

    request_id: types.RequestId
    message_metadata: ServerMessageMetadata
    can_send_request: bool = False


class Transport:
    """The ASGI endpoint for MCP requests that have passed the gate."""

    def __init__(self, server: PromptServer, max_body_bytes: int):
        self._server = server
        self._max_body_bytes = max_body_bytes
        self._size_limited_post = RequestBodyLimitMiddleware(self._post, max_body_bytes)
        self._manager_task: asyncio.Task[None] | None = None
        self._manager: asyncio.Future[StreamableHTTPSessionManager]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        if b"accept" not in headers:  # To HTTP that means anything; to the SDK, nothing.
            scope["headers"] = [*scope["headers"], (b"accept", b"*/*")]
        version = headers.get(b"mcp-protocol-version")
        if version is None or version.decode("latin-1") in HANDSHAKE_PROTOCOL_VERSIONS:
            if scope["method"] == "POST":
                return await self._size_limited_post(scope, receive, send)
            if scope["method"] == "GET" and b"text/event-stream" in headers.get(b"accept", b""):
                events = EventSourceResponse(self._events(scope[SCOPE_KEY]))
                return await events(scope, receive, send)
        return await self._by_sdk(scope, receive, send)

    def close(self) -> None:
        """Stop the SDK's transport. The next request starts another."""
        if self._manager_task:
            self._manager_task.cancel()
            self._manager_task = None

    async def _post(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Hand a well-formed request straight to the SDK's server, and all else to its transport.

        For these protocol versions the transport builds streams and tasks for each request, which
        takes several times as long as the request itself.
        """
        request = Request(scope, receive)
        try:
            body = await request.body()
        except ClientDisconnect:
            return None
        if call := _well_formed(request, body):
            return await (await self._answer(request, call))(scope, receive, send)
        # The SDK reads the body again, and words the refusal.
        unread = [{"type": "http.request", "body": body}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._by_sdk(scope, again, send)

    async def _answer(self, request: Request, call: types.JSONRPCRequest) -> Response:
        version = request.headers.get("mcp-protocol-version", types.DEFAULT_NEGOTIATED_VERSION)
        exchange = _Exchange(call.id, ServerMessageMetadata(request_context=request))
        reply: dict[str, Any] = {"jsonrpc": "2.0", "id": call.id}
        try:
            reply["result"] = await serve_one(
                self._server,
                cast("Any", exchange),
                call.method,
                call.params,
                connection=Connection.from_envelope(version, None, None),
                lifespan_state=None,
            )
        except Exception as error:
            reply["error"] = modern_error_data(error).model_dump(exclude_none=True)
        # Python clients listen for changes only once they have a session id. Nothing is kept
        # under it, and it is never checked, so any replica can take any request.
        session = {"Mcp-Session-Id": secrets.token_hex(16)} if call.method == "initialize" else None
        return Response(to_json(reply), headers=session, media_type=_JSON)

    async def _events(self, caller: Caller) -> AsyncIterator[str]:
        """The stream on which clients before 2026-07-28 hear of changes."""
        with self._server.changes.listening(caller) as signals:
            async for _ in signals:
                yield _LIST_CHANGED

    async def _by_sdk(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Started on first use, because an app that is mounted in another gets no lifespan.
        if self._manager_task is None or self._manager_task.done():
            self._manager = asyncio.get_running_loop().create_future()
            holding = self._hold(self._manager)
            self._manager_task = asyncio.create_task(holding, context=contextvars.Context())
        manager = await asyncio.shield(self._manager)
        await manager.handle_request(scope, receive, send)

    async def _hold(self, started: asyncio.Future[StreamableHTTPSessionManager]) -> None:
        manager = StreamableHTTPSessionManager(
            self._server,
            json_response=True,
            stateless=True,
            max_request_body_size=self._max_body_bytes,
        )
        async with manager.run():
            started.set_result(manager)
            await asyncio.Event().wait()


def _well_formed(request: Request, body: bytes) -> types.JSONRPCRequest | None:
    stated_type = request.headers.get("content-type", "").partition(";")[0]
    accepts_json, _ = check_accept_headers(request)
    try:
        is_json = accepts_json and stated_type == _JSON
        return types.JSONRPCRequest.model_validate_json(body) if is_json else None
    except ValidationError:
        return None
