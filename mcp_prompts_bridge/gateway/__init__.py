"""Offer a `Bridge` as an MCP server."""

try:
    import jwt  # noqa: F401
    import mcp.server.runner  # noqa: F401  (1.x has no such module)
    import uvicorn  # noqa: F401
except ImportError as error:
    raise ImportError(
        f"{error}. The gateway needs mcp 2.x and its extra. "
        'Install them with: pip install "mcp-prompts-bridge[gateway]"',
        name=error.name,
    ) from error

from .app import create_app

__all__ = ["create_app"]
