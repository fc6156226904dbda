"""Two replicas on PostgreSQL behind nginx, one of which is killed under load.

It uses the nginx config of docs/deployment.md, and fails if a read fails or an acknowledged change
is lost. It needs Debian's `postgresql` and `nginx`, and stays on loopback.
"""

import itertools
import re
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import httpx2

from benchmarks.harness import duration, row, table
from mcp_prompts_bridge import Bridge
from tests.gateway.harness import ADMIN, ERAS, Gateway, command, write_prompts
from tests.support.postgres import Cluster
from tests.support.servers import ROOT, free_port, listening, wait_until

SECONDS = 6
READERS, MOST_READS = 4, 5000
WRITERS, MOST_WRITES = 2, 300
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {{}}
http {{
access_log off;
client_body_temp_path body; proxy_temp_path proxy;
fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
{}
}}
"""


def measure():
    """The figures of one run, by name."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    nginx = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    if not (programs and nginx):
        raise SystemExit("This needs PostgreSQL and nginx: apt-get install postgresql nginx")
    with ExitStack() as stack:
        database, folder = (Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in "ab")
        cluster = Cluster(programs[-1], database)
        cluster.start()
        stack.callback(cluster.stop)
        store, files = cluster.new_database(), write_prompts(folder / "prompts", greet="Hello")
        env = {"MCP_PROMPTS_ADMIN_TOKEN": ADMIN, "MCP_PROMPTS_STORE": store}
        victim, survivor = (stack.enter_context(command("-s", files, env=env)) for _ in "ab")
        delays = [propagation(victim, survivor, f"probe{number}") for number in range(5)]

        port = free_port()
        (folder / "nginx.conf").write_text(nginx_config(port, victim, survivor))
        options = ["-p", str(folder), "-c", "nginx.conf", "-e", "error.log"]
        stack.enter_context(listening({"command": nginx, "args": options}, port))
        reads, writes = under_load(Gateway(f"http://127.0.0.1:{port}", ADMIN), victim)

        acknowledged = {name for name, is_acknowledged in writes if is_acknowledged}
        with Bridge(store=store) as bridge:
            stored = {prompt.name for prompt in bridge.list_prompts()}
        wait_until(lambda: stored <= set(survivor.names()), 2)
        return {
            "reads": len(reads),
            "failed reads": sum(not worked for worked, _ in reads),
            "slowest read": duration(max(seconds for _, seconds in reads)),
            "acknowledged changes": len(acknowledged),
            "of those, lost": len(acknowledged - stored),
            "changes that got an error": len(writes) - len(acknowledged),
            "until the other replica shows a change, median": duration(median(delays)),
            "the same, longest": duration(max(delays)),
        }


def nginx_config(port, *replicas):
    """The documented config, on loopback ports and without TLS."""
    page = (ROOT / "docs" / "deployment.md").read_text("utf-8")
    config = re.search(r"```nginx\n(.*?)```", page, re.DOTALL)[1]
    addresses = (replica.base.removeprefix("http://") for replica in replicas)
    config = re.sub(r"[\w.]+:8080", lambda _: next(addresses), config)
    config = re.sub(r"listen .*", f"listen 127.0.0.1:{port};", config)
    return NGINX.format(re.sub(r"ssl_.*", "", config))


def add(gateway, name):
    """Whether adding a prompt was acknowledged."""
    try:
        return gateway.tool(
            "add_prompts", prompt_config={"name": name, "template": name}
        ).is_success
    except httpx2.TransportError:
        return False


def propagation(first, second, name):
    """The seconds from a change's acknowledgement by one replica until the other lists it."""
    second.names()
    assert add(first.using(ADMIN), name)
    began = time.perf_counter()
    wait_until(lambda: name in second.names())
    return time.perf_counter() - began


def under_load(front, victim):
    """The outcome of each read and each write, with the victim killed half way."""
    end = time.monotonic() + SECONDS

    def turns(most):
        return itertools.takewhile(lambda _: time.monotonic() < end, range(most))

    def read(gateway):
        began = time.perf_counter()
        try:
            worked = gateway.text("greet") == "Hello" and "probe0" in gateway.names()
        except (httpx2.TransportError, AssertionError, ValueError):
            worked = False
        return worked, time.perf_counter() - began

    def reader(number):
        gateway = front.using(ADMIN, ERAS[number % 2])
        return [read(gateway) for _ in turns(MOST_READS)]

    def writer(number):
        outcomes = []
        for turn in turns(MOST_WRITES):
            outcomes.append((name := f"added_{number}_{turn}", add(front, name)))
            time.sleep(SECONDS / MOST_WRITES)
        return outcomes

    with ThreadPoolExecutor(READERS + WRITERS) as threads:
        reads, writes = threads.map(reader, range(READERS)), threads.map(writer, range(WRITERS))
        time.sleep(SECONDS / 2)
        usage = victim.using(ADMIN).tool("get_prompt_usage").json()
        assert usage, "nginx sent the victim no load"
        victim.process.kill()
        return list(itertools.chain(*reads)), list(itertools.chain(*writes))


def main():
    figures = measure()
    table("Killing one of two replicas behind nginx", "what", "figure")
    for figure in figures.items():
        row(*figure)
    if figures["failed reads"] or figures["of those, lost"] or not figures["acknowledged changes"]:
        raise SystemExit("A read failed, or a change was lost.")


if __name__ == "__main__":
    main()
