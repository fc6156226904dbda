"""One bridge across threads, loops, tasks and processes, and how it ends."""

import asyncio
import copy
import gc
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_prompts_bridge import Bridge, ServerUnavailableError
from tests.support.servers import CASES, wait_until

pytestmark = pytest.mark.sdk

PLAIN = "Name three prime numbers."


def run_program(source, program):
    """Run `program` with `bridge` defined. It must end by itself, and without a complaint."""
    head = f"from mcp_prompts_bridge import Bridge\nbridge = Bridge({source!r})\n"
    ran = subprocess.run([sys.executable, "-c", head + program], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    return ran.stdout.splitlines()


def test_threads_and_successive_loops_share_one_connection(faulty, open_bridge):
    server = faulty("none")
    prompt = open_bridge(server.source).prompt("with_arguments")

    def render(number):
        arguments = {"text": number}
        return asyncio.run(prompt.arender(arguments)) if number % 2 else prompt.render(arguments)

    with ThreadPoolExecutor(16) as threads:
        texts = [rendered.text for rendered in threads.map(render, range(200))]

    assert texts == [f"Summarize {number} in default style." for number in range(200)]
    assert (server.count("start"), server.count("prompts/list")) == (1, 1)


@pytest.mark.anyio
@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_cancelled_call_does_not_disturb_the_next(transport, faulty, open_bridge):
    server = faulty("slow-once", transport)
    bridge = open_bridge(server.source)
    slow = asyncio.create_task(bridge.aget_prompt("few_shot"))
    await asyncio.to_thread(wait_until, lambda: server.count("prompts/get"))
    slow.cancel()

    assert (await bridge.aget_prompt("plain")).text == PLAIN
    await asyncio.to_thread(wait_until, lambda: server.count("notifications/cancelled"))


@pytest.mark.anyio
async def test_a_cancelled_first_call_does_not_fail_those_that_waited_with_it(faulty, open_bridge):
    bridge = open_bridge(faulty("none").source)
    first, second = (asyncio.create_task(bridge.aget_prompt("plain")) for _ in range(2))
    await asyncio.sleep(0)
    first.cancel()
    assert (await second).text == PLAIN


@pytest.mark.anyio
@pytest.mark.parametrize("is_listed", [False, True])
async def test_a_sync_call_does_not_wait_for_a_task_of_the_loop_it_blocks(
    is_listed, faulty, open_bridge
):
    server = faulty("none")
    prompt = open_bridge(server.source, ttl=60).prompt("plain")
    if is_listed:
        prompt.info()
    task = asyncio.create_task(prompt.arender())
    await asyncio.sleep(0)

    assert prompt.render().text == (await task).text == PLAIN
    assert (server.count("prompts/list"), server.count("prompts/get")) == (1, 1)


@pytest.mark.anyio
async def test_a_call_cancelled_at_once_leaves_no_warning(puppet_url, recwarn):
    for _ in range(30):
        async with Bridge(servers={"a": puppet_url, "b": puppet_url}) as bridge:
            listing = asyncio.create_task(bridge.alist_prompts())
            await asyncio.sleep(0)
            listing.cancel()
            await asyncio.wait([listing])
    del listing
    gc.collect()
    assert [str(w.message) for w in recwarn if "never awaited" in str(w.message)] == []


@pytest.mark.anyio
async def test_closing_from_another_task_lets_a_call_finish(replay):
    server = replay(CASES, "--delay", 0.2)
    bridge = Bridge(server.entry)
    call = asyncio.create_task(bridge.aget_prompt("plain"))
    await asyncio.to_thread(wait_until, server.requests)

    await asyncio.create_task(bridge.aclose())

    assert (await call).text == PLAIN


@pytest.mark.anyio
async def test_closing_ends_a_call_that_gets_no_answer(faulty):
    server = faulty("silent")
    bridge = Bridge(server.source)
    call = asyncio.create_task(bridge.aget_prompt("plain"))
    await asyncio.to_thread(wait_until, lambda: server.count("prompts/get"))

    await bridge.aclose()

    with pytest.raises(ServerUnavailableError, match="closed"):
        await call
    assert server.running() == []


def test_a_closed_bridge_has_no_child_and_can_be_used_again(faulty):
    server = faulty("linger")
    bridge = Bridge(server.source)
    for _ in range(2):
        with bridge:
            assert bridge.get_prompt("plain").text == PLAIN
        assert server.running() == []


def test_a_dropped_bridge_ends_its_child_but_a_handle_keeps_it(faulty):
    server = faulty("none")
    prompt = Bridge(server.source).prompt("plain")
    prompt.render()
    gc.collect()
    prompt.render()
    assert (server.count("start"), len(server.running())) == (1, 1)

    del prompt
    gc.collect()

    wait_until(lambda: not server.running())


@pytest.mark.parametrize(("fault", "transport"), [("linger", "stdio"), ("forget-session", "http")])
def test_exit_without_close_is_clean(fault, transport, faulty):
    server = faulty(fault, transport)
    program = (
        "import io, sys\nsys.stderr = io.StringIO()\n"  # As in a notebook: no file descriptor.
        "print(bridge.get_prompt('plain').text, sys.stderr.getvalue(), sep='')\n"
        "sys.stderr = sys.__stderr__"
    )
    assert run_program(server.source, program) == [PLAIN]
    assert len(server.running()) == (transport == "http")


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_forked_process_connects_anew_and_leaves_the_parents_connection(transport, faulty):
    server = faulty("none", transport)
    program = """
import gc, os, sys, warnings
warnings.simplefilter("ignore", DeprecationWarning)
prompt = bridge.prompt("plain")
prompt.render()
if os.fork() == 0:
    gc.collect()
    print(prompt.render().text)
    sys.exit()
os.wait()
print(prompt.render().text)
"""
    assert run_program(server.source, program) == [PLAIN, PLAIN]
    assert server.count("initialize") == 2


@pytest.mark.parametrize("being_imported", ["mcp", "anyio._backends._asyncio"])
def test_a_worker_forked_during_the_first_call_works_and_leaves_no_orphan(being_imported, faulty):
    server = faulty("linger")
    program = f"""
import multiprocessing, sys, threading, time, warnings
sys.setswitchinterval(0.0002)
warnings.simplefilter("ignore", DeprecationWarning)
prompt = bridge.prompt("plain")
threading.Thread(target=prompt.render).start()
while {being_imported!r} not in sys.modules:
    time.sleep(0.0002)
multiprocessing.get_context("fork").Process(target=lambda: print(prompt.render().text)).start()
"""
    assert run_program({**server.source, "start_timeout": 15}, program) == [PLAIN]
    assert (server.count("start"), server.running()) == (2, [])


def test_settings_travel_in_a_pickle_and_connections_do_not(faulty, open_bridge):
    server = faulty("none")
    prompt = open_bridge(server.source).prompt("with_arguments", {"text": "a"}, as_system="all")
    rendered = prompt.render()

    travelled = f"pickle.loads({pickle.dumps(prompt)!r})"
    lines = run_program(None, f"import pickle\nprint({travelled}.render().digest)")

    assert lines == [rendered.digest]
    assert server.count("start") == 2
    assert pickle.loads(pickle.dumps(rendered)) == rendered
    assert copy.deepcopy(prompt).bridge is prompt.bridge


def test_importing_loads_only_the_public_types():
    behind = {"mcp_prompts_bridge.pipeline", "mcp_prompts_bridge.sources", "logging"}
    program = f"import sys, mcp_prompts_bridge\nprint({behind!r} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_importing_and_building_a_bridge_load_nothing_heavy():
    heavy = {"mcp", "asyncio", "pydantic", "sqlalchemy", "opentelemetry", "rich", "click"}
    program = f"import sys\nprint({heavy!r} & set(sys.modules))"
    assert run_program("http://127.0.0.1:1/mcp", program) == ["set()"]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_thread_may_outlive_the_main_one(transport, faulty):
    source = faulty("none", transport).source
    program = """
import threading
def work():
    threading.main_thread().join()
    print(bridge.get_prompt("plain").text)
threading.Thread(target=work).start()
"""
    by_name = source.replace("127.0.0.1", "localhost") if transport == "http" else source
    assert run_program(by_name, program) == [PLAIN]


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="event loop policies are on their way out")
def test_a_new_event_loop_policy_does_not_stop_children_from_starting(faulty):
    program = """
import asyncio, warnings
warnings.simplefilter("ignore", DeprecationWarning)
print(bridge.get_prompt("plain").text)
bridge.close()
asyncio.set_event_loop_policy(asyncio.events.BaseDefaultEventLoopPolicy())  # uvloop's base.
print(bridge.get_prompt("plain").text)
"""
    assert run_program(faulty("none").source, program) == [PLAIN, PLAIN]
