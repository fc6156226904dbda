"""What a node or a tool needs to know of its graph, and LangGraph has no public way to tell."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from langchain_core.runnables import RunnableConfig
from langgraph.channels import BaseChannel
from langgraph.graph import add_messages

Channel: TypeAlias = BaseChannel[Any, Any, Any]


def channels_of(config: RunnableConfig) -> Mapping[str, Channel]:
    """The running graph's channels, by key. Outside a `StateGraph` there are none."""
    read = config.get("configurable", {}).get("__pregel_read")
    channels = read.args[1] if read else {}
    return {} if "__previous__" in channels else channels  # An `entrypoint` has no state.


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
    return len(sends) + len(_woken(channels)) == 1


def writes_first(channels: Mapping[str, Channel], config: RunnableConfig) -> bool:
    """Whether this node's update is the first of its step. They go by name, and `Send`s last."""
    path = config.get("metadata", {}).get("langgraph_path")
    return bool(path == ("__pregel_pull", min(_woken(channels), default=None)))


def _woken(channels: Mapping[str, Channel]) -> list[str]:
    """The nodes that an edge has led to in this step."""
    edges = (key for key in channels if key.startswith(("branch:to:", "join:")))
    return [edge.rpartition(":")[2] for edge in edges if channels[edge].is_available()]
