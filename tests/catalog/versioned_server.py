"""A FastMCP server with two versions of one prompt, which take different arguments."""

from fastmcp import FastMCP

server = FastMCP("versions")


@server.prompt(name="greet", version="1.9")
def old(who: str) -> str:
    return f"1.9 greets {who}"


@server.prompt(name="greet", version="1.10", tags={"social"})
def new(person: str) -> str:
    return f"1.10 greets {person}"


@server.prompt
def plain() -> str:
    return "plain"


if __name__ == "__main__":
    server.run(show_banner=False)
