"""MCP prompts in Semantic Kernel. See docs/semantic-kernel.md."""

from .._extras import needs_extra

with needs_extra("semantic-kernel"):
    from ._function import prompt_function, prompt_plugin
    from ._history import to_chat_history
    from ._template import PromptTemplate

__all__ = ["PromptTemplate", "prompt_function", "prompt_plugin", "to_chat_history"]
