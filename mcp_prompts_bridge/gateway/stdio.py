"""Serve the program that started this one."""

import asyncio
import signal
from typing import Any

import anyio
from mcp import types
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from .._bridge import Bridge
from .callers import Caller
from .protocol import PromptServer

_DRAIN_SECONDS = 10


def serve_stdio(bridge: Bridge, *, admin: bool) -> None:
    """Serve until stdin ends, or until SIGINT or SIGTERM."""

    def end(number: int, _: object) -> None:
        # An ordinary exit would wait for the thread that is reading stdin.
        signal.signal(number, signal.SIG_DFL)
        bridge.close()
        signal.raise_signal(number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, end)
    asyncio.run(_serve(PromptServer(bridge, Caller(None, is_admin=admin))))


async def _serve(server: PromptServer) -> None:
    """The SDK drops requests in flight when stdin ends, so here the end waits for their answers."""
    requests, from_client = anyio.create_memory_object_stream[SessionMessage | Exception]()
    to_client, replies = anyio.create_memory_object_stream[SessionMessage]()
    unanswered: set[Any] = set()

    async def read() -> None:
        with requests:
            async for item in stdin:
                match getattr(item, "message", None):
                    case types.JSONRPCRequest() as call if call.method != "subscriptions/listen":
                        unanswered.add(call.id)
                    case types.JSONRPCNotification(
                        params={"requestId": str() | int() as cancelled}
                    ):
                        unanswered.discard(cancelled)
                await requests.send(item)
            with anyio.move_on_after(_DRAIN_SECONDS):
                while unanswered:  # noqa: ASYNC110
                    await asyncio.sleep(0.01)

    async def write() -> None:
        async with stdout, replies:
            async for item in replies:
                await stdout.send(item)
                unanswered.discard(getattr(item.message, "id", None))

    async with stdio_server() as (stdin, stdout), server.directory.warmed():
        options = server.create_initialization_options()
        await asyncio.gather(read(), write(), server.run(from_client, to_client, options))
