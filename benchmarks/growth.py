"""How the core's time grows from a small input to a large one."""

import asyncio
import itertools
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import growth, growth_table
from mcp_prompts_bridge import Bridge, guards
from mcp_prompts_bridge.lock import check_lock, write_lock
from tests.support.servers import Replay, case

PROMPTS, MESSAGES, BYTES = (100, 10_000), (1, 1000), (1000, 10_000_000)
PROSE = "The café's 2nd report (see https://example.com/a?b=1) says: costs fell by 4%. "
CLI = Path(sys.executable).with_name("mcp-prompts")

_scratch = tempfile.TemporaryDirectory()
_numbers = itertools.count()


def new_folder():
    folder = Path(_scratch.name, str(next(_numbers)))
    folder.mkdir()
    return folder


def prose(size):
    return (PROSE * (size // len(PROSE) + 1))[:size]


def definitions(count):
    template = "Answer ticket {{ ticket }} in way number %d."
    return [{"name": f"p{n}", "description": "d", "template": template % n} for n in range(count)]


def folder_of(count):
    folder = new_folder()
    for prompt in definitions(count):
        text = f"---\ndescription: d\n---\n{prompt['template']}"
        (folder / f"{prompt['name']}.md").write_text(text)
    return folder


def served(*cases):
    return Bridge(Replay(new_folder(), cases).entry)


def server_messages(count):
    return served(case("p", *[PROSE] * count)).prompt("p").render


def server_text(size):
    return served(case("p", "<<t>>", arguments=["t"])).prompt("p", {"t": prose(size)}).render


def server_listing(count):
    cases = [case(f"p{number}", "x", arguments=["a", "b?"]) for number in range(count)]
    return Bridge(Replay(new_folder(), cases, "--ttl-ms", 0).entry).list_prompts


def local(size, **options):
    path = new_folder() / "p.json"
    path.write_text(json.dumps({"name": "p", "template": "Read this: {{ t }}"}))
    return Bridge(path, **options).prompt("p", {"t": prose(size)}).render


def guarded(guard):
    return partial(local, guards=[guard])


def file_loading(count):
    folder = folder_of(count)
    return lambda: Bridge(folder).list_prompts()


def file_filtering(count):
    return partial(Bridge(folder_of(count)).list_prompts, name="p9")


def store_adding(count):
    prompts = definitions(count)
    return lambda: Bridge(store=new_folder() / "prompts.db").catalog.add(prompts)


def store_opening(count):
    store = new_folder() / "prompts.db"
    Bridge(store=store).catalog.add(definitions(count))
    return lambda: Bridge(store=store).list_prompts()


def store_change(count):
    bridge = Bridge(store=new_folder() / "prompts.db")
    bridge.catalog.add(definitions(count))
    return lambda: bridge.catalog.add({"name": f"new{next(_numbers)}", "template": "x"})


def locking(count):
    return partial(write_lock, Bridge(folder_of(count)), new_folder() / "prompts.lock")


def checking(count):
    write = locking(count)
    write()
    return partial(check_lock, *write.args)


def command(*words):
    def prepare(count):
        line = [CLI, *words, "-s", folder_of(count)]
        return partial(subprocess.run, line, check=True, capture_output=True)

    return prepare


WORK = [
    ("live render", "messages", MESSAGES, server_messages),
    ("live render, text there and back", "bytes", BYTES, server_text),
    ("listing of a server", "prompts", PROMPTS, server_listing),
    ("render from a file", "bytes", BYTES, local),
    ("loading Markdown files", "prompts", PROMPTS, file_loading),
    ("filtering them", "prompts", PROMPTS, file_filtering),
    ("store: adding all", "prompts", PROMPTS, store_adding),
    ("store: first listing", "prompts", PROMPTS, store_opening),
    ("store: adding one more", "prompts", PROMPTS, store_change),
    ("lock", "prompts", PROMPTS, locking),
    ("check", "prompts", PROMPTS, checking),
    ("`mcp-prompts list`", "prompts", PROMPTS, command("list")),
    ("`mcp-prompts get`", "prompts", PROMPTS, command("get", "p1", "ticket=1")),
    ("`no_secrets`, both ways", "bytes", BYTES, guarded(guards.no_secrets())),
    ("`no_hidden_text`, both ways", "bytes", BYTES, guarded(guards.no_hidden_text())),
    ("`no_injection_phrases`, both ways", "bytes", BYTES, guarded(guards.no_injection_phrases())),
]


async def main():
    growth_table("Growth of the core")
    for work in WORK:
        await growth(*work)


if __name__ == "__main__":
    asyncio.run(main())
