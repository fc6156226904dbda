"""A FastMCP server with typed arguments, prompts that vary, and the versions given in argv."""

import os
import sys

from fastmcp import FastMCP

server = FastMCP("typed")


@server.prompt
def count(topic: str, number: int) -> str:
    return f"List {number} facts about {topic}."


@server.prompt
def per_process() -> str:
    return f"You are worker {os.getpid()}."


def publish(version):
    @server.prompt(version=version, description=f"Greeting {version}")
    def greet(who: str) -> str:
        return f"Hello {who}, from {version}."


for version in sys.argv[1:]:
    publish(version)

server.run(show_banner=False)
