"""A loopback OpenAI endpoint that records requests. It is the only stand-in of the tests."""

import itertools
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPLY = "recorded"
_ids = itertools.count(1)


@dataclass
class ToolCall:
    """A reply that calls a tool. `arguments` may be raw text, to send broken JSON."""

    name: str
    arguments: dict | str = field(default_factory=dict)

    @property
    def json(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


class Recorder:
    """Answers Chat Completions and Responses, streamed or not.

    Each reply is the next of `script` (text or a ToolCall), or else `respond(request)`.
    """

    def __init__(self):
        self.requests, self.script = [], []
        self.respond = lambda request: REPLY

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.recorder = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        recorder = self.server.recorder
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        recorder.requests.append(request)
        reply = recorder.script.pop(0) if recorder.script else recorder.respond(request)
        whole, events = (_responses if self.path.endswith("/responses") else _chat)(reply)
        if request.get("stream"):
            kind, body = "text/event-stream", "".join(f"data: {event}\n\n" for event in events)
        else:
            kind, body = "application/json", json.dumps(whole)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _chat(reply):
    number = next(_ids)
    message, finish = {"role": "assistant", "content": reply}, "stop"
    if isinstance(reply, ToolCall):
        function = {"name": reply.name, "arguments": reply.json}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        message, finish = {**message, "content": None, "tool_calls": [call]}, "tool_calls"
    head = {"id": f"chat_{number}", "created": 1, "model": "gpt-4o"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    choice = {"index": 0, "finish_reason": finish}
    whole = {**head, "object": "chat.completion", "choices": [{**choice, "message": message}]}
    chunks = [
        {"choices": [{**choice, "finish_reason": None, "delta": message}]},
        {"choices": [{**choice, "delta": {}}]},
        {"choices": [], "usage": usage},
    ]
    events = [json.dumps({**head, "object": "chat.completion.chunk", **c}) for c in chunks]
    return {**whole, "usage": usage}, [*events, "[DONE]"]


def _responses(reply):
    number = next(_ids)
    item = {"id": f"item_{number}", "status": "completed"}
    place = {"item_id": item["id"], "output_index": 0}
    if isinstance(reply, ToolCall):
        item |= {"type": "function_call", "call_id": f"call_{number}", "name": reply.name}
        begun, item = {**item, "arguments": ""}, {**item, "arguments": reply.json}
        deltas = [{"type": "response.function_call_arguments.delta", "delta": reply.json, **place}]
    else:
        text = {"type": "output_text", "text": reply, "annotations": []}
        item |= {"type": "message", "role": "assistant"}
        begun, item = {**item, "content": []}, {**item, "content": [text]}
        place |= {"content_index": 0, "logprobs": []}
        deltas = [{"type": "response.output_text.delta", "delta": reply, **place}]
    whole = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": "gpt-4o"}
    whole |= {"status": "completed", "parallel_tool_calls": False, "tool_choice": "auto"}
    whole |= {"tools": [], "output": [item]}
    events = [
        {"type": "response.created", "response": {**whole, "status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": begun},
        *deltas,
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return whole, [json.dumps({**e, "sequence_number": n}) for n, e in enumerate(events)]
