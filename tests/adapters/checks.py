"""What the adapter tests ask of the model's requests and of errors."""

from contextlib import contextmanager

import pytest

from tests.support.judge import arrived
from tests.support.recorder import REPLY, ToolCall


def by_name(cases):
    """Parametrize a test by `case`."""
    return pytest.mark.parametrize("case", cases, ids=lambda case: case["name"])


def texts(request):
    """(role, text) for each text part of a request."""
    return [(role, payload) for role, kind, payload in arrived(request) if kind == "text"]


def all_text(request):
    """The text of a request's messages and tool results."""
    outputs = [item["output"] for item in request.get("input", []) if "output" in item]
    return "\n".join([text for _, text in texts(request)] + list(map(str, outputs)))


def offered(request):
    """The function tools of a request."""
    return [tool.get("function", tool) for tool in request.get("tools") or []]


def tool_for(request, description):
    """A tool of a request. It is found by its description, as frameworks change names."""
    return next((t for t in offered(request) if description in t.get("description", "")), None)


def calling(pending):
    """A model that uses up `pending` calls, each of (description, arguments), and then replies."""

    def respond(request):
        if pending and (tool := tool_for(request, pending[0][0])):
            return ToolCall(tool["name"], pending.pop(0)[1])
        return REPLY

    return respond


def look_up_then_reply(request):
    """A model that calls the tool `lookup` once in each turn."""
    items = request.get("messages") or request["input"]
    if any(i.get("role") == "tool" or "output" in i for i in items[-1:]):
        return REPLY
    return ToolCall(next(t["name"] for t in offered(request) if t["name"].endswith("lookup")))


def cause(error, kind):
    """The error of this kind among `error` and its causes, since some frameworks wrap errors."""
    while error is not None and not isinstance(error, kind):
        error = error.__cause__
    return error


@contextmanager
def refused(kind, match):
    """Like `pytest.raises`, but the error may be the cause of the framework's own."""
    try:
        yield
    except Exception as error:
        if match not in str(cause(error, kind) or ""):
            raise
    else:
        pytest.fail(f"no {kind.__name__} was raised")
