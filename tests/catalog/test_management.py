import getpass
import json
from datetime import UTC, datetime, timedelta

import pytest

from mcp_prompts_bridge import (
    ArgumentError,
    Bridge,
    ConfigError,
    LimitError,
    Limits,
    PolicyError,
    PromptNotFoundError,
    ServerUnavailableError,
)
from tests.catalog.checks import including, names, prompt
from tests.support.servers import case, free_port, over_http


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def bridge(request, open_bridge, files, tmp_path):
    store = None
    if request.param == "sqlite":
        store = tmp_path / "prompts.db"
    elif request.param == "postgres":
        store = request.getfixturevalue("postgres_url")
    servers = {"one": files("review", "shared"), "two": files("shared", "reviewer")}
    return open_bridge(servers=servers, store=store)


def test_an_added_prompt_lists_renders_and_completes(bridge):
    arguments = [{"name": "who", "enum": ["Ann", "Bo"]}]
    greet = prompt("greet", "Héllo \0 {{ who }} 🙂", arguments=arguments, tags=["social"])

    assert bridge.catalog.add(greet) == ["greet"]

    [listed] = bridge.list_prompts(server="store")
    assert (listed.server, listed.name, listed.tags) == ("store", "greet", ("social",))
    assert bridge.get_prompt("greet", {"who": "Bo"}).text == "Héllo \0 Bo 🙂"
    assert bridge.prompt("greet").complete("who", "A") == ["Ann"]
    with pytest.raises(ArgumentError):
        bridge.get_prompt("greet", {"who": "Cy"})


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"name": "empty"}, "template"),
        (prompt("review"), "'one'.*already has"),
        (prompt("taken"), "replace=True"),
        (prompt("good"), "good"),
        (including("outer", "absent"), "absent"),
        (including("loop", "loop"), "loop"),
        ("text", "mapping"),
    ],
)
def test_adding_is_all_or_nothing(bridge, bad, cause):
    bridge.catalog.add(prompt("taken"))

    with pytest.raises(ConfigError, match=cause):
        bridge.catalog.add([prompt("good"), bad])

    assert names(bridge, server="store") == ["taken"]
    assert len(bridge.catalog.history()) == 1


def test_a_replaced_text_can_be_had_back(bridge):
    bridge.catalog.add(prompt("greet", "first"))
    bridge.catalog.add(prompt("greet", "second"), replace=True)
    assert bridge.get_prompt("greet").text == "second"

    bridge.catalog.add(bridge.catalog.history("greet")[-1].definition, replace=True)

    assert bridge.get_prompt("greet").text == "first"


def test_removing_touches_only_the_store_and_is_all_or_nothing(bridge):
    bridge.catalog.add([prompt("greet"), prompt("part")])

    for unknown in ("review", "gret"):
        with pytest.raises(PromptNotFoundError, match=unknown):
            bridge.catalog.remove(["part", unknown])

    assert bridge.catalog.remove(["greet", "greet"]) == ["greet"]
    assert names(bridge, server="store") == ["part"]
    with pytest.raises(PromptNotFoundError):
        bridge.get_prompt("greet")


def test_an_include_follows_its_prompt_which_cannot_be_removed_alone(bridge):
    bridge.catalog.add(prompt("inner", "old"))
    bridge.catalog.add(including("outer", "inner"))
    assert bridge.get_prompt("outer").text == "old"
    bridge.catalog.add(prompt("inner", "new"), replace=True)
    assert bridge.get_prompt("outer").text == "new"

    with pytest.raises(ConfigError, match="outer"):
        bridge.catalog.remove("inner")

    assert bridge.catalog.remove(["inner", "outer"]) == ["inner", "outer"]


def test_disabling_is_exact_per_server_and_name(bridge):
    handle = bridge.prompt("review")
    handle.render()

    assert bridge.catalog.disable(["review", "shared"], server="one") == ["review", "shared"]

    assert names(bridge) == ["shared", "reviewer"]
    assert [p.enabled for p in bridge.list_prompts(include_disabled=True)] == [0, 0, 1, 1]
    assert bridge.get_prompt("shared").server == "two"
    with pytest.raises(PolicyError, match="disabled"):
        handle.render()

    assert bridge.catalog.enable(["review", "shared"]) == ["review", "shared"]
    assert handle.render().text == "file review"


@pytest.mark.parametrize("change", ["enable", "disable"])
def test_an_unknown_or_ambiguous_name_is_an_error(bridge, change):
    change = getattr(bridge.catalog, change)

    with pytest.raises(PromptNotFoundError, match="Did you mean 'review'"):
        change(["reviewer", "Review"])
    with pytest.raises(PromptNotFoundError):
        change("review", server="two")
    with pytest.raises(PromptNotFoundError, match="'one' and 'two'"):
        change("shared")
    with pytest.raises(ConfigError, match="no server 'three'"):
        change("review", server="three")
    with pytest.raises(ConfigError, match="one or more"):
        change([])

    assert bridge.catalog.history() == []


def test_a_name_that_was_disabled_and_removed_starts_afresh(bridge):
    bridge.catalog.add(prompt("greet"))
    bridge.catalog.disable("greet")
    bridge.catalog.add(prompt("greet", "edited"), replace=True)
    assert names(bridge, server="store") == []

    bridge.catalog.remove("greet")
    bridge.catalog.add(prompt("greet"))

    assert names(bridge, server="store") == ["greet"]


def test_the_history_says_who_changed_what_and_when(bridge):
    catalog = bridge.catalog
    catalog.add(prompt("greet", version="1.0"), actor="ci")
    catalog.add(prompt("greet", "edited", version="1.0"), replace=True)
    catalog.disable("review", actor="ops")
    catalog.disable("review", actor="changes nothing")
    catalog.enable("review", actor="ops")
    catalog.remove("greet", actor="ci")

    history = catalog.history()

    assert [(c.number, c.actor, c.action, c.server, c.name, c.version) for c in history] == [
        (5, "ci", "remove", "store", "greet", "1.0"),
        (4, "ops", "enable", "one", "review", None),
        (3, "ops", "disable", "one", "review", None),
        (2, getpass.getuser(), "replace", "store", "greet", "1.0"),
        (1, "ci", "add", "store", "greet", "1.0"),
    ]
    assert abs(datetime.now(UTC) - history[0].at) < timedelta(minutes=5)
    assert "edited" not in repr(history)
    assert catalog.history("greet", limit=2) == [history[0], history[3]]
    assert catalog.history(server="one") == history[1:3]
    assert catalog.history("reviewer") == []
    with pytest.raises(PromptNotFoundError):
        catalog.history("revew")
    with pytest.raises(ConfigError):
        catalog.history(server="three")


@pytest.mark.anyio
async def test_the_async_twins(bridge):
    catalog = bridge.catalog

    assert await catalog.aadd(prompt("greet")) == ["greet"]
    assert await catalog.adisable("greet") == ["greet"]
    assert await bridge.alist_prompts(server="store") == []
    assert await catalog.aenable("greet") == ["greet"]
    assert (await bridge.aget_prompt("greet")).text == "stored greet"
    assert await catalog.aremove("greet") == ["greet"]
    assert [c.action for c in await catalog.ahistory()] == ["remove", "enable", "disable", "add"]


def test_filters_span_files_and_the_store(files):
    bridge = Bridge(files("code_review"))
    bridge.catalog.add(
        [
            prompt("Review_PR", description="Finds BUGS", tags=["code", "git"]),
            prompt("poem", description="No bugs here", tags=["fun"]),
        ]
    )

    assert names(bridge, name="REVIEW") == ["code_review", "Review_PR"]
    assert names(bridge, description="bugs") == ["Review_PR", "poem"]
    assert names(bridge, description="bugs", tags=["git", "code"]) == ["Review_PR"]


def test_a_later_edit_of_what_was_added_changes_nothing():
    bridge, greet = Bridge(), prompt("greet", tags=["a"])
    bridge.catalog.add(greet)

    greet["tags"].append("b")
    bridge.catalog.history()[0].definition["name"] = "other"

    assert bridge.prompt("greet").info().tags == ("a",)
    assert bridge.catalog.history()[0].definition["name"] == "greet"


def test_an_added_prompt_cannot_read_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("private")
    leak = {"name": "leak", "messages": [{"role": "user", "content": {"file": "notes.txt"}}]}

    with pytest.raises(ConfigError):
        Bridge().catalog.add(leak)


def test_the_limits_hold():
    catalog = Bridge(limits=Limits(prompts=2, file_bytes=1000)).catalog
    catalog.add([prompt("a"), prompt("b")])

    with pytest.raises(LimitError, match=r"Limits\.prompts"):
        catalog.add(prompt("c"))
    with pytest.raises(LimitError, match=r"Limits\.file_bytes"):
        catalog.add(prompt("a", "x" * 1001), replace=True)
    assert catalog.add(prompt("a", "short"), replace=True) == ["a"]


def test_in_an_outage_disabling_beats_the_cache_and_a_fallback(open_bridge, replay):
    port = free_port()
    bridge = open_bridge(f"http://127.0.0.1:{port}/mcp", ttl=600, timeout=1)
    handle = bridge.prompt("review", fallback="plan B")
    with over_http(replay([case("review", "live")]).entry, port):
        handle.render()
        bridge.catalog.add(prompt("greet"))
    assert handle.render().origin == "cache"

    bridge.catalog.disable("review")

    with pytest.raises(PolicyError):
        handle.render()
    bridge.catalog.enable("review")
    assert handle.render().text == "live"


def test_a_server_that_was_never_listed_holds_up_only_what_depends_on_it(tmp_path, files):
    store = tmp_path / "prompts.db"
    earlier = Bridge(servers={"team": files("review")}, store=store)
    earlier.catalog.add(prompt("greet"))
    earlier.catalog.disable("review")
    bridge = Bridge(servers={"team": f"http://127.0.0.1:{free_port()}"}, store=store, timeout=0.1)

    with pytest.raises(PolicyError):
        bridge.get_prompt("review", fallback="plan B")
    with pytest.raises(ServerUnavailableError, match=r"(?s)team.*pass skip_unavailable=True"):
        bridge.catalog.add(prompt("new"))
    with pytest.raises(ServerUnavailableError, match="pass server="):
        bridge.catalog.disable("greet")

    assert bridge.catalog.add(prompt("new"), skip_unavailable=True) == ["new"]
    assert bridge.catalog.add(prompt("greet", version="2")) == ["greet"]
    assert bridge.catalog.disable("greet", server="store") == ["greet"]
    assert bridge.catalog.enable("review") == ["review"]


@pytest.mark.parametrize("server", ["default", "store"])
def test_a_disabled_prompt_does_not_get_out_through_an_include(server, tmp_path):
    prompts = [
        {"name": "inner", "template": "Be kind."},
        {"name": "middle", "include": "inner"},
        {"name": "outer", "include": "middle"},
    ]
    (path := tmp_path / "prompts.json").write_text(json.dumps(prompts))
    bridge = Bridge(path if server == "default" else None)
    if server == "store":
        bridge.catalog.add(prompts)
    outer = bridge.prompt("outer", fallback="no")
    assert outer.render().text == "Be kind."

    bridge.catalog.disable("inner")
    with pytest.raises(PolicyError, match="includes 'inner', which is disabled"):
        outer.render()
    assert bridge.list_prompts() == []
    assert [prompt.enabled for prompt in bridge.list_prompts(include_disabled=True)] == [False] * 3

    bridge.catalog.enable("inner")
    assert len(bridge.list_prompts()) == 3
    assert outer.render().text == "Be kind."
