"""Two gateways on one PostgreSQL database."""

import pytest

from tests.gateway.harness import ADMIN, MODERN, command, write_prompts
from tests.support.postgres import PASSWORD
from tests.support.servers import wait_until


@pytest.fixture
def replicas(postgres_url, tmp_path):
    files = write_prompts(tmp_path / "prompts", review="x")
    env = {"MCP_PROMPTS_ADMIN_TOKEN": ADMIN, "MCP_PROMPTS_STORE": postgres_url}
    with command("-s", files, env=env) as first, command("-s", files, env=env) as second:
        yield first.using(ADMIN), second.using(ADMIN, MODERN)


def test_replicas_share_changes_and_fail_closed_together(replicas, postgres_cluster):
    first, second = replicas
    assert first.names() == second.names() == ["review"]

    with second.listening() as heard:
        added = first.tool("add_prompts", prompt_config={"name": "greet", "template": "Hello"})
        wait_until(lambda: second.names() == ["greet", "review"], 2)
        assert second.text("greet") == "Hello"
        assert next(heard) == "notifications/prompts/list_changed"
    second.tool("disable_prompts", prompts=["review"], server_id="default")
    wait_until(lambda: "error" in first.post("prompts/get", {"name": "review"}).json(), 2)
    assert PASSWORD not in added.headers["mcp-prompts-store"]

    postgres_cluster.stop()
    try:
        wait_until(lambda: first.health().status_code == 503)
        errors = [first.error("prompts/list"), first.error("prompts/get", name="review")]
        refused = first.tool("enable_prompts", prompts=["review"], server_id="default")
    finally:
        postgres_cluster.start()

    assert [error["code"] for error in errors] == [-32603, -32603]
    assert refused.status_code == 503
    assert "127.0.0.1" not in f"{errors} {refused.text}"
    for replica in replicas:
        wait_until(lambda replica=replica: replica.health().status_code == 200)
        assert replica.names() == ["greet"]
