"""`mcp-prompts lock`."""

import hashlib
import json
import time
from pathlib import Path

import pytest

from mcp_prompts_bridge import Bridge, PolicyError
from mcp_prompts_bridge.lock import check_lock, write_lock
from tests.guards.fakes import TOKEN
from tests.lock.prompts import OTHER, PNG, review
from tests.support.servers import CASES, case, python_of, reference_server


def test_the_file_is_readable_and_does_not_depend_on_the_servers_order(project, replay):
    server = replay([review(tags=["b", "a"]), *CASES])
    project.use(server.entry)
    entries, first = project.write(), project.lock.read_bytes()
    server.serve([*CASES[::-1], review(tags=["a", "b"], arguments=["tone?", "code"])])
    project.write()

    assert project.lock.read_bytes() == first
    assert list(entries) == sorted(entries)
    assert all(entry["samples"] for entry in entries.values())
    least, most = entries["review"]["samples"]
    assert least["arguments"] == {"code": "<code>"}
    assert most["arguments"] == {"code": "<code>", "tone": "<tone>"}
    assert [message["parts"] for message in most["messages"]] == [
        [{"text": ["Report bugs.\n", "Be brief."]}],
        [{"image": "image/png", "sha256": hashlib.sha256(PNG + b"1").hexdigest()}],
        [{"text": ["Review <code> in a <tone> tone."]}],
    ]
    assert project.run("check").exit_code == 0
    with project.bridge() as bridge:
        assert all(bridge.get_prompt(c["name"], c["call"]).messages for c in CASES)


def test_samples_come_from_the_config_and_can_be_turned_off(project, replay):
    server = replay([review(), OTHER])
    samples = {"review": [{"tone": 5}, {"code": "x"}], "other": False, "othr": {}}
    project.use(server.entry | {"samples": samples})

    said, entries = project.run("lock").stderr, project.write()

    chosen = [sample["arguments"] for sample in entries["review"]["samples"]]
    assert chosen == [{"code": "<code>", "tone": "5"}, {"code": "x"}]
    assert "team/other: locked by definition only" in said
    assert "team/othr: the config has samples for it" in said
    assert project.run("check").exit_code == 0
    assert {sent["name"] for sent in server.requests()} == {"review"}

    project.use(server.entry | {"samples": {"review": {"code": "new"}}})
    assert "the config has a sample that the lock lacks" in project.run("check").stdout


@pytest.mark.parametrize(
    ("sample", "reason"), [({"cod": "x"}, "Did you mean 'code'"), ("x", "must be a mapping")]
)
def test_a_wrong_sample_is_an_error(project, replay, sample, reason):
    project.use(replay([review()]).entry | {"samples": {"review": sample}})

    assert reason in project.run("lock").stderr
    assert not project.lock.exists()


def test_a_prompt_that_rejects_its_samples_is_locked_by_definition_only(project, replay):
    project.use(replay([case("odd", ("tool", "Hi")), OTHER]).entry)

    assert "team/odd: locked by definition only, because it rejects" in project.run("lock").stderr
    assert project.run("check").exit_code == 0


def test_todays_date_gets_a_warning(project, replay):
    project.use(replay([case("daily", time.strftime("Today is %Y-%m-%d."))]).entry)

    assert "holds today's date" in project.run("lock").stderr


def test_named_prompts_are_locked_and_the_other_entries_kept(project, replay):
    server = replay([review(), OTHER])
    project.use(server.entry)
    before = project.write("other")
    assert list(before) == ["other"]
    assert project.run("check").exit_code == 0

    server.serve([review(), case("other", "Changed")])
    assert project.write("review")["other"] == before["other"]
    assert project.run("check", "review").exit_code == 0
    assert project.run("check").exit_code == 1

    server.serve([review()])
    assert list(project.write("other")) == ["review"]
    assert "Did you mean 'review'" in project.run("lock", "reviw").stderr


def test_a_source_that_is_down_leaves_the_file_as_it_was(project, replay):
    project.use(replay([OTHER]).entry)
    project.write()
    before = project.lock.read_bytes()
    project.use({"command": "no-such-program"})

    assert (project.run("lock").exit_code, project.run("check").exit_code) == (1, 2)
    assert project.lock.read_bytes() == before


def test_no_secret_reaches_the_file_or_the_diff_and_changes_are_still_caught(project, replay):
    password, own = "correct horse battery", "plain-words-in-env"

    def prompts(verb):
        return [
            case("template", f"{verb} {TOKEN}", description=f"Needs {TOKEN}"),
            case("login", f"{verb} <<password>>", arguments=["password"]),
            case("echo", f"{verb} {own}"),
        ]

    server = replay(prompts("Use"))
    entry = server.entry | {"env": {"KEY": own}}
    project.use(entry | {"samples": {"login": {"password": password}}})
    project.write()
    assert project.run("check").exit_code == 0
    with project.bridge() as bridge:
        assert bridge.get_prompt("login", {"password": "x"}).text == "Use x"
        assert TOKEN in bridge.get_prompt("template").text
    without_samples = Bridge(servers={"team": entry}, lock=project.lock)
    with without_samples, pytest.raises(PolicyError, match="locked as a digest"):
        without_samples.get_prompt("login", {"password": "x"})

    server.serve(prompts("Post"))
    checked = project.run("check")

    assert "3 changes" in checked.stdout
    written = project.lock.read_text("utf-8") + checked.output
    assert not [s for s in (TOKEN, password, own, server.entry["command"]) if s in written]
    with project.bridge() as bridge, pytest.raises(PolicyError, match="differ"):
        bridge.get_prompt("login", {"password": "x"})


def test_the_reference_server_with_its_clock_locks_twice_alike_and_checks_clean(project):
    with reference_server("stdio") as entry:
        project.use(entry)
        said, first = project.run("lock").stderr, project.lock.read_bytes()
        entries = project.write()

        assert project.lock.read_bytes() == first
        assert project.run("check").exit_code == 0
    assert "resource-prompt: locked by definition only, because it answered differently" in said
    assert [name for name in entries if "samples" not in entries[name]] == ["resource-prompt"]


def test_typed_arguments_processes_that_differ_and_a_pinned_older_version(project):
    def publishing(*versions):
        program = Path(__file__).with_name("typed_server.py")
        env = {"FASTMCP_CHECK_FOR_UPDATES": "off"}
        return {"command": str(python_of("mcp2")), "args": [str(program), *versions], "env": env}

    project.use(publishing("1.0"))
    entries = project.write()
    assert entries["count"]["samples"][0]["arguments"] == {"number": "1", "topic": "1"}
    assert entries["per_process"]["definition_only"] == "it answered differently twice"

    project.use(publishing("1.0", "2.0"))
    (change,) = json.loads(project.run("check", "--json").stdout)["changes"]
    assert (change["name"], change["version"], change["breaking"]) == ("greet", "2.0", [])
    with project.bridge() as bridge:
        assert bridge.get_prompt("greet", {"who": "Ada"}, version="1.0").text.endswith("1.0.")
        with pytest.raises(PolicyError, match=r"version '2\.0' is not in the lockfile"):
            bridge.get_prompt("greet", {"who": "Ada"})


def test_files_and_the_store_are_locked_and_a_disabled_prompt_keeps_its_entry(
    tmp_path, open_bridge
):
    arguments = [{"name": "n", "type": "integer"}, {"name": "to", "enum": ["sv", "da"]}]
    definition = {"name": "top", "template": "Top {{ n }} in {{ to }}", "arguments": arguments}
    (tmp_path / "top.json").write_text(json.dumps(definition), "utf-8")
    bridge, path = open_bridge(tmp_path / "top.json"), tmp_path / "prompts.lock"
    bridge.catalog.add({"name": "greet", "template": "Hello {{ who }}"})

    assert write_lock(bridge, path).locked == 2
    before = path.read_bytes()
    assert b"Top 1 in sv" in before

    bridge.catalog.disable("top")
    assert write_lock(bridge, path).locked == 1
    assert path.read_bytes() == before
    assert check_lock(bridge, path).changes == []


def test_a_secret_default_is_in_neither_the_definition_nor_the_messages(tmp_path):
    bridge, lock = Bridge(), tmp_path / "prompts.lock"
    arguments = [{"name": "db_password", "default": "hunter2"}]
    bridge.catalog.add({"name": "p", "template": "Use {{ db_password }}", "arguments": arguments})

    write_lock(bridge, lock)

    assert "hunter2" not in lock.read_text()
    assert check_lock(bridge, lock).changes == []


def test_a_sample_keeps_its_spelling_and_a_path_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "p.md").write_text("Release {{ v }}")
    (config := tmp_path / "mcp.json").write_text(
        '{"s": {"path": "p.md", "samples": {"p": {"v": 1.10}}}}'
    )

    write_lock(Bridge.from_config(config), "~/prompts.lock")

    assert "Release 1.10" in (tmp_path / "prompts.lock").read_text()
    assert Bridge.from_config(config, lock="~/prompts.lock").get_prompt("p", {"v": "2"})
