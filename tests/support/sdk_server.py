"""A server on the official SDK's 2.x line, which speaks both protocol generations.

With `--http PORT` it serves Streamable HTTP at /mcp and SSE at /sse; otherwise stdio.
"""

import base64
import itertools
import sys

import uvicorn
from mcp import types
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.prompts.base import Prompt, UserMessage
from pydantic import BaseModel

server = MCPServer("sdk", log_level="WARNING")
numbers = itertools.count(1)


class Colour(BaseModel):
    colour: str


@server.prompt()
def protocol(ctx: Context) -> str:
    return ctx.protocol_version


@server.prompt(name="naïve name")
def counter() -> str:
    return str(next(numbers))


@server.prompt()
async def add(name: str, ctx: Context) -> str:
    """Adds a prompt, and says that the list has changed."""
    server.add_prompt(Prompt.from_function(lambda: name, name=name))
    if ctx.protocol_version >= "2026":
        await ctx.notify_prompts_changed()
    else:
        await ctx.session.send_prompt_list_changed()
    return "added"


@server.prompt()
def big_image() -> UserMessage:
    data = base64.b64encode(b"\x89PNG".ljust(20_000_000, b"\0")).decode()
    return UserMessage(types.ImageContent(type="image", data=data, mime_type="image/png"))


@server.resource("docs://style")
def style() -> str:
    return "Write short sentences."


@server.prompt()
def linked() -> list[UserMessage]:
    uris = ("docs://style", "docs://absent")
    return [UserMessage(types.ResourceLink(uri=uri, name="guide")) for uri in uris]


@server.prompt()
async def favourite(ctx: Context):
    if ctx.protocol_version < "2026":
        answer = await ctx.elicit("Which colour?", Colour)
        return answer.data.colour if answer.action == "accept" else answer.action
    if answer := (ctx.input_responses or {}).get("colour"):
        return answer.content["colour"] if answer.action == "accept" else answer.action
    form = types.ElicitRequestFormParams(
        message="Which colour?", requested_schema=Colour.model_json_schema()
    )
    return types.InputRequiredResult(input_requests={"colour": types.ElicitRequest(params=form)})


@server.prompt()
def trip(country: str, city: str) -> str:
    return f"{city}, {country}"


@server.completion()
async def complete(ref, argument, context):
    cities = {"no": ["Oslo", "Bergen"], "se": ["Orebro"]}[context.arguments["country"]]
    return types.Completion(values=[city for city in cities if city.startswith(argument.value)])


if __name__ == "__main__":
    if "--http" in sys.argv:
        app = server.streamable_http_app()
        app.router.routes.extend(server.sse_app().routes)
        uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[-1]), log_level="error")
    else:
        server.run()
