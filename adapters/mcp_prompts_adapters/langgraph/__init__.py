"""MCP prompts in LangGraph and LangChain. See docs/langgraph.md."""

from typing import TYPE_CHECKING, Any

from .._extras import needs_extra

with needs_extra("langgraph"):
    from ._messages import to_messages
    from ._node import prompt_node
    from ._template import prompt_template
    from ._tools import prompt_tools

if TYPE_CHECKING:
    from ._middleware import PromptMiddleware

__all__ = ["PromptMiddleware", "prompt_node", "prompt_template", "prompt_tools", "to_messages"]


def __getattr__(name: str) -> Any:
    # The middleware alone needs the `langchain` package.
    if name != "PromptMiddleware":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("langgraph"):
        from ._middleware import PromptMiddleware
    return PromptMiddleware
