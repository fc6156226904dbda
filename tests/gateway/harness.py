"""Run a gateway on a loopback port, in a thread or as the real command, and talk to it."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx2
import uvicorn

from tests.support.servers import wait_until

ADMIN = "token-of-the-admin"
READER = "token-of-the-reader"
MODERN = "2026-07-28"
ERAS = ["2025-11-25", MODERN]
SERVE = [sys.executable, "-m", "mcp_prompts_bridge.cli", "serve"]

# Making a client is slow, and one serves all.
http = httpx2.Client(trust_env=False, timeout=60)


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


def request(method, params=None, era=None):
    """The body and the headers of a request in one protocol version, by default none."""
    params, headers = dict(params or {}), {"MCP-Protocol-Version": era} if era else {}
    if era == MODERN:
        params["_meta"] = {
            "io.modelcontextprotocol/protocolVersion": MODERN,
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        headers["Mcp-Method"] = method
        if "name" in params:
            headers["Mcp-Name"] = params["name"]
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers


class Gateway:
    """A running gateway, as one caller reaches it."""

    def __init__(self, base, token=None, era=None):
        self.base, self.url = base, f"{base}/mcp"
        self.token, self.era = token, era

    def using(self, token=None, era=None):
        return Gateway(self.base, token, era)

    def post(self, method, params=None, headers=None):
        body, routing = request(method, params, self.era)
        return http.post(
            self.url, json=body, headers=routing | bearer(self.token) | (headers or {})
        )

    def result(self, method, **params):
        reply = self.post(method, params).json()
        assert "result" in reply, reply
        return reply["result"]

    def error(self, method, **params):
        return self.post(method, params).json()["error"]

    def names(self):
        return [prompt["name"] for prompt in self.result("prompts/list")["prompts"]]

    def text(self, name, **arguments):
        messages = self.result("prompts/get", name=name, arguments=arguments)["messages"]
        return "\n".join(message["content"]["text"] for message in messages)

    def tool(self, name, **arguments):
        body = {"arguments": arguments}
        return http.post(f"{self.url}/tools/{name}", json=body, headers=bearer(self.token))

    def health(self):
        return http.get(f"{self.base}/health", headers=bearer(self.token))

    @contextmanager
    def listening(self):
        """The methods of the notifications that arrive on this era's stream."""
        headers = bearer(self.token) | {"Accept": "application/json, text/event-stream"}
        if self.era == MODERN:
            wanted = {"notifications": {"promptsListChanged": True}}
            body, routing = request("subscriptions/listen", wanted, MODERN)
            stream = http.stream("POST", self.url, json=body, headers=headers | routing)
        else:
            stream = http.stream("GET", self.url, headers=headers)
        with stream as response:
            assert response.status_code == 200
            lines = (line[5:] for line in response.iter_lines() if line.startswith("data:"))
            methods = (json.loads(line).get("method") for line in lines)
            if self.era == MODERN:
                assert next(methods) == "notifications/subscriptions/acknowledged"
            yield methods


@contextmanager
def running(app):
    """Run an ASGI app in a thread."""
    config = uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        base = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield Gateway(base)
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def command(*options, env=None):
    """Run `mcp-prompts serve --http 0`. The gateway's `process` is that command."""
    arguments = [*SERVE, "--http", "0", *map(str, options)]
    environment = os.environ | (env or {})
    with subprocess.Popen(arguments, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = process.stderr.readline()
            found = re.fullmatch(r"Serving prompts at (\S+)/mcp\n", said)
            assert found, said
            gateway = Gateway(found[1])
            gateway.process = process
            yield gateway
        finally:
            process.kill()


def write_prompts(folder, **templates):
    """A folder with one JSON file of prompts, replaced in one step."""
    folder.mkdir(exist_ok=True)
    prompts = [{"name": name, "template": text} for name, text in templates.items()]
    draft = folder.parent / "draft"
    draft.write_text(json.dumps(prompts), "utf-8")
    draft.replace(folder / "prompts.json")
    return folder
