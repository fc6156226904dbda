"""Who may do what."""

from contextlib import ExitStack

import httpx2
import pytest
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router

from mcp_prompts_bridge import Bridge, ConfigError, PolicyError
from mcp_prompts_bridge.gateway import create_app
from mcp_prompts_bridge.gateway.app import App
from mcp_prompts_bridge.gateway.management import TOOLS
from mcp_prompts_bridge.gateway.run import settings_for
from mcp_prompts_bridge.lock import write_lock
from tests.gateway.harness import ADMIN, ERAS, READER, bearer, http, request, running, write_prompts
from tests.support.replay_server import Replay
from tests.support.servers import SUPPORT, case, over_http

CREDENTIALS = {"none": None, "wrong": ADMIN[:-1], "reader": READER, "admin": ADMIN}
CALLERS = {"docs": {"token": READER, "prompts": ["public*"]}}
REF = {"type": "ref/prompt", "name": "public"}
TYPED = {"name": "x", "value": ""}
METHODS = {
    "prompts/list": {},
    "prompts/get": {"name": "public", "arguments": {"x": "1"}},
    "completion/complete": {"ref": REF, "argument": TYPED},
    "tools/list": {},
}
ARGUMENTS = {
    "add_prompts": {"prompt_config": [{"name": "new", "template": "x"}]},
    "remove_prompts": {"prompts": ["old"]},
    "enable_prompts": {"prompts": ["off"], "server_id": "store"},
    "disable_prompts": {"prompts": ["old"], "server_id": "store"},
    "get_all_prompts": {},
    "list_prompts_per_server": {"server_id": "default"},
    "filter_prompts": {"filter_criteria": {"name": "pub"}},
    "get_prompt_usage": {},
}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    """A gateway with an admin, and a reader who sees some prompts."""
    folder = tmp_path_factory.mktemp("locked")
    files = write_prompts(folder / "prompts", public="{{ x }}", publix="{{ x }}", public_no="x")
    with Bridge({"path": files, "deny": ["*_no"]}, store=folder / "store.db") as bridge:
        app = create_app(bridge, admin_token=ADMIN, callers=CALLERS, max_body_bytes=2000)
        with running(app) as gateway:
            gateway.bridge = bridge
            yield gateway


@pytest.fixture
def catalog(locked):
    """That gateway's catalog, with the stored prompts `old` and, disabled, `off`."""
    catalog = locked.bridge.catalog
    catalog.add([{"name": name, "template": "x"} for name in ("old", "off")])
    catalog.enable("old")
    catalog.disable("off")
    yield catalog
    stored = locked.bridge.list_prompts(server="store", include_disabled=True)
    catalog.remove([prompt.name for prompt in stored])


def test_the_table_has_every_tool():
    assert ARGUMENTS.keys() == TOOLS.keys()


@pytest.mark.parametrize("who", CREDENTIALS)
@pytest.mark.parametrize("tool", ARGUMENTS)
@pytest.mark.parametrize("way", ["route", *ERAS])
def test_only_an_admin_can_use_a_tool(way, tool, who, locked, catalog):
    before = catalog.history(limit=1)

    if way == "route":
        response = locked.using(CREDENTIALS[who]).tool(tool, **ARGUMENTS[tool])
        statuses = {"reader": 403, "admin": 200}
    else:
        call = {"name": tool, "arguments": ARGUMENTS[tool]}
        response = locked.using(CREDENTIALS[who], way).post("tools/call", call)
        statuses = {"reader": 200, "admin": 200}
        if who == "reader":
            assert response.json()["error"] == {
                "code": -32602,
                "message": f"Unknown tool: '{tool}'",
            }
        if who == "admin":
            assert not response.json()["result"].get("isError")

    assert response.status_code == statuses.get(who, 401)
    assert (catalog.history(limit=1) != before) == (who == "admin" and TOOLS[tool].writes)


@pytest.mark.parametrize("who", CREDENTIALS)
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("path", ["/mcp", "/mcp/", "/"])
@pytest.mark.parametrize("era", ERAS)
def test_every_method_needs_a_credential(era, path, method, who, locked):
    body, headers = request(method, METHODS[method], era)

    response = http.post(locked.base + path, json=body, headers=headers | bearer(CREDENTIALS[who]))

    if who in ("none", "wrong"):
        assert response.status_code == 401
        assert response.headers["www-authenticate"].startswith("Bearer ")
    else:
        result = response.json()["result"]
        if method == "tools/list":
            assert [tool["name"] for tool in result["tools"]] == list(TOOLS) * (who == "admin")


@pytest.mark.parametrize(
    ("verb", "path", "accept", "statuses"),
    [
        ("GET", "/mcp", "text/event-stream", [401, 401, 200, 200]),
        ("GET", "/mcp", "*/*", [401, 401, 405, 405]),
        ("DELETE", "/mcp", "*/*", [401, 401, 405, 405]),
        ("GET", "/health", "*/*", [200, 401, 200, 200]),
        ("POST", "/mcp/tools/other", "*/*", [401, 401, 403, 404]),
        ("GET", "/mcp/tools/get_all_prompts", "*/*", [405, 401, 405, 405]),
        ("GET", "/.well-known/oauth-protected-resource", "*/*", [404, 401, 404, 404]),
    ],
)
def test_the_other_routes(verb, path, accept, statuses, locked):
    def status(token):
        headers = bearer(token) | {"Accept": accept}
        with http.stream(verb, locked.base + path, headers=headers) as response:
            return response.status_code

    assert [status(token) for token in CREDENTIALS.values()] == statuses


def test_health_names_sources_only_to_an_admin(locked):
    assert locked.health().json() == locked.using(READER).health().json() == {"status": "ok"}
    assert locked.using(ADMIN).health().json()["sources"] == {"default": "up", "store": "up"}


@pytest.mark.parametrize("era", ERAS)
def test_a_prompt_that_is_hidden_denied_or_disabled_looks_absent(era, locked, catalog):
    reader = locked.using(READER, era)
    catalog.add({"name": "public_off", "template": "x"})
    catalog.disable("public_off")

    assert reader.names() == ["public"]
    for name in ("publix", "public_no", "public_off", "publicx", "absent"):
        unknown = {"code": -32602, "message": f"Unknown prompt: '{name}'"}
        assert reader.error("prompts/get", name=name) == unknown
        ref = REF | {"name": name}
        assert reader.error("completion/complete", ref=ref, argument=TYPED) == unknown
    assert locked.using(ADMIN, era).text("publix", x="1") == "1"


@pytest.mark.parametrize("upstream", ["up", "down since it was listed", "down from the start"])
def test_what_is_left_out_looks_absent_during_an_outage_too(upstream, serve, replay, tmp_path):
    locked = [case(name, "x") for name in ("shown", "disabled", "denied", "changed")]
    server, lock = replay(locked), tmp_path / "prompts.lock"
    with Bridge(server.entry, store=tmp_path / "db") as bridge:
        write_lock(bridge, lock)
        bridge.catalog.disable("disabled")
    server.serve([*locked[:-1], case("changed", "x", title="New"), case("unlocked", "x")])

    with ExitStack() as while_up:
        entry = {"url": while_up.enter_context(over_http(server.entry)), "deny": ["denied"]}
        if upstream == "down from the start":
            while_up.close()
        gateway = serve(Bridge(entry, store=tmp_path / "db", lock=lock, timeout=1))
        if upstream != "down from the start":
            assert gateway.names() == ["shown"]
        if upstream != "up":
            while_up.close()

        answers = {
            response.text.replace(name, "NAME")
            for name in ("absent", "disabled", "denied", "changed", "unlocked")
            for response in (
                gateway.post("prompts/get", {"name": name, "arguments": {"wrong": ""}}),
                gateway.post(
                    "completion/complete", {"ref": REF | {"name": name}, "argument": TYPED}
                ),
            )
        }

    [answer] = answers
    assert ("Unknown prompt" if upstream == "up" else "the source is unavailable") in answer


def test_a_guard_applies_and_its_refusal_reaches_the_caller(serve, tmp_path):
    def refuse(_):
        raise PolicyError("not today.")

    gateway = serve(Bridge(write_prompts(tmp_path / "prompts", a="x"), guards=[refuse]))

    assert "not today." in gateway.error("prompts/get", name="a")["message"]


def test_the_lock_applies_and_its_reason_stays_in_the_log(serve, tmp_path, caplog):
    files, lock = write_prompts(tmp_path / "prompts", a="x", b="y"), tmp_path / "prompts.lock"
    write_lock(Bridge(files), lock)
    write_prompts(files, a="x", b="changed")
    gateway = serve(Bridge(files, lock=lock))

    assert gateway.text("a") == "x"
    assert gateway.error("prompts/get", name="b")["message"] == (
        "Prompt 'b': it does not agree with the lockfile. The gateway's log has the cause."
    )
    assert "mcp-prompts check" in caplog.text


def test_what_the_lock_leaves_out_is_not_listed_and_collides_with_nothing(serve, tmp_path):
    files, lock = write_prompts(tmp_path / "prompts", a="x"), tmp_path / "prompts.lock"
    unlocked = Bridge(files, store=tmp_path / "db")
    unlocked.catalog.add({"name": "b", "template": "stored"})
    write_lock(unlocked, lock)
    write_prompts(files, a="x", b="new", c="new")
    gateway = serve(Bridge(files, store=tmp_path / "db", lock=lock))

    assert gateway.names() == ["a", "b"]
    assert gateway.text("b") == "stored"
    assert gateway.error("prompts/get", name="c")["message"] == "Unknown prompt: 'c'"


def test_management_does_not_exist_without_an_admin_credential(fidelity):
    for gateway in (fidelity, fidelity.using(ADMIN)):
        assert gateway.result("tools/list")["tools"] == []
        assert gateway.error("tools/call", name="get_all_prompts")["code"] == -32602
        assert gateway.tool("get_all_prompts").status_code == 404


def test_the_environments_token_adds_management_and_local_readers_need_none(serve, monkeypatch):
    monkeypatch.setenv("MCP_PROMPTS_ADMIN_TOKEN", f"{ADMIN}\n")
    gateway = serve(Bridge())

    assert gateway.result("tools/list")["tools"] == []
    assert gateway.tool("get_all_prompts").status_code == 401
    assert gateway.using(ADMIN).tool("get_all_prompts").json() == []


def test_anonymous_callers_can_be_given_patterns(serve, tmp_path):
    files = write_prompts(tmp_path / "prompts", open="x", public="x")
    gateway = serve(Bridge(files), callers=CALLERS, anonymous=["open"])

    assert (gateway.names(), gateway.using(READER).names()) == (["open"], ["public"])


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:6274"}, 200),
        ({"Host": "[::1]"}, 200),
        ({"Host": "Prompts.example:8443", "Origin": "https://app.example"}, 200),
        ({"Host": "other.example"}, 421),
        ({"Host": "localhost.other.example"}, 421),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://localhost.other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
@pytest.mark.anyio
async def test_host_and_origin_are_checked_on_every_route(headers, status):
    options = {"hosts": ["prompts.example"], "origins": ["https://App.example/"]}
    app = create_app(Bridge(), admin_token=ADMIN, **options)

    async with in_memory(app, headers=headers | bearer(ADMIN)) as client:
        responses = [
            await client.post("/mcp", json=request("prompts/list")[0]),
            await client.post("/mcp/tools/get_all_prompts"),
            await client.get("/health"),
        ]

    assert [response.status_code for response in responses] == [status] * 3
    if headers.get("Origin") == "https://app.example":
        assert responses[0].headers["access-control-allow-origin"] == "https://app.example"


def in_memory(app, peer="127.0.0.1", **options):
    """A client that opens no socket, so that it can seem to come from anywhere."""
    transport = httpx2.ASGITransport(app, client=(peer, 1))
    return httpx2.AsyncClient(transport=transport, base_url="http://127.0.0.1", **options)


@pytest.mark.parametrize(
    ("options", "peer", "status"),
    [
        ({}, "127.0.0.1", 200),
        ({}, "::ffff:127.0.0.1", 200),
        ({}, "192.0.2.1", 401),
        ({"admin_token": ADMIN}, "192.0.2.1", 401),
        ({"hosts": ["prompts.example"]}, "127.0.0.1", 401),
        ({"anonymous": []}, "127.0.0.1", 401),
        ({"anonymous": ["*"]}, "192.0.2.1", 200),
    ],
)
@pytest.mark.anyio
async def test_by_default_only_local_callers_need_no_credential(options, peer, status):
    async with in_memory(create_app(Bridge(), **options), peer) as client:
        response = await client.post("/mcp", json=request("prompts/list")[0])

    assert response.status_code == status


@pytest.mark.anyio
async def test_on_another_address_any_host_will_do_and_every_caller_needs_a_token():
    with pytest.raises(ConfigError, match="needs credentials"):
        settings_for("192.0.2.1", {"anonymous": ["*"]})
    app = App(Bridge(), settings_for("192.0.2.1", {"admin_token": ADMIN}))

    async with in_memory(app, headers={"Host": "prompts.example"}) as client:
        body = request("prompts/list")[0]
        assert (await client.post("/mcp", json=body)).status_code == 401
        assert (await client.post("/mcp", json=body, headers=bearer(ADMIN))).status_code == 200


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize("path", ["/mcp", "/mcp/tools/add_prompts"])
def test_an_oversized_body_is_refused(path, era, chunked, locked):
    headers = bearer(ADMIN) | {"Content-Type": "application/json", "MCP-Protocol-Version": era}
    body = b" " * 2001

    response = http.post(
        locked.base + path, content=iter([body]) if chunked else body, headers=headers
    )

    assert response.status_code == 413


def test_nothing_of_a_callers_request_goes_upstream_but_the_arguments(serve):
    replay, seen = Replay(SUPPORT / "cases.json", 0, 0, None), []

    async def upstream(sent):
        seen.append(f"{sent.headers} {await sent.body()}")
        reply = replay.answer(await sent.json()) if sent.method == "POST" else None
        return JSONResponse(reply) if reply else Response(status_code=202)

    with running(Router([Route("/mcp", upstream, methods=["POST"])])) as server:
        bridge = Bridge({"url": server.url, "headers": bearer("token-of-the-gateway")})
        gateway = serve(bridge, callers={"reader": {"token": READER}}).using(READER)
        sent = {"name": "plain", "_meta": {"token": READER}}

        assert "result" in gateway.post("prompts/get", sent, {"Cookie": READER}).json()

    assert any("prompts/get" in each and "token-of-the-gateway" in each for each in seen)
    assert not any(READER in each for each in seen)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"admin_token": " "}, "admin_token: a token must be"),
        ({"callers": {"a": {"token": READER, "prompt": ["x"]}}}, "callers.a.prompt"),
        ({"callers": {"a": {"token": READER, "prompts": 5}}}, "callers.a.prompts"),
        ({"callers": {"a": {"token": READER, "prompts": None}}}, "callers.a.prompts"),
        ({"callers": {"a": {"token": READER, "prompts": ["x"], "admin": True}}}, "no patterns"),
        ({"callers": {"a": {"token": READER}}, "admin_token": READER}, "the same token"),
        ({"callers": {"a": READER}}, "callers.a"),
        ({"oauth": {"jwks_url": "https://id.example/keys", "issuer": "x"}}, "oauth.audience"),
        ({"oauth": {"jwks_url": "http://id.example", "issuer": "x", "audience": "x"}}, "https://"),
        ({"max_body_bytes": 0}, "max_body_bytes"),
    ],
)
def test_wrong_settings_are_refused_without_showing_a_token(options, words):
    with pytest.raises(ConfigError, match=words) as caught:
        create_app(Bridge(), **options)

    assert READER not in str(caught.value)


def test_one_pattern_needs_no_list(serve, tmp_path):
    bridge = Bridge(write_prompts(tmp_path / "prompts", ab="x", b="y"))
    gateway = serve(bridge, callers={"reader": {"token": READER, "prompts": "a*"}})

    assert gateway.using(READER).names() == ["ab"]


def test_a_prompt_that_includes_a_disabled_one_looks_absent(serve):
    bridge = Bridge()
    bridge.catalog.add([{"name": "hidden", "template": "x"}, {"name": "a", "include": "hidden"}])
    bridge.catalog.disable("hidden")
    gateway = serve(bridge)

    assert gateway.names() == []
    assert gateway.error("prompts/get", name="a")["message"] == "Unknown prompt: 'a'"
