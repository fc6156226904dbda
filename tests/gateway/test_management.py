"""The management tools."""

import json

import pytest

from mcp_prompts_bridge import Bridge
from tests.gateway.harness import ADMIN, ERAS, bearer, http, write_prompts
from tests.support.servers import case

GREET = {
    "name": "greet",
    "description": "Say Hello",
    "template": "Hello {{ who }}",
    "arguments": [{"name": "who", "type": "string", "required": "true"}],
    "tags": ["social"],
}


@pytest.fixture
def admin(serve, replay, tmp_path):
    """An admin's view of an upstream, a folder and a store."""
    upstream = replay([case("review", "<<code>>", arguments=["code"])])
    files = write_prompts(tmp_path / "prompts", review="Mine", my_own="Own", own="Other")
    bridge = Bridge(servers={"team": upstream.entry, "my": files}, store=tmp_path / "store.db")
    gateway = serve(bridge, callers={"ops": {"token": ADMIN, "admin": True}}).using(ADMIN)
    gateway.catalog = bridge.catalog
    return gateway


def names(response):
    return [entry["name"] for entry in response.json()]


def test_changes_are_served_and_enter_the_history_under_the_callers_name(admin):
    added = admin.tool("add_prompts", prompt_config=[GREET])
    assert added.json() == ["greet"]
    assert added.headers["mcp-prompts-store"].endswith("store.db")
    assert admin.text("greet", who="you") == "Hello you"

    assert admin.tool("disable_prompts", prompts=["review"], server_id="team").json() == ["review"]
    assert admin.names() == ["greet", "my_my_own", "my_own", "my_review"]
    assert admin.error("prompts/get", name="team_review")["code"] == -32602
    enabled = admin.tool("enable_prompts", prompts=["team_review"], server_id="team")
    assert enabled.json() == ["team_review"]
    assert admin.text("team_review", code="x") == "x"

    assert admin.tool("remove_prompts", prompts=["greet"]).json() == ["greet"]
    assert "greet" not in admin.names()
    assert [(change.actor, change.action, change.name) for change in admin.catalog.history()] == [
        ("ops", "remove", "greet"),
        ("ops", "enable", "review"),
        ("ops", "disable", "review"),
        ("ops", "add", "greet"),
    ]


def test_a_name_that_could_mean_two_prompts_changes_neither(admin):
    refused = admin.tool("disable_prompts", prompts=["my_own"], server_id="my")

    assert refused.status_code == 409
    assert "'my_my_own'" in refused.json()["error"]
    admin.tool("disable_prompts", prompts=["my_my_own"], server_id="my")
    assert admin.names() == ["my_own", "my_review", "team_review"]


def test_listings(admin):
    admin.tool("add_prompts", prompt_config=GREET)
    admin.tool("disable_prompts", prompts=["own", "my_my_own"], server_id="my")

    stored, written, upstream = admin.tool("get_all_prompts").json()

    assert stored == GREET | {
        "server_id": "store",
        "arguments": [{"name": "who", "type": "string", "required": True}],
        "tags": ["social"],
        "enabled": True,
    }
    assert (written["name"], written["server_id"], written["template"]) == (
        "my_review",
        "my",
        "Mine",
    )
    assert upstream == {
        "name": "team_review",
        "description": "The review prompt",
        "server_id": "team",
        "arguments": [{"name": "code", "required": True}],
        "tags": [],
        "enabled": True,
    }
    assert admin.tool("list_prompts_per_server", server_id="team").json() == [upstream]
    for criteria, wanted in [
        ({}, ["greet", "my_review", "team_review"]),
        ({"name": "REVIEW"}, ["my_review", "team_review"]),
        ({"name": "team_"}, ["team_review"]),
        ({"description": "hello"}, ["greet"]),
        ({"tags": ["social"]}, ["greet"]),
        ({"tags": "social", "name": "review"}, []),
        ({"server_id": "my", "name": "own", "include_disabled": True}, ["my_my_own", "my_own"]),
    ]:
        assert names(admin.tool("filter_prompts", filter_criteria=criteria)) == wanted


def test_failures_are_errors_and_change_nothing(admin):
    for tool, arguments, status, words in [
        ("add_prompts", {}, 400, "prompt_config: Field required"),
        ("add_prompts", {"prompt_config": [GREET, {"name": "empty"}]}, 400, "template"),
        ("add_prompts", {"prompt_config": GREET | {"name": "team_review"}}, 409, "'team'"),
        ("remove_prompts", {"prompts": ["absent"]}, 404, "absent"),
        ("remove_prompts", {"prompts": ["review"], "server_id": "my"}, 400, "disable_prompts"),
        ("disable_prompts", {"prompts": ["review", "absent"], "server_id": "team"}, 404, "absent"),
        ("disable_prompts", {"prompts": [], "server_id": "team"}, 400, "prompts"),
        ("enable_prompts", {"prompts": ["review"], "server_id": "teem"}, 400, "'team'"),
        ("list_prompts_per_server", {"server_id": "teem"}, 400, "'team'"),
        ("filter_prompts", {"filter_criteria": {"nmae": "x"}}, 400, "filter_criteria.nmae"),
    ]:
        response = admin.tool(tool, **arguments)
        result = admin.result("tools/call", name=tool, arguments=arguments)

        assert response.status_code == status, response.text
        assert words in response.json()["error"]
        assert result["isError"]
        assert result["content"][0]["text"] == response.json()["error"]
    for body in ("{", "[]", '{"prompt_config": []}', '{"arguments": 1}'):
        response = http.post(f"{admin.url}/tools/add_prompts", content=body, headers=bearer(ADMIN))
        assert response.status_code == 400
    assert admin.catalog.history() == []


@pytest.mark.parametrize("era", ERAS)
def test_a_tool_gives_its_array_as_text_and_as_structured_content(era, admin):
    call = {"name": "add_prompts", "arguments": {"prompt_config": [GREET]}}

    result = admin.using(ADMIN, era).result("tools/call", **call)

    assert json.loads(result["content"][0]["text"]) == ["greet"]
    assert result["structuredContent"] == {"result": ["greet"], "store": admin.catalog.location}


def test_a_change_that_would_not_last_is_refused(serve):
    admin = serve(Bridge(), admin_token=ADMIN).using(ADMIN)

    response = admin.tool("add_prompts", prompt_config=GREET)

    assert response.status_code == 400
    assert "--store" in response.json()["error"]
    assert admin.names() == []


def test_an_added_prompt_reads_neither_files_nor_the_environment(admin, tmp_path, monkeypatch):
    monkeypatch.setenv("PRIVATE", "of the gateway")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.txt").write_text("of the gateway")
    text = "${PRIVATE} $PRIVATE ${env:PRIVATE} @private.txt"

    admin.tool("add_prompts", prompt_config={"name": "env", "template": text})

    assert admin.text("env") == text
    for path in ("private.txt", str(tmp_path / "private.txt")):
        for kind in ("file", "image"):
            prompt = {"name": "read", "messages": [{"role": "user", "content": [{kind: path}]}]}
            response = admin.tool("add_prompts", prompt_config=prompt)
            assert response.status_code == 400
            assert "file" in response.json()["error"]


def test_usage_counts_real_prompts_under_their_served_names(admin):
    admin.names()
    admin.text("my_review")
    admin.text("my_review")
    admin.error("prompts/get", name="team_review")
    admin.error("prompts/get", name="team_absent")

    usage = admin.tool("get_prompt_usage").json()

    figures = [(each["name"], each["calls"], each["errors"]) for each in usage]
    assert figures == [("my_review", 2, 0), ("team_review", 1, 1)]


def test_includes_are_listed_and_a_served_name_is_kept_in_any_spelling(serve, tmp_path):
    servers = {name: write_prompts(tmp_path / name, p="x") for name in "ab"}
    admin = serve(Bridge(servers=servers, store=tmp_path / "db"), admin_token=ADMIN).using(ADMIN)
    prompts = [{"name": "inner", "template": "x"}, {"name": "outer", "include": "inner"}]
    assert admin.tool("add_prompts", prompt_config=prompts).status_code == 200

    outer = admin.tool("list_prompts_per_server", server_id="store").json()[1]
    assert (outer["template"], outer["include"]) == (None, [{"include": "inner"}])
    taken = admin.tool("add_prompts", prompt_config={"Name": "a_p", "template": "y"})
    assert taken.status_code == 409
