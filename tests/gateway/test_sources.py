"""Names across several sources, outages, and telling clients of changes."""

import asyncio
import json
import socket
import sys

import pytest

from mcp_prompts_bridge import Bridge
from mcp_prompts_bridge.gateway import directory
from mcp_prompts_bridge.gateway.callers import Caller
from mcp_prompts_bridge.gateway.changes import Changes
from tests.gateway.harness import ADMIN, ERAS, write_prompts
from tests.support.servers import case, free_port, over_http, reference_server, script, wait_until

CHANGED = "notifications/prompts/list_changed"
CRASH = {"command": sys.executable, "args": ["-c", "raise SystemExit('cannot read /etc/vault')"]}


def test_the_store_is_neither_counted_nor_prefixed(serve, replay, tmp_path):
    upstream = replay([case("review", "theirs")]).entry
    files = write_prompts(tmp_path / "prompts", review="mine")
    one, several = (
        Bridge(servers={"team": upstream}),
        Bridge(servers={"team": upstream, "my": files}),
    )
    for bridge in (one, several):
        bridge.catalog.add({"name": "team_greet", "template": "stored"})

    for bridge, served in [
        (one, {"review": "theirs", "team_greet": "stored"}),
        (several, {"my_review": "mine", "team_greet": "stored", "team_review": "theirs"}),
    ]:
        gateway = serve(bridge)
        assert {name: gateway.text(name) for name in served} == served
        assert gateway.names() == list(served)
    assert gateway.error("prompts/get", name="review")["code"] == -32602


def test_a_collision_is_reported_and_serves_neither(serve, replay, caplog):
    short = replay([case("hub_pr", "of git"), case("hub_log", "log")])
    long = replay([case("pr", "of git_hub"), case("issue", "issue")])
    bridge = Bridge(servers={"git": short.entry, "git_hub": long.entry})
    gateway = serve(bridge, admin_token=ADMIN)

    message = gateway.error("prompts/get", name="git_hub_pr")["message"]

    assert "'hub_pr' of server 'git' and 'pr' of server 'git_hub'" in message
    assert [gateway.text(name) for name in gateway.names()] == ["issue", "log"]
    assert caplog.text.count(message) == 1
    assert gateway.using(ADMIN).health().json()["collisions"] == ["git_hub_pr"]
    bridge.catalog.disable("hub_pr", server="git")
    assert gateway.text("git_hub_pr") == "of git_hub"


def test_a_file_that_takes_a_stored_prompts_name_is_a_collision(serve, tmp_path):
    gateway = serve(bridge := Bridge(write_prompts(tmp_path / "prompts", other="x")))
    bridge.catalog.add({"name": "greet", "template": "stored"})

    write_prompts(tmp_path / "prompts", other="x", greet="written")

    wait_until(lambda: gateway.names() == ["other"])
    assert "collision" in gateway.error("prompts/get", name="greet")["message"]


def test_a_prompt_that_is_new_since_the_last_listing_is_found(serve, replay, tmp_path):
    upstream, store = replay([case("old", "x")]), tmp_path / "store.db"
    gateway = serve(Bridge(upstream.entry, store=store))
    assert gateway.names() == ["old"]

    upstream.serve([case("new", "served")])
    with Bridge(store=store) as other:
        other.catalog.add({"name": "added", "template": "stored"})

    assert (gateway.text("added"), gateway.text("new")) == ("stored", "served")


def test_completion_comes_from_the_upstream_and_sees_the_chosen_arguments(serve):
    ref, typed = {"type": "ref/prompt", "name": "completable-prompt"}, {"name": "name", "value": ""}
    context = {"arguments": {"department": "Sales"}}
    with reference_server("stdio") as entry:
        gateway = serve(bridge := Bridge(entry))

        result = gateway.result("completion/complete", ref=ref, argument=typed, context=context)

        direct = bridge.prompt(ref["name"], context["arguments"]).complete("name")
        assert result["completion"]["values"] == direct != []


def test_a_caller_hears_of_an_upstreams_question_or_refused_value_but_not_of_its_failure(serve):
    gateway = serve(Bridge(script("puppet_server.py")))

    def error(**reply):
        sent = json.dumps({"id": "ID", **reply})
        found = gateway.error("prompts/get", name="raw", arguments={"reply": sent})
        return found["code"], found["message"].removeprefix("Prompt 'raw': ")

    question = {"method": "elicitation/create", "params": {"message": "Which colour?"}}
    assert error(result={"resultType": "input_required", "inputRequests": {"a": question}}) == (
        -32603,
        "its server asks for input, which the gateway does not pass on.",
    )
    assert error(error={"code": -32602, "message": "Name a city."}) == (
        -32602,
        "it answered with error -32602: Name a city.",
    )
    assert error(error={"code": -32603, "message": "Cannot read /etc/vault."}) == (
        -32603,
        "the source failed. The gateway's log has the cause.",
    )


def test_dead_upstreams_take_nothing_else_down_and_stay_private(serve, replay, caplog):
    port = free_port()
    live = replay([case("review", "fine")]).entry
    bridge = Bridge(servers={"a": CRASH, "a_b": live, "web": f"http://127.0.0.1:{port}/mcp"})
    gateway = serve(bridge, admin_token=ADMIN).using(ADMIN)

    assert gateway.text("a_b_review") == "fine"
    assert gateway.names() == ["a_b_review"]
    assert [entry["name"] for entry in gateway.tool("get_all_prompts").json()] == ["a_b_review"]
    errors = [gateway.error("prompts/get", name=name) for name in ("a_x", "web_x")]
    listings = [gateway.tool("list_prompts_per_server", server_id=name) for name in ("a", "web")]
    health = gateway.health()

    assert [error["code"] for error in errors] == [-32603, -32603]
    assert [listing.status_code for listing in listings] == [503, 503]
    assert (health.status_code, health.json()["status"]) == (200, "degraded")
    assert health.json()["sources"] == {"a": "down", "a_b": "up", "web": "down", "store": "up"}
    for private in ("/etc/vault", str(port)):
        assert private not in f"{errors} {[r.text for r in (*listings, health)]}"
        assert private in caplog.text


def test_a_bridge_behind_the_gateway_takes_a_dead_upstream_for_an_outage(
    serve, replay, open_bridge
):
    live = replay([case("review", "fine")]).entry
    with over_http(live) as url:
        gateway = serve(Bridge(servers={"dead": CRASH, "live": live, "web": url}, timeout=1))
        client = open_bridge(f"{gateway.base}/mcp")
        assert client.get_prompt("web_review").origin == "live"

    names = ("web_review", "dead_review", "live_review")
    origins = [client.get_prompt(name, fallback="spare").origin for name in names]

    assert origins == ["fallback", "fallback", "live"]


@pytest.mark.parametrize(("pattern", "is_told"), [("my_*", False), ("web_a", True), ("w?b*", True)])
def test_a_listing_tells_only_of_outages_that_concern_the_caller(pattern, is_told, serve, tmp_path):
    servers = {"my": write_prompts(tmp_path / "p", a="x"), "web": f"http://127.0.0.1:{free_port()}"}

    listing = serve(Bridge(servers=servers), anonymous=[pattern]).result("prompts/list")

    assert ("mcp-prompts-bridge/unavailable" in listing.get("_meta", {})) == is_told


def test_an_outage_of_the_only_source_is_no_empty_listing_and_spares_the_store(serve, tmp_path):
    gateway = serve(Bridge(CRASH, store=tmp_path / "s.db"), admin_token=ADMIN).using(ADMIN)

    assert gateway.error("prompts/list")["code"] == -32603

    added = gateway.tool("add_prompts", prompt_config={"name": "greet", "template": "stored"})
    assert added.json() == ["greet"]
    assert gateway.names() == ["greet"]
    assert gateway.text("greet") == "stored"


def test_a_silent_upstream_is_not_waited_for(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(directory, "PATIENCE_SECONDS", 0.1)
    files = write_prompts(tmp_path / "prompts", review="x")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        entry = {"url": f"http://127.0.0.1:{silent.getsockname()[1]}/mcp", "timeout": 600}

        assert serve(Bridge(servers={"mute": entry, "my": files})).names() == ["my_review"]


def test_a_slow_start_of_the_only_source_is_waited_for(serve, replay, monkeypatch):
    monkeypatch.setattr(directory, "PATIENCE_SECONDS", 0.1)
    entry = replay([case("review", "x")]).entry
    slow = ["-c", 'sleep 1; exec "$@"', "sh", entry["command"], *entry["args"]]

    assert serve(Bridge({"command": "sh", "args": slow})).names() == ["review"]


@pytest.mark.parametrize("era", ERAS)
def test_listeners_hear_of_the_store_a_file_and_an_upstream(era, serve, replay, tmp_path):
    port, folder = free_port(), write_prompts(tmp_path / "prompts", a="x")
    bridge = Bridge(servers={"my": folder, "web": f"http://127.0.0.1:{port}/mcp"})
    gateway = serve(bridge).using(era=era)
    assert gateway.names() == ["my_a"]

    with gateway.listening() as heard:
        bridge.catalog.disable("a", server="my")
        assert next(heard) == CHANGED
        write_prompts(folder, a="x", b="y")
        assert next(heard) == CHANGED
        with over_http(replay([case("c", "z")]).entry, port):
            assert next(heard) == CHANGED
            assert gateway.names() == ["my_b", "web_c"]


@pytest.mark.anyio
async def test_a_listener_hears_only_of_what_it_may_see_and_the_last_one_ends_the_polling():
    with Bridge() as bridge:
        changes = Changes(served := directory.Directory(bridge))
        await served.index()
        before = asyncio.all_tasks()

        with (
            changes.listening(Caller("some", ("public_*",))) as some,
            changes.listening(Caller("all")) as everything,
        ):
            polls = asyncio.all_tasks() - before
            await bridge.catalog.aadd({"name": "secret", "template": "x"})
            await anext(aiter(everything))
            changes.close()
            assert [signal async for signal in some] == []

        await asyncio.wait(polls)
