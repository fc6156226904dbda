"""What goes over the wire, in both eras of the protocol."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import types
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.routing import Mount, Route

from mcp_prompts_bridge import (
    Annotations,
    Audio,
    Bridge,
    File,
    Image,
    Message,
    PromptInfo,
    RenderedPrompt,
    Text,
)
from mcp_prompts_bridge.gateway import create_app, wire
from mcp_prompts_bridge.gateway.callers import Caller
from mcp_prompts_bridge.gateway.protocol import PromptServer
from tests.gateway.harness import ADMIN, ERAS, MODERN, Gateway, http, running, write_prompts
from tests.support.judge import expected
from tests.support.servers import CASES, case

JSON = {"Content-Type": "application/json"}
LIST = '{"jsonrpc": "2.0", "id": 1, "method": "prompts/list"}'


@pytest.fixture(scope="module", params=["auto", "legacy"])
def client(request, fidelity):
    with Bridge({"url": fidelity.url, "mode": request.param}) as bridge:
        yield bridge


@pytest.mark.parametrize("prompt", CASES, ids=lambda prompt: prompt["name"])
def test_a_prompt_arrives_whole(prompt, client, fidelity):
    through = client.get_prompt(prompt["name"], prompt["call"])

    assert through == fidelity.bridge.get_prompt(prompt["name"], prompt["call"])
    arrived = [(message.role, part) for message in through.messages for part in message.parts]
    for (role, part), (wanted_role, kind, payload) in zip(arrived, expected(prompt), strict=True):
        assert (role, type(part).__name__.lower()) == (wanted_role, kind)
        assert (part.text if kind == "text" else part.base64).endswith(payload)


def test_a_listing_arrives_whole(serve, replay):
    details = {"tags": ["code"], "version": "1.10", "deprecated": True}
    upstream = replay([case("review", "x", arguments=["code", "tone?"], title="R", _meta=details)])
    bridge = Bridge(upstream.entry)

    with Bridge(serve(bridge).url) as client:
        (listed,) = client.list_prompts()

    assert [listed] == bridge.list_prompts()
    assert (listed.tags, listed.version, listed.deprecated) == (("code",), "1.10", True)


@pytest.mark.parametrize("name", ["text_resource", "image_blob", "pdf_blob", "image", "audio"])
def test_blocks_leave_as_they_came(name, fidelity):
    (prompt,) = (prompt for prompt in CASES if prompt["name"] == name)

    assert fidelity.result("prompts/get", name=name)["messages"] == prompt["messages"]


def test_what_the_specification_lacks_leaves_as_marked_user_messages(fidelity):
    system = fidelity.result("prompts/get", name="system_role")["messages"]
    parts = fidelity.result("prompts/get", name="content_list")["messages"]

    assert [(m["role"], m["content"].get("_meta")) for m in system + parts] == [
        ("user", {"mcp-prompts-bridge/role": "system"}),
        ("user", None),
        ("user", None),
        ("user", {"mcp-prompts-bridge/continues": True}),
    ]


def test_audio_reaches_the_version_without_audio_blocks_as_a_resource(fidelity):
    result = fidelity.using(era="2024-11-05").result("prompts/get", name="audio")

    assert result["messages"][1]["content"]["type"] == "resource"
    assert isinstance(RenderedPrompt.from_mcp(result).messages[1].parts[0], Audio)


def test_hints_and_uris_that_clients_would_reject_do_not_leave(serve, replay):
    hints = {"audience": ["user", "robot"], "priority": 7}
    text = {"type": "resource", "resource": {"uri": "a.md", "text": "x"}, "annotations": hints}
    pdf = {"uri": "my file.pdf", "mimeType": "application/pdf", "blob": "AAAA"}
    upstream = replay([case("odd", text, {"type": "resource", "resource": pdf})])

    first, second = serve(Bridge(upstream.entry)).result("prompts/get", name="odd")["messages"]

    assert first["content"] == {
        "type": "text",
        "text": "Contents of a.md:\nx",
        "annotations": {"audience": ["user"]},
    }
    assert second["content"]["resource"] == pdf | {"uri": "attachment:///my%20file.pdf"}


hints = st.none() | st.builds(
    Annotations, st.sampled_from([(), ("user",), ("user", "assistant")]), st.floats(0, 1)
)
uris = st.sampled_from([None, "docs://a/b"])
data = st.sampled_from(["AAAA", "/w=="])
parts = st.one_of(
    st.builds(Text, st.text(), annotations=hints),
    st.builds(Text, st.text().map("Contents of x:y:\n".__add__), uri=st.just("x:y")),
    st.builds(Image, data, st.just("image/png"), uri=uris, annotations=hints),
    st.builds(Audio, data, st.just("audio/wav"), uri=uris),
    st.builds(File, data, st.just("application/pdf"), uri=st.just("file:///a.pdf")),
)
roles = st.sampled_from(["system", "user", "assistant"])
messages = st.builds(Message, roles, st.lists(parts, min_size=1, max_size=3).map(tuple))


@given(st.lists(messages, max_size=4).map(tuple))
def test_any_messages_are_valid_on_the_wire_and_read_back(messages):
    sent = wire.prompt_result(RenderedPrompt("", "", messages), MODERN)

    assert RenderedPrompt.from_mcp(types.GetPromptResult.model_validate(sent)).messages == messages


@pytest.mark.parametrize("path", ["/mcp", "/", "/mcp/"])
@pytest.mark.parametrize("accept", ["*/*", None])
def test_a_bare_post_gets_json(path, accept, fidelity):
    sent = http.build_request("POST", fidelity.base + path, content=LIST, headers=JSON)
    if accept is None:
        del sent.headers["Accept"]

    response = http.send(sent)

    assert response.headers["content-type"] == "application/json"
    names = [prompt["name"] for prompt in response.json()["result"]["prompts"]]
    assert names == sorted(prompt["name"] for prompt in CASES)


def test_both_eras_are_offered_prompts_changes_and_completion(fidelity):
    client = {"name": "test", "version": "1"}
    old = fidelity.result("initialize", protocolVersion=ERAS[0], capabilities={}, clientInfo=client)
    new = fidelity.using(era=MODERN).result("server/discover")

    for result in (old, new):
        assert result["capabilities"]["prompts"] == {"listChanged": True}
        assert "completions" in result["capabilities"]


def test_a_listing_must_not_be_cached_or_shared(fidelity):
    result = fidelity.using(era=MODERN).result("prompts/list")

    assert (result["ttlMs"], result["cacheScope"]) == (0, "private")


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize(
    ("method", "params", "code", "words"),
    [
        ("prompts/get", {"name": "plaim"}, -32602, "Unknown prompt: 'plaim'"),
        ("prompts/get", {"name": "with_arguments"}, -32602, "required argument 'text'"),
        ("prompts/get", {"name": "plain", "arguments": {"x": "1"}}, -32602, "no argument 'x'"),
        ("prompts/get", {"name": "plain", "arguments": {"x": 1}}, -32602, "Invalid"),
        ("prompts/list", {"cursor": "nonsense"}, -32602, "cursor"),
        ("prompts/list", {"cursor": "é"}, -32602, "cursor"),
        ("resources/list", {}, -32601, "not found"),
    ],
)
def test_errors_have_the_specifications_codes(era, method, params, code, words, fidelity):
    error = fidelity.using(era=era).error(method, **params)

    assert error["code"] == code
    assert words in error["message"]


def test_the_short_way_answers_as_the_sdks_transport_does(fidelity):
    server = PromptServer(fidelity.bridge, Caller(None))
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    routes = [Route("/mcp", StreamableHTTPASGIApp(manager))]
    hello = {"protocolVersion": "1", "capabilities": {}, "clientInfo": {"name": "", "version": ""}}
    calls = [
        {"id": "a", "method": "prompts/get", "params": {"name": "unicode"}},
        {"id": 1, "method": "prompts/get", "params": {"name": "absent"}},
        {"id": 1, "method": "prompts/get", "params": {"name": 3}},
        {"id": 1, "method": "prompts/get", "params": []},
        {"id": 1, "method": "initialize", "params": hello},
        {"id": 0, "method": "ping"},
        {"id": 1, "method": "subscriptions/listen", "params": {"notifications": {}}},
        {"id": 1, "method": "other"},
        {"id": None, "method": "ping"},
        {"id": True, "method": "ping"},
        {"id": 1.5, "method": "ping"},
        {"id": 1, "result": {}},
        {"method": "notifications/cancelled", "params": {"requestId": 1}},
    ]
    sent = [(json.dumps({"jsonrpc": "2.0"} | call), JSON) for call in calls]
    sent += [(body, JSON) for body in ("", "{", f"[{LIST}]", '{"id": 1, "method": "ping"}')]
    sent += [(LIST, {"Content-Type": "text/plain"}), (LIST, JSON | {"Accept": "text/html"})]

    def answers(gateway):
        responses = (http.post(gateway.url, content=body, headers=more) for body, more in sent)
        return [(r.status_code, r.json() if r.text.startswith("{") else r.text) for r in responses]

    with running(Starlette(routes=routes, lifespan=lambda _: manager.run())) as reference:
        assert answers(fidelity) == answers(reference)


def test_pages_are_in_order_and_a_change_between_them_skips_nothing(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(wire, "PAGE_SIZE", 2)
    folder = write_prompts(tmp_path / "prompts", **dict.fromkeys("edcba", "x"))
    gateway = serve(bridge := Bridge(folder))

    pages = [gateway.result("prompts/list")]
    bridge.catalog.disable(["a", "b"])
    while "nextCursor" in pages[-1]:
        pages.append(gateway.result("prompts/list", cursor=pages[-1]["nextCursor"]))

    names = [[prompt["name"] for prompt in page["prompts"]] for page in pages]
    assert names == [["a", "b"], ["c", "d"], ["e"]]


def test_a_cursor_says_nothing_of_prompts_that_the_caller_may_not_see(monkeypatch):
    monkeypatch.setattr(wire, "PAGE_SIZE", 1)
    prompts = {name: PromptInfo("s", name) for name in "abc"}

    assert wire.page(prompts, None, "b".__eq__) == {"prompts": [{"name": "b", "arguments": []}]}


def test_a_large_catalog_has_few_pages():
    prompts = {f"{n:05}": PromptInfo("s", "p") for n in range(25_001)}

    assert len(wire.page(prompts, None, Caller(None).sees)["prompts"]) == 2501


@pytest.mark.parametrize("era", ERAS)
def test_completion_gives_at_most_a_hundred_values(era, serve):
    values = [f"a{n}" for n in range(101)] + ["b"]
    gateway = serve(bridge := Bridge()).using(era=era)
    argument = {"name": "x", "enum": values}
    bridge.catalog.add({"name": "pick", "template": "{{ x }}", "arguments": [argument]})

    def complete(prefix):
        ref, typed = {"type": "ref/prompt", "name": "pick"}, {"name": "x", "value": prefix}
        return gateway.result("completion/complete", ref=ref, argument=typed)["completion"]

    assert complete("b") == {"values": ["b"], "hasMore": False}
    assert complete("a") == {"values": values[:100], "hasMore": True}


@pytest.mark.parametrize("era", ERAS)
def test_mounted_in_an_app_that_gives_it_no_lifespan(era, fidelity):
    mounted = Mount("/team/prompts", create_app(fidelity.bridge, admin_token=ADMIN))

    with running(Starlette(routes=[mounted])) as host:
        gateway = Gateway(f"{host.base}/team/prompts", ADMIN, era)

        assert gateway.text("plain") == "Name three prime numbers."
        assert len(gateway.tool("get_all_prompts").json()) == len(CASES)
        assert gateway.health().json()["status"] == "ok"


def test_one_app_can_be_run_again(fidelity):
    app = create_app(fidelity.bridge)

    for _ in range(2):
        with running(app) as gateway:
            assert "plain" in gateway.using(era=MODERN).names()
