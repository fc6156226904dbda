"""One connection to a server, from its handshake to its end."""

import asyncio
import importlib
import os
import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from ... import _io_loop
from ..._errors import ServerError
from ..._settings import ServerSettings, Transport
from .deadlines import Ask
from .exchange import LISTEN, Exchange, Json, Wire
from .faults import ErrorReply, Fault
from .stdio import Child, open_stdio

_PATIENCE_SECONDS = 1
_FIRST_LISTEN_PAUSE = 0.5
_LONGEST_LISTEN_PAUSE = 30
_PROTOCOL_VERSION = "io.modelcontextprotocol/protocolVersion"


class Dialect(NamedTuple):
    """One way to speak to a server."""

    transport: Transport
    probe: bool
    """Whether to try `server/discover` before the older handshake."""


@dataclass(frozen=True, slots=True, repr=False)
class Peer:
    """A server, the identity to show it, and whom to tell about what it sends unasked."""

    settings: ServerSettings
    headers: Mapping[str, str]
    reply_limit: int
    on_list_changed: Callable[[], None]
    on_gap: Callable[[], None]
    """Called when a change may have gone unheard."""
    ask: Ask | None


async def load_sdk() -> Any:
    """The SDK module. Its import takes a second, so it happens off the loop."""
    return await asyncio.to_thread(_import_sdk)


def _import_sdk() -> Any:
    with _importing:
        return importlib.import_module(".sdk", __package__)


# A process forked in the middle of that import would wait for its end forever.
_importing = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_importing.acquire,
        after_in_parent=_importing.release,
        after_in_child=_importing.release,
    )


class Connection:
    """A wire, the SDK's session on it, and the one task that owns both."""

    def __init__(self, peer: Peer, dialect: Dialect):
        self.exchange = Exchange(peer.reply_limit, peer.on_list_changed, self._to_session)
        self.stamp: Json | None = None
        """What 2026-07-28 wants in each request's `_meta`. None on the older protocol."""
        self._peer = peer
        self._dialect = dialect
        self._wire: Wire | None = None
        self._inbox: Any = None
        self._probe_meta: Json = {}
        self._answered = asyncio.Event()
        self._ready: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._owner = asyncio.create_task(self._own())
        _io_loop.closers.add(self.close)
        self._owner.add_done_callback(lambda _: _io_loop.closers.discard(self.close))

    async def open(self, seconds: float) -> None:
        """Wait for the handshake. Raises the `Fault` that prevented it."""
        ends: list[asyncio.Future[Any]] = [self._ready, self.exchange.ended]
        await asyncio.wait(ends, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if not self._ready.done():
            stderr = self._wire.last_words() if isinstance(self._wire, Child) else ""
            option = "start_timeout" if self._dialect.transport == "stdio" else "timeout"
            reason = f"no answer to the handshake in {seconds:g} s ({option})."
            self.end(Fault(reason, quote=stderr, costly=True))
            raise self.exchange.ended.result()

    async def request(self, method: str, params: Json) -> Json:
        """The raw result of one request. The caller sets the deadline."""
        assert self._wire is not None
        headers = None
        if self.stamp:
            params = {**params, "_meta": params.get("_meta", {}) | self.stamp}
            if self._dialect.transport != "stdio":
                headers = self._sdk.routing_headers(self.stamp[_PROTOCOL_VERSION], method, params)
        request_id, reply = self.exchange.expect(method)
        try:
            message = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
            await self._wire.send(message, headers)
            outcome = await reply
        finally:
            if self.exchange.forget(request_id):
                _io_loop.spawn(self._withdraw(request_id))
        if isinstance(outcome, Fault):
            raise outcome
        self._answered.set()
        return outcome

    async def close(self) -> None:
        """End the connection, and wait until its process or session is gone."""
        self.end(Fault("the bridge was closed."))
        await asyncio.wait([self._owner])

    def end(self, fault: Fault) -> None:
        """End the connection, and each request in flight with `fault`."""
        if not self.exchange.ended.done() and self._wire is None:
            self._owner.cancel()  # It is still opening its transport, and cannot see the end.
        self.exchange.end(fault)

    def end_if_wedged(self, fault: Fault) -> None:
        """End the connection unless it answers a ping. One slow call must not cost the others."""

        async def check() -> None:
            try:
                with suppress(Fault):  # A refusal is a sign of life as well.
                    await asyncio.wait_for(self.request("ping", {}), self._patience)
            except TimeoutError:
                self.end(fault)

        _io_loop.spawn(check())

    async def _withdraw(self, request_id: int) -> None:
        if self._wire and not self.exchange.ended.done():
            notice = {"method": "notifications/cancelled", "params": {"requestId": request_id}}
            await self._wire.send({"jsonrpc": "2.0", **notice}, None)

    async def _own(self) -> None:
        try:
            async with self._open_wire() as self._wire:
                self._sdk = await load_sdk()
                await self._hold_session()
        except Exception as error:
            self.exchange.end(_as_fault(error))
        finally:
            self.exchange.end(Fault("it closed the connection."))

    def _open_wire(self) -> AbstractAsyncContextManager[Wire]:
        peer, transport = self._peer, self._dialect.transport
        if transport == "stdio":
            return open_stdio(peer.settings, self.exchange)
        from .http import open_http

        sse = transport == "sse"
        return open_http(peer.settings, peer.headers, self.exchange, sse=sse)

    async def _hold_session(self) -> None:
        import anyio

        self._inbox, read = anyio.create_memory_object_stream[Any](100)
        write, outbox = anyio.create_memory_object_stream[Any](100)
        with self._inbox, read, write, outbox:
            async with self._sdk.session(read, write, self._peer.ask) as session:
                work = (self._relay(outbox), self._converse(session))
                tasks = [asyncio.create_task(each) for each in work]
                await asyncio.wait([self.exchange.ended])
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    def _to_session(self, message: Json) -> None:
        if self._inbox is not None:
            with suppress(Exception):  # Not JSON-RPC, a flood, or the session is gone.
                self._inbox.send_nowait(self._sdk.wrap(message))

    async def _relay(self, outbox: Any) -> None:
        assert self._wire is not None
        async for envelope in outbox:
            message, headers = self._sdk.unwrap(envelope)
            if "id" in message and "method" in message:
                self.exchange.expect_for_session(message)
            if message.get("method") == "server/discover":
                self._probe_meta = message["params"]["_meta"]
            await self._wire.send(message, headers)
            if message.get("method") == "notifications/initialized":
                self._ready.set_result(None)

    async def _converse(self, session: Any) -> None:
        try:
            is_modern = await self._negotiate(session)
        except Exception as error:
            self.exchange.end(_as_fault(self.exchange.handshake_faults.get("initialize") or error))
            return
        if is_modern:
            self.stamp = {k: v for k, v in self._probe_meta.items() if k.startswith("io.model")}
            prompts = self.exchange.capabilities.get("prompts")
            if isinstance(prompts, dict) and prompts.get("listChanged"):
                await asyncio.gather(self._listen(), self._ready_once_subscribed())
            else:
                self._ready.set_result(None)

    async def _negotiate(self, session: Any) -> bool:
        """Whether the server speaks 2026-07-28. If not, the older handshake has been made.

        The SDK's own fallback waits ten seconds, and takes an outage for an older server.
        """
        if not (self._dialect.probe and self._sdk.SPEAKS_DISCOVER):
            await session.initialize()
            return False
        probe = asyncio.create_task(session.discover())
        probe.add_done_callback(lambda task: task.cancelled() or task.exception())
        try:
            await asyncio.wait([probe], timeout=self._patience)
            if probe.done() and not probe.exception():
                return True
            if (
                fault := self.exchange.handshake_faults.get("server/discover")
            ) and not fault.dialect:
                raise fault
            try:
                await session.initialize()
            except Exception:
                # A server that was only slow has taken the probe, and so refuses the handshake.
                await asyncio.wait([probe], timeout=self._patience)
                if probe.done() and not probe.exception():
                    return True
                raise
            return False
        finally:
            probe.cancel()

    @property
    def _patience(self) -> float:
        return min(_PATIENCE_SECONDS, self._peer.settings.timeout / 4)

    async def _ready_once_subscribed(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.exchange.subscribed.wait(), self._patience)
        self._ready.set_result(None)

    async def _listen(self) -> None:
        """Keep open the subscription without which 2026-07-28 sends no `list_changed`."""
        pause, was_hurried = _FIRST_LISTEN_PAUSE, False
        while True:
            try:
                await self.request(LISTEN, {"notifications": {"promptsListChanged": True}})
            except ErrorReply:
                self.exchange.subscribed.set()
                return
            except Fault:
                pass
            if self.exchange.subscribed.is_set():
                self.exchange.subscribed.clear()
                self._peer.on_gap()
                pause = _FIRST_LISTEN_PAUSE
            # An answer to a caller shows that the server is back, unless the last one misled.
            is_back = asyncio.Event() if was_hurried else self._answered
            is_back.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await is_back.wait()
            pause, was_hurried = min(pause * 2, _LONGEST_LISTEN_PAUSE), is_back.is_set()


def _as_fault(error: BaseException) -> Fault:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ErrorReply):  # It must not pass for the answer to a caller's request.
        reason = f"it refused the handshake with error {error.code}:"
        return Fault(reason, error.kind, error.quote, dialect=True)
    if isinstance(error, Fault):
        return error
    reason = f"the handshake failed with {type(error).__name__}:"
    return Fault(reason, ServerError, str(error), dialect=True)
