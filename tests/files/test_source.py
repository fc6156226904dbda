"""Folder trees, and what happens when they change."""

import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import get_ident

import pytest

from mcp_prompts_bridge import Bridge, ConfigError, Limits
from mcp_prompts_bridge._steps import run
from mcp_prompts_bridge.definitions import folders
from mcp_prompts_bridge.definitions.folders import Tree
from mcp_prompts_bridge.sources import files
from mcp_prompts_bridge.sources.files import FileSource
from tests.support.servers import ROOT, wait_until


def texts(bridge):
    return {info.name: bridge.get_prompt(info.name).text for info in bridge.list_prompts()}


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_tree_holds_only_its_prompts(folder, write, caplog):
    for name in ("a.md", "deep/er/b.MD", "README.md", "deep/Readme.de.md", ".git/c.md", "d.txt"):
        write(name, name)
    write("blank.yaml", "# nothing yet\n")
    (folder.parent / "private.md").write_text("private")
    (folder / "out.md").symlink_to(folder.parent / "private.md")
    (folder / "deep" / "loop").symlink_to(folder)
    assert texts(Bridge(folder)) == {"a": "a.md", "b": "deep/er/b.MD"}
    assert caplog.text.count("links out of its folder") == 1


def test_a_kubernetes_volume_is_followed_through_an_update(folder, write):
    write("..1/a.md", "one")
    write("..2/a.md", "two")
    (folder / "..data").symlink_to("..1")
    (folder / "a.md").symlink_to("..data/a.md")
    bridge = Bridge(folder)
    assert texts(bridge) == {"a": "one"}
    (folder / "..data").unlink()
    (folder / "..data").symlink_to("..2")
    assert texts(bridge) == {"a": "two"}


def test_a_listing_shows_each_change_at_once(folder, write):
    bridge = Bridge(folder)
    for number in range(10):
        write("a.md", str(number))
        assert texts(bridge) == {"a": str(number)}
    write("b.md", "new")
    assert bridge.get_prompt("b").text == "new"
    (folder / "a.md").unlink()
    assert texts(bridge) == {"b": "new"}


def test_a_handle_sees_an_edit_to_an_attachment(folder, write):
    write("notes.md", "one")
    write("a.yaml", "messages: [{role: user, content: {file: notes.md}}]")
    prompt = Bridge(folder).prompt("a")
    assert prompt.render().text.endswith("one")
    write("notes.md", "two")
    eventually(lambda: prompt.render().text.endswith("two"))


@pytest.mark.parametrize("broken", ["template: [", "", "template: x\ninclude: a", "name: b"])
def test_a_broken_edit_keeps_the_last_good_version(folder, write, caplog, broken):
    write("a.yaml", "template: good")
    write("b.md", "one")
    bridge = Bridge(folder)
    texts(bridge)
    write("a.yaml", broken)
    assert texts(bridge) == texts(bridge) == {"a": "good", "b": "one"}
    assert len(caplog.records) == 1
    assert "a.yaml" in caplog.text
    write("b.md", "two")
    assert texts(bridge) == {"a": "good", "b": "two"}
    write("a.yaml", "template: mended")
    assert texts(bridge) == {"a": "mended", "b": "two"}


def test_a_folder_that_vanishes_keeps_its_prompts(folder, write, caplog):
    write("a.md", "good")
    bridge = Bridge(folder)
    texts(bridge)
    shutil.rmtree(folder)
    assert texts(bridge) == {"a": "good"}
    assert "cannot be read" in caplog.text


def test_a_file_that_was_never_good_fails_its_source_until_it_is_mended(folder, write):
    write("a.yaml", "template: [")
    bridge = Bridge(folder)
    with pytest.raises(ConfigError, match=r"server 'default': .*a\.yaml: line"):
        bridge.list_prompts()
    write("a.yaml", "template: mended")
    assert texts(bridge) == {"a": "mended"}


def test_only_changed_files_are_read_again(folder, write, monkeypatch):
    read, read_file = [], folders.read_file
    monkeypatch.setattr(
        folders, "read_file", lambda path, *rest: read.append(path.name) or read_file(path, *rest)
    )
    write("a.md", "a")
    write("b.md", "b")
    source = FileSource("files", folder, Limits())
    first = run(source.listing())

    def is_settled():
        read.clear()
        assert run(source.listing()) is first
        return not read

    eventually(is_settled)
    write("b.md", "edited")
    assert run(source.listing()) is not first
    assert read == ["b.md"]


def test_threads_render_while_files_change(folder, write):
    write("a.md", "0")
    bridge = Bridge(folder)
    texts(bridge)
    with ThreadPoolExecutor(4) as pool:
        seen = [pool.submit(texts, bridge) for _ in range(100)]
        for number in range(10):
            write("a.md", str(number))
    assert {future.result()["a"] for future in seen} <= set("0123456789")
    assert texts(bridge) == {"a": "9"}


@pytest.mark.anyio
async def test_the_examples_render():
    bridge = Bridge(ROOT / "examples" / "prompts")
    rendered = await bridge.aget_prompt("release_notes", {"product": "Tea", "commits": "c1"})
    assert [message.role for message in rendered.messages] == ["system", "user"]
    assert rendered.text.endswith("for Tea from these commits:\n\nc1")


def test_ten_thousand_prompts(load):
    prompts = [{"name": f"p{n}", "tags": [n % 10], "template": "{{ a }}!"} for n in range(10_000)]
    bridge = load(*prompts)
    assert len(bridge.list_prompts(tags=["3"])) == 1000
    assert bridge.get_prompt("p9999", {"a": "last"}).text == "last!"


def test_a_local_prompt_needs_no_heavy_import(write):
    program = (
        "import sys, mcp_prompts_bridge as b; print(b.Bridge(sys.argv[1]).get_prompt('a').text,"
        " *{'mcp', 'asyncio', 'sqlalchemy', 'yaml'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program, write("a.md", "hi")]) == b"hi\n"


def test_a_large_tree_in_steady_use_is_looked_at_off_the_callers_thread(folder, write, monkeypatch):
    clock, readers, read = [0.0], [], Tree.read
    monkeypatch.setattr(files, "monotonic", lambda: clock[0])
    monkeypatch.setattr(files, "_SMALL_TREE", 0)
    write("p.md", "old")
    prompt = Bridge(folder).prompt("p")
    assert prompt.render().text == "old"
    monkeypatch.setattr(Tree, "read", lambda tree: readers.append(get_ident()) or read(tree))

    write("p.md", "new")
    clock[0] = 0.9 * files._PAUSE
    wait_until(lambda: prompt.render().text == "new")

    assert len(readers) == 1
    assert get_ident() not in readers
