import json
from pathlib import Path

import pytest

from mcp_prompts_bridge import Bridge, ConfigError, PromptNotFoundError
from tests.catalog.checks import prompt
from tests.support.servers import case, python_of

VERSIONS = [prompt("greet", f"text {v}", version=v) for v in ("1.9", "1.10", "1.2.0")]


@pytest.fixture(params=["file", "store"])
def local(request, tmp_path):
    """Makes a bridge that has these prompts, in a file or in the store."""

    def make(prompts):
        if request.param == "file":
            (tmp_path / "prompts.json").write_text(json.dumps(prompts))
            return Bridge(tmp_path / "prompts.json")
        bridge = Bridge()
        for each in prompts:
            bridge.catalog.add(each)
        return bridge

    return make


def test_the_default_is_the_highest_and_a_pin_is_exact(local):
    bridge = local(VERSIONS)

    assert bridge.get_prompt("greet").text == "text 1.10"
    pinned = bridge.get_prompt("greet", version="1.2.0")
    assert (pinned.text, pinned.version) == ("text 1.2.0", "1.2.0")
    assert [p.version for p in bridge.list_prompts()] == ["1.10"]
    assert [p.version for p in bridge.list_prompts(all_versions=True)] == ["1.10", "1.9", "1.2.0"]
    with pytest.raises(PromptNotFoundError, match=r"no version '1\.1'"):
        bridge.get_prompt("greet", version="1.1", fallback="no")


def test_a_deprecated_prompt_warns_once(local, caplog):
    bridge = local([prompt("old", deprecated=True)])

    bridge.get_prompt("old")
    bridge.get_prompt("old")

    assert caplog.text.count("is deprecated") == 1


def test_a_rollback_is_one_call(location, open_bridge):
    bridge = open_bridge(store=location)
    assert bridge.catalog.add([prompt("greet", "unversioned"), *VERSIONS]) == ["greet"]

    bridge.catalog.remove("greet", version="1.10")

    for seen in (bridge, open_bridge(store=location)):
        assert seen.get_prompt("greet").text == "text 1.9"
    with pytest.raises(PromptNotFoundError, match=r"no version '1\.10'.*'1\.9'"):
        bridge.catalog.remove("greet", version="1.10")
    bridge.catalog.remove("greet")
    assert open_bridge(store=location).list_prompts(all_versions=True) == []


@pytest.mark.parametrize("replace", [False, True])
def test_a_prompt_that_its_own_versions_would_hide_is_refused(replace):
    catalog = Bridge().catalog
    catalog.add(VERSIONS)

    with pytest.raises(ConfigError, match=r"version.*'1\.10'"):
        catalog.add(prompt("greet"), replace=replace)


def test_disabling_covers_every_version():
    bridge = Bridge()
    bridge.catalog.add(VERSIONS)

    bridge.catalog.disable("greet")
    bridge.catalog.remove("greet", version="1.10")

    assert bridge.list_prompts(all_versions=True) == []


@pytest.mark.sdk
def test_a_fastmcp_server_gives_each_version(open_bridge):
    script = Path(__file__).with_name("versioned_server.py")
    bridge = open_bridge({"command": str(python_of("mcp2")), "args": [str(script)]}, ttl=60)

    newest = bridge.get_prompt("greet", {"person": "Ann"})
    pinned = bridge.get_prompt("greet", {"who": "Ann"}, version="1.9")

    assert (newest.version, newest.text) == ("1.10", "1.10 greets Ann")
    assert (pinned.version, pinned.text) == ("1.9", "1.9 greets Ann")
    listed = bridge.list_prompts(tags=["social"], all_versions=True)
    assert [p.version for p in listed] == ["1.10", "1.9"]
    for name in ("greet", "plain"):
        with pytest.raises(PromptNotFoundError):
            bridge.get_prompt(name, version="1.0")


@pytest.mark.sdk
def test_a_server_that_only_lists_a_version_never_gives_another(open_bridge, replay, caplog):
    server = replay([case("greet", "one", metadata={"version": "1.0", "deprecated": True})])
    bridge = open_bridge(server.entry)
    pinned = bridge.prompt("greet", version="1.0")

    assert (pinned.info().version, pinned.info().deprecated) == ("1.0", True)
    assert [pinned.render().text, pinned.render().text] == ["one", "one"]
    assert caplog.text.count("is deprecated") == 1

    server.serve([case("greet", "two", metadata={"version": "2.0"})])

    with pytest.raises(PromptNotFoundError, match=r"'2\.0'"):
        pinned.render()
    assert bridge.get_prompt("greet").version == "2.0"
