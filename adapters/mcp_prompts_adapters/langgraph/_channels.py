"""What a node or a tool needs to know of its graph, and LangGraph has no public way to tell."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from langchain_core.runnables import RunnableConfig
from langgraph.channels import BaseChannel
from langgraph.graph import add_messages

Channel: TypeAlias = BaseChannel[Any, Any, Any]


def channels_of(config: RunnableConfig) -> Mapping[str, Channel]:
    """The running graph's channels, by key. Outside a graph there are none."""
    read = config.get("configurable", {}).get("__pregel_read")
    return read.args[1] if read else {}


def value_of(channel: Channel | None) -> Any:
    """What a channel holds, or None."""
    return channel.get() if channel and channel.is_available() else None


def reducer_of(channel: Channel | None) -> Any:
    """The function that folds updates into a channel, or None."""
    return getattr(channel, "operator", None) or getattr(channel, "reducer", None)


def is_add_messages(reducer: Any) -> bool:
    """Whether it is `add_messages`, with or without options."""
    return getattr(getattr(reducer, "func", reducer), "__module__", "") == add_messages.__module__


def runs_alone(channels: Mapping[str, Channel]) -> bool:
    """Whether this step of the graph is known to have just one task."""
    sends = value_of(channels.get("__pregel_tasks")) or ()
    edges = [c for key, c in channels.items() if key.startswith(("branch:to:", "join:"))]
    return len(sends) + sum(edge.is_available() for edge in edges) == 1
