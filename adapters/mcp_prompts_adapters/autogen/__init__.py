"""MCP prompts in AutoGen. See docs/autogen.md."""

from .._extras import needs_extra

with needs_extra("autogen"):
    from ._context import PromptContext, TaskContext
    from ._messages import to_messages
    from ._task import to_task
    from ._tools import prompt_tools

__all__ = ["PromptContext", "TaskContext", "prompt_tools", "to_messages", "to_task"]
