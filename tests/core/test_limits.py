"""Input past a limit is refused, without first being held in memory."""

import json
import subprocess
import sys

import pytest

from mcp_prompts_bridge import LimitError, Limits
from tests.support.servers import case

RESULT = '"result":{"messages":[{"role":"user","content":"PAD"}]}'
ID_FIRST = f'{{"jsonrpc":"2.0","id":ID,{RESULT}}}'
ID_LAST = f'{{{RESULT},"jsonrpc":"2.0","id":ID}}'


@pytest.mark.sdk
@pytest.mark.parametrize("reply", [ID_FIRST, ID_LAST], ids=["id-first", "id-last"])
def test_a_reply_past_the_limit_fails_alone(reply, puppet, open_bridge):
    raw = open_bridge(puppet, limits=Limits(reply_bytes=100_000)).prompt("raw", {"reply": reply})
    with pytest.raises(LimitError, match=r"Limits\.reply_bytes, which is 100,000"):
        raw.render({"pad": 3_000_000})
    assert len(raw.render({"pad": 99_000}).text) == 99_000


@pytest.mark.sdk
@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's size from /proc")
def test_an_endless_reply_is_refused_under_a_memory_cap(puppet):
    program = """
import json, resource, sys, psutil
from mcp_prompts_bridge import Bridge, LimitError
source, reply = json.loads(sys.argv[1])
shapes = [{"reply": reply}, {"reply": f"data: {reply}", "type": "text/event-stream"}]
raw = Bridge(source).prompt("raw", {"pad": 10**11})
raw.info()
cap = psutil.Process().memory_info().data + 200 * 2**20
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
for shape in shapes if isinstance(source, str) else shapes[:1]:
    try:
        raw.render(shape)
    except LimitError as error:
        print(error.reason)
"""
    command = [sys.executable, "-c", program, json.dumps([puppet, ID_FIRST])]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.count("67,108,864") == (2 if isinstance(puppet, str) else 1)


def test_arguments_past_the_limit_are_not_sent(replay, open_bridge):
    server = replay()
    with pytest.raises(LimitError, match=r"Limits\.argument_bytes"):
        open_bridge(server.entry).get_prompt("with_arguments", {"text": "é" * (8 * 2**20 + 1)})
    assert server.requests() == []


def test_a_listing_past_the_limit_is_not_read_to_its_end(replay, open_bridge):
    server = replay([case(f"p{number}", "x") for number in range(100)], "--page", 10)
    with pytest.raises(LimitError, match=r"Limits\.prompts"):
        open_bridge(server.entry, limits=Limits(prompts=25)).list_prompts()
    assert len(server.requests("prompts/list")) == 3


def linking(uris):
    resources = {uri: {"text": "x" * 1000} for uri in uris}
    links = [{"type": "resource_link", "uri": uri, "name": "n"} for uri in uris]
    return case("links", *links, resources=resources)


def test_a_prompt_may_have_100_links(replay, open_bridge):
    server = replay([linking([f"docs://{number}" for number in range(101)])])
    bridge = open_bridge(server.entry)
    with pytest.raises(LimitError, match=r"Limits\.links"):
        bridge.get_prompt("links")
    assert server.requests("resources/read") == []

    server.serve([linking([f"docs://{number}" for number in range(100)])])
    assert bridge.get_prompt("links").text.count("x") == 100_000


@pytest.mark.parametrize("uris", [[f"docs://{n}" for n in range(40)], ["docs://same"] * 40])
def test_linked_content_counts_towards_the_rendered_size(uris, replay, open_bridge):
    server = replay([linking(uris)])
    with pytest.raises(LimitError, match=r"Limits\.reply_bytes"):
        open_bridge(server.entry, limits=Limits(reply_bytes=10_000)).get_prompt("links")
    assert len(server.requests("resources/read")) <= 10


def test_large_links_are_not_read_at_once(replay, open_bridge):
    server = replay([linking([f"docs://{number}" for number in range(8)])])
    with pytest.raises(LimitError, match="its links hold more"):
        open_bridge(server.entry, limits=Limits(reply_bytes=1900)).get_prompt("links")
    assert len(server.requests("resources/read")) == 2
