"""A small prompt server on the official SDK, 1.x or 2.x. It speaks stdio."""

from mcp.types import ImageContent

try:
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.prompts.base import AssistantMessage, Message, UserMessage
except ImportError:
    from mcp.server.fastmcp import FastMCP as MCPServer
    from mcp.server.fastmcp.prompts.base import AssistantMessage, Message, UserMessage

GREEN = (
    "iVBORw0KGgoAAAANSUhEUgAAAAQAAAAECAIAAAAmkwkpAAAAD0lEQVR4"
    "nGNg+M+AQMRxAJ6jD/Flt2QIAAAAAElFTkSuQmCC"
)
RED = (
    "iVBORw0KGgoAAAANSUhEUgAAAAQAAAAECAIAAAAmkwkpAAAAEElEQVR4"
    "nGP4z8AARwzEcQCukw/x0F8jngAAAABJRU5ErkJggg=="
)

server = MCPServer("examples", log_level="WARNING")


@server.prompt()
def code_review(code: str, language: str = "python") -> list[Message]:
    """Review a piece of code."""
    # MCP has no system role. Clients ask for one with as_system="first".
    return [
        UserMessage(f"You are a careful {language} reviewer. Report bugs before style."),
        UserMessage(f"Review this code:\n\n{code}"),
    ]


@server.prompt()
def persona(tone: str = "friendly") -> str:
    """Standing instructions for a support agent."""
    return f"You are a support agent. Keep a {tone} tone, and answer in two sentences."


@server.prompt()
def summarize(text: str, style: str = "plain") -> str:
    """Summarize a text."""
    return f"Summarize this in a {style} style:\n\n{text}"


@server.prompt()
def name_colour(language: str = "English") -> list[Message]:
    """Name the colour of a picture, after one worked example."""
    return [
        UserMessage(f"Name the colour of each picture in one word of {language}."),
        UserMessage(ImageContent(type="image", data=GREEN, mimeType="image/png")),
        AssistantMessage("green"),
        UserMessage(ImageContent(type="image", data=RED, mimeType="image/png")),
    ]


if __name__ == "__main__":
    server.run()
