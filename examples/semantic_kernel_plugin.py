"""Semantic Kernel: a server's prompts as a plugin, and one of them as a streamed function."""

import asyncio

from common import MODEL, SERVER
from semantic_kernel import Kernel
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion

from mcp_prompts_adapters.semantic_kernel import prompt_function, prompt_plugin
from mcp_prompts_bridge import Bridge


async def main() -> None:
    bridge = Bridge(SERVER)
    kernel = Kernel(services=[OpenAIChatCompletion(MODEL)])

    plugin = kernel.add_plugin(prompt_plugin(bridge, "team"))
    print("The plugin has", ", ".join(plugin.functions))
    print(await kernel.invoke(plugin["summarize"], text="The launch has moved to Friday."))

    review = prompt_function(bridge.prompt("code_review", as_system="first"))
    async for chunks in kernel.invoke_stream(review, code="def add(a, b): return a - b"):
        print(chunks[0], end="")
    print()


asyncio.run(main())
