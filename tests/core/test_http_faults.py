"""Faults that only HTTP has, from a server that sends the very bytes that it is given."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mcp_prompts_bridge import AuthError, ServerError
from mcp_prompts_bridge.sources.mcp.sdk import httpx
from tests.support.puppet_server import answer

pytestmark = pytest.mark.sdk

JSON, EVENTS = "application/json", "text/event-stream"
FINE = '{"jsonrpc":"2.0","id":1,"result":{"messages":[{"role":"user","content":"fine"}]}}'


def response(body="", kind=JSON, status=200):
    """One whose body ends with its connection."""
    head = f"HTTP/1.0 {status} X\r\nContent-Type: {kind}\r\nMcp-Session-Id: 1\r\n\r\n"
    return (head + body).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.respond(self.path, response(status=405))

    do_DELETE = do_GET

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = b"".join(answer(request, {})).decode() if "id" in request else ""
        method = request["method"]
        self.server.cookie = self.headers["Cookie"]
        self.respond(method, response(FINE if method == "prompts/get" else reply))

    def respond(self, asked, otherwise):
        planned = self.server.planned.get(asked)
        self.wfile.write(planned.pop(0) if planned else otherwise)


@pytest.fixture
def server():
    """`planned` has, by method or by a GET's path, responses to send before it behaves."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.planned, server.url = {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "cut",
    [
        response(FINE[:50]),
        response(),
        response(f"data: {FINE[:50]}", EVENTS),
        response(f"id: 1\ndata: {FINE[:50]}", EVENTS),
    ],
    ids=["json", "headers", "event", "event with an id"],
)
def test_a_reply_that_ends_early_with_its_connection_is_asked_for_again(cut, server, open_bridge):
    server.planned["prompts/get"] = [cut, cut]
    assert open_bridge(server.url).get_prompt("mirror").text == "fine"


def test_such_a_reply_every_time_is_nonsense(server, open_bridge):
    server.planned["prompts/get"] = [response("{")] * 3
    with pytest.raises(ServerError, match="not a JSON-RPC reply"):
        open_bridge(server.url).get_prompt("mirror")


@pytest.mark.parametrize("start", ["data: ping\n\n", "\ufeff"], ids=["keep-alive", "BOM"])
def test_what_comes_before_the_reply_is_passed_over(start, server, open_bridge):
    reply = FINE.replace("fine", "first")
    server.planned["prompts/get"] = [response(f"{start}data: {reply}\n\n", EVENTS)]
    assert open_bridge(server.url).get_prompt("mirror").text == "first"


def test_a_load_balancers_cookie_is_sent_back(server, open_bridge):
    server.planned["prompts/get"] = [response(FINE, f"{JSON}\r\nSet-Cookie: replica=2")]
    prompt = open_bridge(server.url).prompt("mirror")
    prompt.render(), prompt.render()
    assert server.cookie == "replica=2"


def test_a_session_that_is_lost_in_an_outage_is_replaced(server, open_bridge):
    server.planned["prompts/get"] = [response(status=status) for status in (502, 502, 404)]
    assert open_bridge(server.url).get_prompt("mirror").text == "fine"


def test_an_sse_endpoint_on_another_origin_is_named_and_gets_nothing(server, open_bridge):
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        origin = f"http://127.0.0.1:{elsewhere.getsockname()[1]}"
        server.planned["/sse"] = [response(f"event: endpoint\ndata: {origin}/post\n\n", EVENTS)]
        with pytest.raises(ServerError, match=f"{origin}, another origin"):
            open_bridge(f"{server.url}/sse").list_prompts()
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


def test_a_busy_token_server_is_waited_for_and_a_refusing_one_is_not(server, open_bridge):
    class Login(httpx.Auth):
        token = None

        def auth_flow(self, request):
            if self.token is None:
                self.token = (yield httpx.Request("GET", f"{server.url}/token")).raise_for_status()
            yield request

    server.planned["/token"] = [response(status=status) for status in (503, 429, 200, 400, 200)]

    assert open_bridge({"url": server.url, "auth": Login()}).get_prompt("mirror").text == "fine"
    with pytest.raises(AuthError):
        open_bridge({"url": server.url, "auth": Login()}).list_prompts()
