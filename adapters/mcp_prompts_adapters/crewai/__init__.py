"""MCP prompts in CrewAI. See docs/crewai.md."""

from .._extras import needs_extra

with needs_extra("crewai"):
    from ._messages import to_messages
    from ._task import prompt_task
    from ._tools import prompt_tools

__all__ = ["prompt_task", "prompt_tools", "to_messages"]
