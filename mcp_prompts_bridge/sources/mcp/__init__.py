"""MCP servers as a source.

source -> endpoint (retries) -> connection (handshake) -> exchange (replies) -> stdio | http
"""

from .source import McpSource

__all__ = ["McpSource"]
