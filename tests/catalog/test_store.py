import json
import multiprocessing
import pickle
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from threading import Event

import anyio
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mcp_prompts_bridge import Bridge, BridgeError, ConfigError, PolicyError, StoreError
from mcp_prompts_bridge.sources.store import database, forks, source
from tests.catalog.checks import names, prompt
from tests.support.postgres import PASSWORD
from tests.support.servers import wait_until

HERE = Path(__file__).parent


@pytest.fixture
def eager(monkeypatch):
    """Every read polls."""
    monkeypatch.setattr(source, "POLL_SECONDS", 0)


def writer(location, prefix, count):
    command = [sys.executable, HERE / "writer.py", location, prefix, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def test_anothers_changes_show_without_being_asked_for(location, open_bridge, files):
    reader, other = (open_bridge(files("review"), store=location) for _ in range(2))
    assert names(reader) == ["review"]

    other.catalog.add(prompt("greet"))
    other.catalog.disable("review")

    wait_until(lambda: names(reader) == ["greet"])
    assert source.POLL_SECONDS < 2


def test_an_unknown_name_is_looked_up_at_once(location, open_bridge, monkeypatch):
    monkeypatch.setattr(source, "POLL_SECONDS", 600)
    reader = open_bridge(store=location)
    assert names(reader) == []

    open_bridge(store=location).catalog.add(prompt("greet"))

    assert reader.get_prompt("greet").text == "stored greet"


def test_a_change_leaves_the_other_prompts_parsed(tmp_path, eager):
    reader, other = (Bridge(store=tmp_path / "prompts.db") for _ in range(2))
    other.catalog.add(prompt("first"))
    before = reader._store.definition(reader.prompt("first").info())

    other.catalog.add(prompt("second"))

    assert names(reader) == ["first", "second"]
    assert reader._store.definition(reader.prompt("first").info()) is before


def test_four_processes_that_make_and_write_one_store_lose_nothing(location, open_bridge):
    writers = [writer(location, prefix, 15) for prefix in "pqrs"]

    acknowledged = [name for process in writers for name in process.communicate()[0].split()]

    assert [process.returncode for process in writers] == [0] * 4
    bridge = open_bridge(store=location)
    assert sorted(names(bridge)) == sorted(name + half for name in acknowledged for half in "ab")
    assert [change.number for change in bridge.catalog.history()] == list(range(120, 0, -1))


def test_a_killed_writer_leaves_every_acknowledged_change_and_no_half(location, open_bridge):
    # Of two writers that never pause, one is nearly always inside a transaction.
    writers = [writer(location, prefix, 10**6) for prefix in "pq"]
    acknowledged = [process.stdout.readline().strip() for process in writers for _ in range(3)]

    for process in writers:
        process.kill()
    for process in writers:
        with process:
            acknowledged += process.stdout.read().split()

    bridge = open_bridge(store=location)
    stored = names(bridge)
    pairs = {name[:-1] for name in stored}
    assert pairs >= set(acknowledged)
    assert len(stored) == 2 * len(pairs)
    assert bridge.catalog.add(prompt("after")) == ["after"]


def test_of_many_who_add_one_name_exactly_one_succeeds(location, open_bridge):
    bridges = [open_bridge(store=location) for _ in range(6)]

    def add(bridge):
        with suppress(ConfigError):
            return bridge.catalog.add(prompt("greet", str(id(bridge))))

    with ThreadPoolExecutor(6) as pool:
        outcomes = list(pool.map(add, bridges))

    assert outcomes.count(None) == 5
    winner = bridges[outcomes.index(["greet"])]
    assert {bridge.get_prompt("greet").text for bridge in bridges} == {str(id(winner))}


@pytest.mark.anyio
async def test_a_write_that_waits_holds_up_neither_the_loop_nor_reads(tmp_path, eager):
    bridge = Bridge(store=tmp_path / "prompts.db")
    bridge.catalog.add(prompt("first"))

    with closing(sqlite3.connect(tmp_path / "prompts.db")) as rival:
        rival.execute("BEGIN IMMEDIATE")
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(bridge.catalog.aadd, prompt("second"))
            for _ in range(20):
                assert len(await bridge.alist_prompts()) == 1
            rival.rollback()

    assert names(bridge) == ["first", "second"]


STEP = st.tuples(
    st.integers(0, 1),
    st.sampled_from(["add", "add", "remove", "enable", "disable"]),
    st.sampled_from("ab"),
    st.sampled_from([None, "1", "2"]),
)


@settings(max_examples=20)
@example(
    steps=[(0, "add", *p) for p in ("a1", "b1", "a2")]
    + [(0, "remove", *"a2"), (1, "disable", *"b1")]
)
@given(steps=st.lists(STEP, min_size=5, max_size=15))
def test_memory_two_writers_and_a_newcomer_agree(tmp_path_factory, eager, steps):
    path = tmp_path_factory.mktemp("store") / "prompts.db"
    memory, writers = Bridge(), [Bridge(store=path), Bridge(store=path)]

    for number, (who, action, name, version) in enumerate(steps):
        added = prompt(name, description=str(number), version=version)
        for catalog in (memory.catalog, writers[who].catalog):
            with suppress(BridgeError):
                if action == "add":
                    catalog.add(added, replace=True)
                elif action == "remove":
                    catalog.remove(name, version=version)
                else:
                    getattr(catalog, action)(name)

    everything = {"all_versions": True, "include_disabled": True}
    for bridge in (*writers, Bridge(store=path)):
        assert bridge.list_prompts(**everything) == memory.list_prompts(**everything)


def test_reads_neither_make_a_file_nor_import_a_database_library(tmp_path, files):
    program = f"""
import sys
from mcp_prompts_bridge import Bridge
lasting = Bridge({str(files("review"))!r}, store="sqlite:///new.db")
lasting.get_prompt("review"), lasting.catalog.history(), lasting.close()
passing = Bridge()
passing.catalog.add({prompt("greet")}), passing.get_prompt("greet")
assert not {{"sqlalchemy", "sqlite3", "mcp", "asyncio"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)

    assert not (tmp_path / "new.db").exists()


def test_a_refused_change_makes_no_file(tmp_path):
    with pytest.raises(BridgeError):
        Bridge(store=tmp_path / "new.db").catalog.remove("absent")

    assert list(tmp_path.iterdir()) == []


def test_changes_in_memory_outlast_close_and_travel_in_a_pickle(files):
    bridge = Bridge(files("review"))
    bridge.catalog.add(prompt("greet"))
    bridge.catalog.disable("review")
    bridge.close()

    copy = pickle.loads(pickle.dumps(bridge))
    copy.catalog.add(prompt("own"))

    assert (names(bridge), names(copy)) == (["greet"], ["greet", "own"])
    assert len(copy.catalog.history()) == 3
    assert bridge.catalog.location is None


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_store_works_after_close_pickle_and_fork(location, open_bridge, eager):
    bridge = open_bridge(store=location)
    bridge.catalog.add(prompt("a"))
    bridge.close()
    bridge.catalog.add(prompt("b"))
    with pickle.loads(pickle.dumps(bridge)) as copy:
        copy.catalog.add(prompt("c"))

    def in_child():
        bridge.catalog.add(prompt("d"))
        bridge.close()

    child = multiprocessing.get_context("fork").Process(target=in_child)
    with bridge._store._polling:  # As if another thread were polling just then.
        child.start()
    child.join()

    assert names(bridge) == ["a", "b", "c", "d"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_waits_for_a_write_in_another_thread(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 1)
    bridge, writing, write = Bridge(store=tmp_path / "prompts.db"), Event(), database._write

    def slowly(*args):
        if not writing.is_set():
            writing.set()
            wait_until(forks._forking.locked)
        write(*args)

    monkeypatch.setattr(database, "_write", slowly)
    child = multiprocessing.get_context("fork").Process(
        target=bridge.catalog.add, args=[prompt("b")]
    )
    with ThreadPoolExecutor() as threads:
        threads.submit(bridge.catalog.add, prompt("a"))
        assert writing.wait(30)
        child.start()
    child.join()

    assert [change.name for change in bridge.catalog.history()] == ["b", "a"]


DAMAGE = {
    "not a database": lambda path: path.write_text("not a database, " * 100),
    "Upgrade": lambda path: execute(path, "UPDATE mcp_prompts_store SET format = 2"),
    "cannot be read": lambda path: path.write_bytes(b""),
    "has gone": Path.unlink,
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_store_that_cannot_be_read_fails_closed_until_it_can(tmp_path, files, eager, cause):
    path = tmp_path / "prompts.db"
    bridge = Bridge(files("review", "other"), store=path)
    bridge.catalog.disable("review")
    sound = path.read_bytes()

    DAMAGE[cause](path)

    for use in (
        lambda: bridge.get_prompt("other", server="default", fallback="plan B"),
        lambda: bridge.list_prompts(skip_unavailable=True),
        lambda: bridge.catalog.add(prompt("greet")),
        bridge.catalog.history,
    ):
        with pytest.raises(StoreError, match=cause):
            use()
    path.write_bytes(sound)
    assert names(bridge) == ["other"]


def test_a_missing_folder_is_not_an_empty_store(tmp_path):
    with pytest.raises(StoreError, match="folder"):
        Bridge(store=tmp_path / "unmounted" / "prompts.db").list_prompts()


def test_a_restored_backup_is_followed(tmp_path, eager):
    path, backup = tmp_path / "prompts.db", tmp_path / "backup.db"
    bridge = Bridge(store=path)
    bridge.catalog.add(prompt("kept"))
    shutil.copy(path, backup)
    bridge.catalog.add(prompt("greet", "undone"))
    assert bridge.get_prompt("greet").text == "undone"
    Bridge(store=backup).catalog.add(prompt("greet", "same number, other text"))

    backup.replace(path)

    assert bridge.get_prompt("greet").text == "same number, other text"


def test_a_postgres_outage_fails_closed_and_passes(
    postgres_cluster, postgres_url, open_bridge, files, eager
):
    bridge = open_bridge(files("review"), store=postgres_url.replace("postgresql:", "postgres:"))
    bridge.catalog.add(prompt("greet"))

    postgres_cluster.stop()
    try:
        with pytest.raises(StoreError, match=r"test\d+@127\.0\.0\.1") as caught:
            bridge.get_prompt("review", fallback="plan B")
    finally:
        postgres_cluster.start()

    assert PASSWORD not in str(caught.value)
    assert names(bridge) == ["review", "greet"]


def test_a_postgres_that_does_not_answer_is_given_up_on(
    postgres_url, open_bridge, eager, monkeypatch
):
    import psycopg

    open_bridge(store=postgres_url).catalog.add(prompt("greet"))
    monkeypatch.setattr("mcp_prompts_bridge.sources.store.database.PATIENCE_SECONDS", 1)
    bridge = open_bridge(store=postgres_url)

    with psycopg.connect(postgres_url) as rival:
        rival.execute("LOCK TABLE mcp_prompts_store")
        with pytest.raises(StoreError, match="no answer"):
            bridge.get_prompt("greet")

    assert names(bridge) == ["greet"]


def test_a_store_of_format_1_opens(tmp_path, files):
    execute(tmp_path / "old.db", (HERE / "format1.sql").read_text())
    bridge = Bridge(files("review"), store=tmp_path / "old.db")

    assert bridge.get_prompt("greet", {"who": "Ann"}).text == "Hi Ann"
    assert bridge.get_prompt("greet", {"who": "Ann"}, version="1.0").text == "Hello Ann"
    with pytest.raises(PolicyError):
        bridge.get_prompt("review")
    assert bridge.catalog.remove("greet") == ["greet"]


def test_the_store_of_a_config_is_beside_it(tmp_path, files):
    config = tmp_path / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"mine": {"path": str(files("review"))}}}))

    Bridge.from_config(config).catalog.disable("review")

    assert (tmp_path / "mcp-prompts.db").exists()
    assert names(Bridge.from_config(config)) == []
