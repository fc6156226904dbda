"""A loopback Chat Completions endpoint. It is no model: it answers with what it was sent."""

import json
import threading
from base64 import b64decode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from textwrap import shorten

GREETING = "I am a stand-in, not a model. I was sent:"


def start() -> str:
    """Serve until the program ends, and give the base URL."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


def transcript(request: dict) -> str:
    lines = [GREETING]
    for message in request["messages"]:
        content = message.get("content") or ""
        parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
        lines.append(f"  {message['role']:<10}{' '.join(map(describe, parts))}")
    if tools := [tool["function"]["name"] for tool in request.get("tools") or ()]:
        lines.append(f"  with the tools {', '.join(tools)}")
    return "\n".join(lines)


def describe(part: dict) -> str:
    match part:
        case {"text": text}:
            return "[my earlier reply]" if text.startswith(GREETING) else shorten(text, 300)
        case {"image_url": {"url": url}} if url.startswith("data:"):
            kind, _, data = url.removeprefix("data:").partition(";base64,")
            return f"[{kind}, {len(b64decode(data))} bytes]"
    return f"[{part['type']}]"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.endswith("/chat/completions"):
            self.send_error(404, "The stand-in speaks only Chat Completions")
            return
        message = {"role": "assistant", "content": transcript(request)}
        choice = {"index": 0, "finish_reason": "stop"}
        usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
        reply = {"id": "stand-in", "created": 1, "model": request["model"], "usage": usage}
        if request.get("stream"):
            reply |= {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
            kind, body = "text/event-stream", f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n"
        else:
            reply |= {"object": "chat.completion", "choices": [choice | {"message": message}]}
            kind, body = "application/json", json.dumps(reply)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        pass
