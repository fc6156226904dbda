"""The list of messages in a graph's state, and how to add to it under any reducer."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias
from uuid import NAMESPACE_OID, uuid5

from langchain_core.messages import BaseMessage, RemoveMessage, SystemMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command, Overwrite

from mcp_prompts_bridge import ConfigError, Prompt

from ._channels import channels_of, is_add_messages, reducer_of, runs_alone, value_of
from ._messages import as_dicts, split_system

Update: TypeAlias = dict[str, Any] | list[Command[Any]]


class Conversation:
    """The messages under one key of the state, as one execution of a node finds them."""

    def __init__(self, prompt: Prompt, key: str, state: Any, config: RunnableConfig):
        self._prompt, self._key = prompt, key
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
        lead, conversation = split_system(self.history)
        return [*lead, *_without(system, lead), *_without(conversation, system), *rest]

    def adding(self, task: Sequence[BaseMessage], replies: Sequence[BaseMessage]) -> Update:
        """The update that stores a task and the replies to it."""
        key, reducer = self._key, reducer_of(self._channels.get(self._key))
        merges = is_add_messages(reducer)
        system, rest = split_system(task)
        system = _without(system, self._stored)
        for message in system:  # So that parallel nodes store it once between them.
            message.id = str(uuid5(NAMESPACE_OID, message.text))
        first, last = (as_dicts(system), as_dicts(rest)) if merges else (system, rest)
        lead, behind = split_system(self._stored)
        whole = [*lead, *first, *behind, *last, *replies]
        if reducer is None:
            return {key: whole}
        if system and behind:
            # Replacing the list would lose whatever a parallel node adds to it.
            if runs_alone(self._channels):
                clear = as_dicts([RemoveMessage(REMOVE_ALL_MESSAGES)])
                return {key: [*clear, *whole] if merges else Overwrite(whole)}
            if not replies:
                return self._reinserting(behind, whole[len(lead) :], merges)
        return {key: [*first, *last, *replies]}

    def _reinserting(self, old: list[BaseMessage], new: list[Any], merges: bool) -> Update:
        if not (merges and all(message.id for message in old)):
            raise self._refusal(
                "its system message belongs ahead of the conversation, and other nodes run in "
                f"parallel. Give {self._key!r} the reducer add_messages, or the node a model=."
            )
        removals = [RemoveMessage(str(message.id)) for message in old]
        return [Command(update={self._key: removals}), Command(update={self._key: new})]

    def _messages(self, value: Any) -> list[BaseMessage]:
        if value and not isinstance(value, list | tuple):
            raise self._refusal(f"the key {self._key!r} must hold a list of messages.")
        return convert_to_messages(value or [])

    def _refusal(self, reason: str) -> ConfigError:
        return ConfigError(reason, server=self._prompt.server, prompt=self._prompt.name)


def _without(messages: Sequence[BaseMessage], others: Sequence[BaseMessage]) -> list[BaseMessage]:
    """`messages`, less the system messages that `others` has too."""
    known = {message.text for message in others if isinstance(message, SystemMessage)}
    return [m for m in messages if not (isinstance(m, SystemMessage) and m.text in known)]
