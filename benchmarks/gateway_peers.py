"""The servers that the gateway is measured against, each stateless and answering in JSON.

python -m benchmarks.gateway_peers fastmcp|sdk PORT
python -m benchmarks.gateway_peers proxy PORT UPSTREAM_URL
"""

import sys

import uvicorn

OPTIONS = {"stateless_http": True, "json_response": True}


def with_arguments(text: str, style: str = "default") -> str:
    return f"Summarize {text} in {style} style."


def fastmcp():
    from fastmcp import FastMCP

    server = FastMCP("peer")
    server.prompt(with_arguments)
    return server.http_app(**OPTIONS)


def proxy(upstream):
    from fastmcp.server import create_proxy

    return create_proxy(upstream).http_app(**OPTIONS)


def sdk():
    from mcp import types
    from mcp.server.lowlevel import Server

    async def get_prompt(ctx, params):
        content = types.TextContent(text=with_arguments(**params.arguments))
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])

    async def list_prompts(ctx, params):
        arguments = [types.PromptArgument(name="text", required=True)]
        prompt = types.Prompt(name="with_arguments", arguments=arguments)
        return types.ListPromptsResult(prompts=[prompt])

    server = Server("peer", on_get_prompt=get_prompt, on_list_prompts=list_prompts)
    return server.streamable_http_app(**OPTIONS)


if __name__ == "__main__":
    kind, port, *rest = sys.argv[1:]
    app = {"fastmcp": fastmcp, "proxy": proxy, "sdk": sdk}[kind](*rest)
    uvicorn.run(app, port=int(port), log_level="warning", access_log=False, timeout_keep_alive=600)
