"""Put a prompt's real messages where CrewAI has room for only a string."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast
from uuid import uuid4

from crewai.core.providers.human_input import (
    ExecutorContext,
    HumanInputProvider,
    get_provider,
    reset_provider,
    set_provider,
)

from mcp_prompts_bridge import Message, Text

from .._leading import split_leading
from ._messages import CLOSING, native


class Splice:
    """Swaps the marked text of a task for `messages`, once the executor has built its own.

    CrewAI's input provider is told of that moment. Unlike an LLM hook it belongs to one context,
    lets errors through, and comes before the application's hooks, which so see what is sent.
    """

    def __init__(self, messages: list[Message]):
        self._messages = messages
        self._mark = f"<mcp-prompt {uuid4().hex}>"
        self._provider = get_provider()

    def marked(self, text: str) -> str:
        """The text between marks. It stays readable, as CrewAI searches knowledge with it."""
        return f"{self._mark}{text}{self._mark}"

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Stand in for the current provider."""
        token = set_provider(cast(HumanInputProvider, self))
        try:
            yield
        finally:
            reset_provider(token)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._provider, name)

    def post_setup_messages(self, context: ExecutorContext) -> None:
        """Called for every executor of this context. A coworker's has no mark."""
        for index, framed in enumerate(context.messages):
            if isinstance(text := framed["content"], str) and self._mark in text:
                before, after = text.partition(self._mark)[0], text.rpartition(self._mark)[2]
                *history, request = (native(m, context.llm) for m in self._framed(before, after))
                context.messages[index : index + 1] = [*history, framed | request]
                break
        self._provider.post_setup_messages(context)

    def _framed(self, before: str, after: str) -> list[Message]:
        """The closing user messages go inside CrewAI's words; system text and examples precede."""
        closing, _ = split_leading(self._messages[::-1], lambda message: message.role == "user")
        cut = len(self._messages) - len(closing)
        parts = [part for message in self._messages[cut:] for part in message.parts] or [CLOSING]
        request = Message("user", (Text(before.strip()), *parts, Text(after.strip())))
        return [*self._messages[:cut], request]
