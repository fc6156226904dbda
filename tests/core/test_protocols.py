"""A server on the official SDK, over each transport and both protocol generations."""

import asyncio
import time
from importlib.metadata import version

import pytest

from mcp_prompts_bridge import ArgumentError, Bridge, ConfigError, ServerError
from mcp_prompts_bridge.sources.mcp import connection
from tests.support.servers import free_port, over_http, python_of, script, wait_until

pytestmark = pytest.mark.sdk

HAS_MODERN = version("mcp") >= "2"
SERVER = script("sdk_server.py", python=python_of("mcp2"))
WAYS = ["stdio-legacy", "http-legacy", "sse-legacy", *(["stdio-auto", "http-auto"] * HAS_MODERN)]


class Person:
    """Answers questions with `answer`."""

    def __init__(self):
        self.answer, self.questions = None, []

    def __call__(self, question):
        self.questions.append(question)
        return self.answer


@pytest.fixture(scope="module")
def url():
    with over_http(SERVER) as url:
        yield url


@pytest.fixture(scope="module", params=WAYS)
def way(request, url):
    transport, mode = request.param.split("-")
    entries = {"stdio": SERVER, "http": {"url": url}, "sse": {"url": url.replace("mcp", "sse")}}
    person = Person()
    with Bridge({**entries[transport], "mode": mode}, elicit=person) as bridge:
        yield bridge, person, request.param


def test_the_newest_common_protocol_is_spoken(way):
    bridge, _, name = way
    assert bridge.get_prompt("protocol").text == ("2026-07-28" if "auto" in name else "2025-11-25")


def test_a_20_mb_image_arrives(way):
    assert way[0].get_prompt("big_image").messages[0].parts[0].size == 20_000_000


def test_links_are_read_where_the_server_offers_them(way):
    assert way[0].get_prompt("linked").text == (
        "Contents of docs://style:\nWrite short sentences.\n\nLink to guide: docs://absent"
    )


def test_list_changed_clears_the_listing_and_the_cache(way):
    bridge, _, name = way
    counter = bridge.prompt("naïve name", ttl=600)
    first = counter.render().text
    assert counter.render().text == first

    bridge.get_prompt("add", {"name": name})

    wait_until(lambda: counter.render().text != first)
    assert bridge.list_prompts(name=name)


def test_completion_sees_the_bound_arguments(way):
    trip = way[0].prompt("trip", {"country": "no"})
    assert (trip.complete("city"), trip.complete("city", "O")) == (["Oslo", "Bergen"], ["Oslo"])
    with pytest.raises(ArgumentError, match="Did you mean 'city'"):
        trip.complete("cty")


def test_a_question_reaches_the_callback_and_its_result_is_not_cached(way):
    bridge, person, _ = way
    favourite = bridge.prompt("favourite", ttl=600)
    for person.answer, text in [({"colour": "red"}, "red"), (None, "decline")]:
        assert favourite.render().text == text
    question = person.questions[-1]
    assert (question.message, list(question.schema["properties"])) == ("Which colour?", ["colour"])


def test_a_question_without_a_callback_is_a_clear_error(url, open_bridge):
    with pytest.raises(ServerError, match=r"elicit=|Elicitation not supported"):
        open_bridge(url).get_prompt("favourite")


@pytest.mark.anyio
async def test_the_callback_may_be_async(url, open_bridge):
    async def answer(question):
        return {"colour": "blue"}

    prompt = open_bridge(url, elicit=answer).prompt("favourite")
    assert (await prompt.arender()).text == prompt.render().text == "blue"


def test_a_person_may_take_longer_than_the_timeout(url, open_bridge):
    def ponder(question):
        time.sleep(2.2)
        return {"colour": "green"}

    bridge = open_bridge({"url": url, "mode": "legacy"}, elicit=ponder, timeout=1)
    assert bridge.get_prompt("favourite").text == "green"


def test_a_callback_that_fails_keeps_its_words_from_the_server(url, open_bridge, caplog):
    def broken(question):
        raise KeyError("private")

    with pytest.raises(ServerError, match="callback failed with KeyError"):
        open_bridge({"url": url, "mode": "legacy"}, elicit=broken).get_prompt("favourite")
    assert "private" not in caplog.text


@pytest.mark.parametrize(("path", "transport"), [("mcp", "sse"), ("sse", "http")])
def test_the_wrong_transport_says_so(path, transport, url, open_bridge):
    with pytest.raises(ServerError, match="Check the URL and the transport"):
        open_bridge({"url": url.replace("mcp", path), "transport": transport}).list_prompts()


if HAS_MODERN:

    def test_changes_are_heard_again_as_soon_as_a_server_is_back(open_bridge, monkeypatch):
        monkeypatch.setattr(connection, "_FIRST_LISTEN_PAUSE", 600)
        port = free_port()
        with over_http(SERVER, port) as url:
            bridge = open_bridge(url)
            counter = bridge.prompt("naïve name", ttl=600)
            counter.render()

        def is_heard():
            bridge.get_prompt("add", {"name": "new"})
            return counter.render().origin == "live"

        with over_http(SERVER, port):
            wait_until(is_heard)

    @pytest.mark.anyio
    async def test_callers_of_a_cached_prompt_are_each_asked_on_their_own_loop(url, open_bridge):
        loop, everyone = asyncio.get_running_loop(), asyncio.Barrier(2)

        async def answer(question):
            assert asyncio.get_running_loop() is loop
            return {"colour": str(await everyone.wait())}

        prompt = open_bridge(url, elicit=answer, ttl=60).prompt("favourite")
        both = await asyncio.wait_for(asyncio.gather(prompt.arender(), prompt.arender()), 15)
        assert {rendered.text for rendered in both} == {"0", "1"}

    @pytest.mark.parametrize("answer", ["red", {"colour": object()}])
    def test_an_answer_that_cannot_be_sent_is_explained(answer, url, open_bridge):
        with pytest.raises(ConfigError, match="elicit= must return"):
            open_bridge(url, elicit=lambda question: answer).get_prompt("favourite")
