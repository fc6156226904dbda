"""A server that stays reachable: connect on demand, reconnect, and retry within a deadline."""

import asyncio
import contextvars
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from urllib.parse import urlsplit

from ..._errors import AuthError, BridgeError, ServerError, ServerUnavailableError
from ..._settings import ServerSettings, Transport
from ..._telemetry import log
from .connection import Connection, Dialect, Peer, load_sdk
from .deadlines import Deadlines
from .exchange import Json
from .faults import FEW_ATTEMPTS, ErrorReply, Fault, Unreachable, Wedged
from .health import Health, jittered
from .scrub import credentials, scrub, sent_values

_FIRST_BACKOFF = 0.05
_DRAIN_SECONDS = 2


class Endpoint:
    """Requests to one server under one identity. They run on the I/O loop."""

    def __init__(self, peer: Peer):
        self._deadlines = Deadlines()
        self._peer = replace(peer, ask=peer.ask and self._deadlines.paused_during(peer.ask))
        self._settings = peer.settings
        self._dialects = _dialects(peer.settings)
        self.health = Health(peer.settings.name, peer.settings.timeout)
        self._connection: Connection | None = None
        self._connecting: asyncio.Task[Connection | Fault] | None = None
        self._opening: Connection | None = None
        self._calls: dict[int, Json] = {}
        self._idle = asyncio.Event()
        self._retired = False

    def offers(self, capability: str) -> bool | None:
        """Whether the server declares a capability; None if it is unknown or declares none."""
        declared = self._connection.exchange.capabilities if self._connection else None
        return declared.get(capability) not in (None, False) if declared else None

    async def request(self, method: str, params: Json, needs: str | None = None) -> Json | None:
        """The result; or None if the server lacks the capability `needs`."""
        health, started_at = self.health, monotonic()
        subject = _subject(params)
        self._calls[id(params)] = params
        try:
            await health.admit(subject)
            try:
                result = await self._persist(method, params, needs)
            except Fault as fault:
                error = self._explain(fault, params)
                if fault.kind is ServerUnavailableError and not isinstance(fault, ErrorReply):
                    connected = self._connection is not None and self._opening is None
                    health.failed(subject, fault, error.reason, started_at, connected=connected)
                else:
                    health.answered()
                raise error from None
            health.answered()
            return result
        finally:
            health.leave()
            del self._calls[id(params)]
            if self._retired and not self._calls:
                self._idle.set()
                self._disconnect()

    async def retire(self) -> None:
        """From now on, be connected only while there are calls."""
        self._retired = True
        if not self._calls:
            self._disconnect()

    async def close(self) -> None:
        """Close once the calls in flight have ended, or shortly anyway."""
        self._retired = True
        connections = {self._connection, self._opening}
        if self._calls:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._idle.wait(), _DRAIN_SECONDS)
        for connection in connections | {self._connection, self._opening}:
            if connection:
                await connection.close()

    def _explain(self, fault: Fault, params: Json) -> BridgeError:
        """The error that a caller sees, without credentials or the values that were sent."""
        if fault.quote:
            # A child's last words may quote any call. The first to meet them cleans them for all.
            secrets = list(credentials(self._settings, self._peer.headers))
            for sent in self._calls.values() if fault.costly else [params]:
                secrets += sent_values(sent)
            fault.reason, fault.quote = f"{fault.reason} {scrub(fault.quote, secrets)}".strip(), ""
        error = fault.kind(fault.reason, server=self._settings.name)
        if isinstance(error, AuthError):
            error.status = fault.status
        elif isinstance(error, ServerError) and isinstance(fault, ErrorReply):
            error.code = fault.code
        return error

    async def _persist(self, method: str, params: Json, needs: str | None) -> Json | None:
        settings = self._settings
        if settings.url and self._connection is None:
            await load_sdk()
        deadline = monotonic() + settings.timeout
        # By the attempts that a fault allows, so that an outage uses up none for a new session.
        spent: Counter[int] = Counter()
        while True:
            try:
                connection = self._connection
                if connection is None or connection.exchange.ended.done():
                    began = monotonic()
                    try:
                        connection = await self._connect(deadline - began)
                    finally:
                        if settings.command:  # A child has its own time to start in.
                            deadline += monotonic() - began
                if needs and self.offers(needs) is False:
                    return None
                return await self._attempt(connection, method, params, deadline - monotonic())
            except Fault as fault:
                spent[fault.attempts] += 1
                attempt = spent[fault.attempts]
                backoff = jittered(_FIRST_BACKOFF * 2 ** (attempt - 1))
                pause = max(backoff, fault.retry_after)
                if attempt >= self._attempts(fault, params) or monotonic() + pause >= deadline:
                    raise
                log.info("Retrying %s: %s", method, self._explain(fault, params))
            await asyncio.sleep(pause)

    def _attempts(self, fault: Fault, params: Json) -> int:
        if isinstance(fault, Wedged):
            return fault.attempts
        if self.health.is_down(_subject(params)) and fault.kind is ServerUnavailableError:
            return 1
        if self._connection is None:
            # What has never worked is more likely misconfigured than restarting.
            if fault.costly or fault.kind is not ServerUnavailableError:
                return 1
            if isinstance(fault, Unreachable):
                return FEW_ATTEMPTS
        return fault.attempts

    async def _attempt(
        self, connection: Connection, method: str, params: Json, seconds: float
    ) -> Json:
        heard, deadline = connection.exchange.heard, asyncio.timeout(seconds)
        self._deadlines.running.add(deadline)
        try:
            async with deadline:
                return await connection.request(method, params)
        except TimeoutError:
            reason = f"no answer to {method} in {self._settings.timeout:g} s (timeout)."
            if connection.exchange.heard == heard:  # Not a word in all that time.
                connection.end_if_wedged(Wedged(reason, attempts=2, costly=True))
            raise Fault(reason, costly=True) from None
        finally:
            self._deadlines.running.remove(deadline)

    async def _connect(self, seconds: float) -> Connection:
        """The connection that all waiting calls share."""
        if self._connecting is None or self._connecting.done():
            self._connecting = asyncio.create_task(self._dial(), context=contextvars.Context())
        dialling = self._connecting
        await asyncio.wait([dialling], timeout=None if self._settings.command else seconds)
        if not dialling.done():
            raise Fault(f"no answer in {self._settings.timeout:g} s (timeout).", costly=True)
        if isinstance(outcome := dialling.result(), Fault):
            raise outcome
        return outcome

    async def _dial(self) -> Connection | Fault:
        """Try each dialect until one works, and remember that one."""
        settings, faults = self._settings, []
        for dialect in self._dialects:
            connection = self._opening = Connection(self._peer, dialect)
            try:
                await connection.open(
                    settings.start_timeout if settings.command else settings.timeout
                )
            except Fault as fault:
                faults.append(fault)
                if fault.dialect:
                    continue
                return fault
            if self._connection is not None:
                self._peer.on_gap()
            self._connection, self._opening = connection, None
            working = Dialect(dialect.transport, probe=connection.stamp is not None)
            self._dialects = list(dict.fromkeys([working, *_dialects(settings)]))
            return connection
        return faults[0]

    def _disconnect(self) -> None:
        for connection in (self._connection, self._opening):
            if connection:
                connection.end(Fault("the bridge was closed."))


def _subject(params: Json) -> str | None:
    """The prompt or the link that a request is for."""
    return params.get("name") or params.get("uri")


def _dialects(settings: ServerSettings) -> list[Dialect]:
    """The ways to speak to a server, likeliest first."""
    probe = settings.mode == "auto"
    if settings.url is None:
        # Some servers exit on `server/discover`.
        return list(dict.fromkeys([Dialect("stdio", probe), Dialect("stdio", False)]))
    transports: list[Transport] = ["http", "sse"]
    if settings.transport:
        transports = [settings.transport]
    elif urlsplit(settings.url).path.rstrip("/").endswith("/sse"):
        transports.reverse()
    return [Dialect(transport, probe and transport == "http") for transport in transports]
