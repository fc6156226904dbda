"""50,000 renders from threads and tasks, while their servers are killed every few seconds."""

import asyncio
import itertools
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from benchmarks.harness import row, table
from mcp_prompts_bridge import Bridge, BridgeError
from tests.support.servers import free_port, over_http, script

RENDERS = 50_000
THREADS = TASKS = 4
KILL_EVERY_SECONDS = 3
SERVER = script("replay_server.py")


class Soak:
    def __init__(self, bridge):
        self.prompts = [bridge.prompt("with_arguments", server=name) for name in bridge.servers]
        self.numbers = itertools.count()
        self.failures, self.kills = [], 0

    def work(self):
        """Yields each prompt to render, with a number that no other render has."""
        while (number := next(self.numbers)) < RENDERS:
            if number % 5000 == 0 and number:
                self.report(number)
            yield self.prompts[number % 2], number

    def check(self, number, rendered):
        if rendered.text != f"Summarize {number} in default style.":
            self.failures.append(f"render {number} got another's answer")

    def in_thread(self):
        for prompt, number in self.work():
            try:
                self.check(number, prompt.render({"text": number}))
            except BridgeError as error:
                self.failures.append(str(error))

    async def in_task(self):
        for prompt, number in self.work():
            try:
                self.check(number, await prompt.arender({"text": number}))
            except BridgeError as error:
                self.failures.append(str(error))

    async def in_tasks(self):
        await asyncio.gather(*(self.in_task() for _ in range(TASKS)))

    def report(self, renders):
        me = psutil.Process()
        memory = f"{me.memory_info().rss / 2**20:.1f}"
        row(renders, self.kills, len(self.failures), memory, me.num_threads(), me.num_fds())

    def kill_servers_until(self, finished, port):
        while not finished.is_set():
            with over_http(SERVER, port):
                if finished.wait(KILL_EVERY_SECONDS):
                    return
                for child in psutil.Process().children():
                    with suppress(psutil.NoSuchProcess):
                        child.kill()
                        self.kills += 1


def main():
    port, finished, started = free_port(), threading.Event(), time.monotonic()
    table("Soak", "renders", "kills", "wrong or lost", "MiB", "threads", "descriptors")
    with Bridge(servers={"stdio": SERVER, "http": f"http://127.0.0.1:{port}/mcp"}) as bridge:
        soak = Soak(bridge)
        with over_http(SERVER, port):
            bridge.list_prompts()
        with ThreadPoolExecutor(THREADS + 1) as threads:
            killer = threads.submit(soak.kill_servers_until, finished, port)
            try:
                workers = [threads.submit(soak.in_thread) for _ in range(THREADS)]
                asyncio.run(soak.in_tasks())
                for worker in workers:
                    worker.result()
                soak.report(RENDERS)
            finally:
                finished.set()
            killer.result()
    print(f"\n{time.monotonic() - started:.0f} s", *soak.failures[:10], sep="\n")
    sys.exit(bool(soak.failures))


if __name__ == "__main__":
    main()
