"""Match replies to requests on one connection.

The SDK rejects a whole result over one off-specification detail, so the replies to our own
requests are taken raw, here. Its session gets the rest: the handshake and the server's requests.
"""

import asyncio
import json
import re
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any, Protocol, TypeAlias

from .faults import ErrorReply, Fault, nonsense, too_large
from .lines import Oversized

Json: TypeAlias = dict[str, Any]

LISTEN = "subscriptions/listen"

# The SDK's session numbers its few requests from zero. Some servers take only integer ids.
_FIRST_ID = 1000
_ID = rb'"id"\s*:\s*"?(\d{1,18})"?'
_ID_AT_EDGE = re.compile(
    rb'\{\s*(?:"jsonrpc"\s*:\s*"2.0"\s*,\s*)?%b\s*,\s*"(?:result|error|jsonrpc)"|%b\s*\}\s*\Z'
    % (_ID, _ID)
)


def parse_object(data: bytes | bytearray) -> Json | None:
    """The JSON object in `data`; None if it holds anything else."""
    try:
        parsed = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


class Wire(Protocol):
    """Carries messages to the server. What comes back goes to the exchange."""

    async def send(self, message: Json, headers: Mapping[str, str] | None) -> None:
        """Send one message. A failure is reported to the exchange, not raised."""


class Exchange:
    """The requests in flight on a connection, and the fault that ended it."""

    def __init__(
        self,
        reply_limit: int,
        on_list_changed: Callable[[], None],
        to_session: Callable[[Json], None],
    ):
        self.reply_limit = reply_limit
        self._to_session = to_session
        self.ended: asyncio.Future[Fault] = asyncio.get_running_loop().create_future()
        self.heard = 0
        """How many messages have come, to tell a slow server from a dead one."""
        self.subscribed = asyncio.Event()
        self.capabilities: Json = {}
        self.handshake_faults: dict[str, Fault] = {}
        self._on_list_changed = on_list_changed
        self._ids = count(_FIRST_ID)
        self._waiting: dict[str, tuple[str, asyncio.Future[Json | Fault]]] = {}
        self._handshakes: dict[str, str] = {}

    def expect(self, method: str) -> tuple[int, asyncio.Future[Json | Fault]]:
        """A new request's id, and its outcome to come."""
        if self.ended.done():
            raise self.ended.result()
        request_id, outcome = next(self._ids), self.ended.get_loop().create_future()
        self._waiting[str(request_id)] = (method, outcome)
        return request_id, outcome

    def expect_for_session(self, request: Json) -> None:
        """Note a request of the SDK's session."""
        self._handshakes[str(request["id"])] = request["method"]

    def forget(self, request_id: int) -> bool:
        """Stop waiting for a request. True if it was still unanswered."""
        return self._waiting.pop(str(request_id), None) is not None

    def is_waiting(self, request_id: int) -> bool:
        """Whether a request of ours is still unanswered."""
        return str(request_id) in self._waiting

    def hand_on(self, reply: Json | None) -> bool:
        """Give a reply to the SDK's session, if it answers a request of the session's."""
        if reply is None or str(reply.get("id")) not in self._handshakes:
            return False
        self._to_session(reply)
        return True

    def receive(self, message: Json) -> Json | None:
        """Take one message of the server. For a reply, gives what the SDK should see of it."""
        self.heard += 1
        if "method" in message:
            if message["method"] == "notifications/prompts/list_changed":
                self._on_list_changed()
            elif message["method"] == "notifications/subscriptions/acknowledged":
                self.subscribed.set()
            elif message.get("id") is not None:
                self._to_session(message)
            return None
        request_id, result = message.get("id"), message.get("result")
        if message.get("error") is not None:
            return self.fail(request_id, ErrorReply(message["error"]))
        if not isinstance(result, dict):
            return self.fail(request_id, nonsense("a result that is not an object"))
        if method := self._handshakes.get(str(request_id)):
            return {
                "jsonrpc": "2.0",
                "id": int(str(request_id)),
                "result": self._greet(method, result),
            }
        return self._settle(request_id, result)

    def fail(self, request_id: Any, fault: Fault) -> Json | None:
        """End one request with a fault. Gives the reply that ends it for the SDK as well."""
        if method := self._handshakes.get(str(request_id)):
            self.handshake_faults.setdefault(method, fault)
        return self._settle(request_id, fault)

    def fail_unreadable(self, edge: bytes, fault: Fault) -> Json | None:
        """Fail the request whose id stands at this edge of a reply that cannot be parsed."""
        found = _ID_AT_EDGE.search(edge)
        return self.fail(int(found[1] or found[2]), fault) if found else None

    def fail_oversized(self, line: Oversized) -> Json | None:
        """Fail the request that a line past the limit answers, as soon as that can be told."""
        fault = too_large(self.reply_limit)
        waiting = [key for key, (method, _) in self._waiting.items() if method != LISTEN]
        reply = self.fail_unreadable(line.edge, fault)
        if reply is None and line.is_start and len(waiting) == 1:
            return self.fail(waiting[0], fault)
        return reply

    def end(self, fault: Fault) -> None:
        """End the connection, and every request in flight with it."""
        if not self.ended.done():
            self.ended.set_result(fault)
            for request_id in list(self._waiting):
                self._settle(request_id, fault)

    def _settle(self, request_id: Any, outcome: Json | Fault) -> Json | None:
        key = str(request_id)
        if (waiting := self._waiting.pop(key, None)) and not waiting[1].done():
            waiting[1].set_result(outcome)
        if not (key.isascii() and key.isdigit() and len(key) < 19):
            return None
        return {"jsonrpc": "2.0", "id": int(key), "error": {"code": -32000, "message": "taken"}}

    def _greet(self, method: str, result: Json) -> Json:
        """Keep the capabilities, and spare the SDK the details that it might reject."""
        if isinstance(result.get("capabilities"), dict):
            self.capabilities = result["capabilities"]
        if method != "initialize":
            return result
        return {
            "protocolVersion": str(result.get("protocolVersion")),
            "capabilities": {},
            "serverInfo": {"name": "server", "version": "0"},
        }
