"""The list of messages in a graph's state, and how to add to it under any reducer."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from langchain_core.messages import BaseMessage, RemoveMessage, SystemMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Overwrite

from mcp_prompts_bridge import ConfigError, Prompt

from ._channels import channels_of, is_add_messages, reducer_of, runs_alone, value_of, writes_first
from ._messages import split_history, split_system, system_id
from ._stream import keep_from_stream

Update: TypeAlias = dict[str, Any]


class Conversation:
    """The messages under one key of the state, as one execution of a node finds them."""

    def __init__(self, prompt: Prompt, key: str, state: Any, config: RunnableConfig):
        self._prompt, self._key, self._config = prompt, key, config
        given = state.get(key) if isinstance(state, Mapping) else getattr(state, key, None)
        self.history = self._messages(given)
        """What the node was given. After a `Send`, it is not what the graph has stored."""
        self._channels = channels_of(config)
        if self._channels and key not in self._channels:
            raise self._refusal(
                f"the graph's state has no key {key!r}, so the node's output would be "
                "discarded. Add that key, or name another with output_key=."
            )
        self._stored = self._messages(value_of(self._channels[key]) if self._channels else given)

    def joined_by(self, task: Sequence[BaseMessage]) -> list[BaseMessage]:
        """The history with a task at its end, and the task's system text once, at the front."""
        system, rest = split_system(task)
        lead, conversation = split_history(self.history)
        return [*lead, *_without(system, lead), *_without(conversation, system), *rest]

    def adding(self, task: Sequence[BaseMessage], replies: Sequence[BaseMessage]) -> Update:
        """The update that stores a task and the replies to it."""
        system, rest = split_system(task)
        system = _without(system, self._stored)
        for message in system:
            message.id = system_id(message)
        lead, behind = split_history(self._stored)
        added, whole = [*system, *rest], [*lead, *system, *behind, *rest]
        clear = RemoveMessage(REMOVE_ALL_MESSAGES)
        keep_from_stream([clear, *whole], self._config)
        reducer = reducer_of(self._channels.get(self._key))
        if reducer is None:  # The update replaces the list.
            return {self._key: [*whole, *replies]}
        appending_misplaces_system_text = whole != [*self._stored, *added]
        if appending_misplaces_system_text:
            # Only replacing the list moves system text ahead, and that must undo no other update.
            if is_add_messages(reducer):
                if runs_alone(self._channels) or writes_first(self._channels, self._config):
                    return {self._key: [clear, *whole, *replies]}
            elif runs_alone(self._channels):
                return {self._key: Overwrite([*whole, *replies])}
        return {self._key: [*added, *replies]}

    def _messages(self, value: Any) -> list[BaseMessage]:
        if value and not isinstance(value, list | tuple):
            raise self._refusal(
                f"the key {self._key!r} must hold a list of messages. "
                "Make it one, or name another with output_key=."
            )
        return convert_to_messages(value or [])

    def _refusal(self, reason: str) -> ConfigError:
        return ConfigError(reason, server=self._prompt.server, prompt=self._prompt.name)


def _without(messages: Sequence[BaseMessage], others: Sequence[BaseMessage]) -> list[BaseMessage]:
    """`messages`, less the system messages that `others` has too."""
    known = {message.text for message in others if isinstance(message, SystemMessage)}
    return [m for m in messages if not (isinstance(m, SystemMessage) and m.text in known)]
