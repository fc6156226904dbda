"""The list of messages in a graph's state, and how to add to it under any reducer."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from langchain_core.messages import BaseMessage, RemoveMessage, SystemMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langgraph.graph import add_messages
from langgraph.types import Command

from mcp_prompts_bridge import ConfigError, Prompt

from ._messages import as_dicts, split_system

Update: TypeAlias = dict[str, Any] | list[Command[Any]]


class Conversation:
    """The messages under one key of the state, as one execution of a node finds them."""

    def __init__(self, prompt: Prompt, key: str, state: Any, config: RunnableConfig):
        self._prompt, self._key = prompt, key
        given = state.get(key) if isinstance(state, Mapping) else getattr(state, key, None)
        self.history = self._messages(given)
        """What the node was given. After a `Send`, it is not what the graph has stored."""
        self._stored, self._replaces, self._merges = self.history, False, False
        # LangGraph has no public way to see a graph's channels from inside a node.
        if read := config.get("configurable", {}).get("__pregel_read"):
            channel = read.args[1].get(key)
            if channel is None:
                raise self._refusal(
                    f"the graph's state has no key {key!r}, so the node's output would be "
                    "discarded. Add that key, or name another with output_key=."
                )
            reducer = getattr(channel, "operator", None) or getattr(channel, "reducer", None)
            self._stored = self._messages(read(key))
            self._replaces = reducer is None and not getattr(channel, "accumulate", False)
            self._merges = _is_add_messages(reducer)

    def joined_by(self, task: Sequence[BaseMessage]) -> list[BaseMessage]:
        """The history with a task at its end, and the task's system text once, at the front."""
        system, rest = split_system(task)
        lead, conversation = split_system(self.history)
        return [*lead, *_without(system, lead), *_without(conversation, system), *rest]

    def adding(self, task: Sequence[BaseMessage], replies: Sequence[BaseMessage]) -> Update:
        """The update that stores a task and the replies to it."""
        key = self._key
        system, rest = split_system(task)
        system = _without(system, self._stored)
        lead, behind = split_system(self._stored)
        if self._replaces:
            return {key: [*lead, *system, *behind, *rest, *replies]}
        if not (system and behind):
            new = [*system, *rest]
            return {key: [*(as_dicts(new) if self._merges else new), *replies]}
        if self._merges:
            # Removing all messages at once would also remove what parallel nodes add.
            removals = [RemoveMessage(str(message.id)) for message in behind]
            ordered = [*as_dicts(system), *behind, *as_dicts(rest), *replies]
            return [Command(update={key: removals}), Command(update={key: ordered})]
        if replies:  # The model has had the system text in its place.
            return {key: [*system, *rest, *replies]}
        raise self._refusal(
            f"its system message belongs ahead of the conversation, but {key!r} can only be "
            "appended to. Give that key the reducer add_messages, or give the node a model=."
        )

    def _messages(self, value: Any) -> list[BaseMessage]:
        if value and not isinstance(value, list | tuple):
            raise self._refusal(f"the key {self._key!r} must hold a list of messages.")
        return convert_to_messages(value or [])

    def _refusal(self, reason: str) -> ConfigError:
        return ConfigError(reason, server=self._prompt.server, prompt=self._prompt.name)


def _is_add_messages(reducer: Any) -> bool:
    """Whether it is `add_messages`, with or without options, or its twin for delta channels."""
    return getattr(getattr(reducer, "func", reducer), "__module__", "") == add_messages.__module__


def _without(messages: Sequence[BaseMessage], others: Sequence[BaseMessage]) -> list[BaseMessage]:
    """`messages`, less the system messages that `others` has too."""
    known = {message.text for message in others if isinstance(message, SystemMessage)}
    return [m for m in messages if not (isinstance(m, SystemMessage) and m.text in known)]
