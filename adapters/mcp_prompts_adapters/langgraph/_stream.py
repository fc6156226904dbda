"""Keep a prompt's messages out of `stream_mode="messages"`, which the user reads."""

from collections.abc import Iterable
from uuid import uuid4

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig


def keep_from_stream(messages: Iterable[BaseMessage], config: RunnableConfig) -> None:
    """Mark messages as streamed already, for the running graph and those that enclose it.

    A graph streams each message that a node or a subgraph returns, unless it has seen its id.
    """
    ids = set()
    for message in messages:
        message.id = message.id or str(uuid4())
        ids.add(message.id)
    for handler in getattr(config.get("callbacks"), "handlers", ()):
        if type(handler).__module__.startswith("langgraph.") and hasattr(handler, "seen"):
            handler.seen.update(ids)
