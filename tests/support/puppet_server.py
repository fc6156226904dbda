"""A server that says whatever it is told to, over stdio or with `--http PORT`.

The prompt `raw` answers with its argument `reply`, ID standing for the request's id and PAD for
`pad` bytes. Over HTTP, `status`, `type` and `location` shape the response.
The prompt `mirror` answers with what the server knows about its caller.
A caller with the header X-User also sees a prompt of that name.
"""

import json
import os
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CHUNK = 1 << 20


def declared(*names):
    return [{"name": name} for name in names]


def answer(request, headers):
    """The reply, in chunks."""
    params = request.get("params", {})
    arguments = params.get("arguments", {})
    match request["method"], params.get("name"):
        case "initialize", _:
            body = {"result": {"protocolVersion": "2025-11-25", "capabilities": {"prompts": {}}}}
        case "prompts/list", _:
            prompts = [
                {
                    "name": "raw",
                    "arguments": declared("reply", "pad", "status", "type", "location"),
                },
                {"name": "mirror", "arguments": declared("value")},
                {"name": headers.get("x-user", "anonymous")},
            ]
            body = {"result": {"prompts": prompts}}
        case "prompts/get", "raw":
            head, _, tail = arguments["reply"].replace("ID", str(request["id"])).partition("PAD")
            yield head.encode()
            for start in range(0, pad := int(arguments.get("pad", 0)), CHUNK):
                yield b"A" * min(CHUNK, pad - start)
            yield tail.encode()
            return
        case "prompts/get", _:
            seen = {"headers": headers, "params": params, "pid": os.getpid()}
            text = json.dumps(seen if headers else {**seen, "env": dict(os.environ)})
            body = {"result": {"messages": [{"role": "user", "content": text}]}}
        case _:
            body = {"error": {"code": -32601, "message": "Method not found"}}
    yield json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        shape = request.get("params", {}).get("arguments", {})
        if self.path == "/moved":
            shape = {"status": 307, "location": "/mcp"}
        self.send_response(int(shape.get("status", 200 if "id" in request else 202)))
        self.send_header("Content-Type", shape.get("type", "application/json"))
        self.send_header("Transfer-Encoding", "chunked")
        if "location" in shape:
            self.send_header("Location", shape["location"])
        self.end_headers()
        headers = {name.lower(): value for name, value in self.headers.items()}
        with suppress(ConnectionError):
            for chunk in filter(None, answer(request, headers) if "id" in request else ()):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    if "--http" in sys.argv:
        ThreadingHTTPServer.request_queue_size = 256
        ThreadingHTTPServer(("127.0.0.1", int(sys.argv[-1])), Handler).serve_forever()
    for line in sys.stdin.buffer:
        if "id" in (message := json.loads(line)):
            sys.stdout.buffer.writelines(answer(message, {}))
            sys.stdout.buffer.write(b"\n")
            sys.stdout.buffer.flush()
