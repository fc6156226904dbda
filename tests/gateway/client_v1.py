"""The mcp 1.x client: prints what it gets from the gateway at the URL, and then hears a change."""

import asyncio
import json
import sys

from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client


async def main(url, calls):
    heard = asyncio.Queue()
    async with (
        streamable_http_client(url) as (read, write, _),
        ClientSession(read, write, message_handler=heard.put) as session,
    ):
        await session.initialize()
        results = {}
        for prompt in (await session.list_prompts()).prompts:
            result = await session.get_prompt(prompt.name, calls[prompt.name])
            results[prompt.name] = result.model_dump(mode="json", by_alias=True, exclude_none=True)
        print(json.dumps(results), flush=True)
        print((await heard.get()).root.method, flush=True)


asyncio.run(main(sys.argv[1], json.loads(sys.argv[2])))
