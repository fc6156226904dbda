"""A rendered prompt as the task of an agent or a team."""

from collections.abc import Mapping
from typing import Any

from autogen_agentchat import messages as chat
from autogen_agentchat.utils import content_to_str
from autogen_core.models import LLMMessage, UserMessage
from pydantic import Field, model_serializer

from mcp_prompts_bridge import RenderedPrompt

from .._parts import Unsupported, refuse_empty
from .._text import transcript
from ._messages import to_messages

# Only a Swarm reads the target. It quotes this one in its error, which then says what to do.
_NO_TARGET = "(none: pass target= to to_task)"
_CLOSING = "Continue."


# A team admits a message by the name of its class, so this one keeps the name of its base.
class HandoffMessage(chat.HandoffMessage):
    """The one chat message whose context keeps its roles, made able to end with any message.

    AutoGen's own always ends with a line of user text.
    """

    last: LLMMessage = Field(repr=False)
    whole_text: str = Field(repr=False)

    def to_model_message(self) -> UserMessage:
        # Agents put the result into their model context, which takes every role.
        return self.last  # type: ignore[return-value]

    def to_model_text(self) -> str:
        # Magentic-One plans from this alone, and never looks at the context.
        return self.whole_text

    @model_serializer
    def _as_autogens_own(self) -> Any:
        """Saved state is read back by AutoGen's class, so it must be whole in that form."""
        fields = {name: getattr(self, name) for name in chat.HandoffMessage.model_fields}
        if not (isinstance(self.last, UserMessage) and isinstance(self.last.content, str)):
            fields |= {"context": [*self.context, self.last], "content": _CLOSING}
        return chat.HandoffMessage(**fields)

    @classmethod
    def load(cls, data: Mapping[str, Any]) -> Any:
        return chat.HandoffMessage.load(data)


def to_task(
    rendered: RenderedPrompt, *, target: str | None = None, unsupported: Unsupported = "raise"
) -> chat.BaseChatMessage:
    """The `task=` of an agent or a team, with roles kept.

    It is one message however many the prompt has, so termination conditions count it once.
    To keep its system text ahead of earlier turns, give each agent a `TaskContext`.

    Args:
        rendered: The prompt.
        target: In a Swarm, the name of the agent that starts.
        unsupported: "describe" sends a line of text for a part that cannot be carried.
    """
    refuse_empty(rendered)
    *context, last = to_messages(rendered, unsupported=unsupported)
    if isinstance(last, UserMessage) and not context and target is None:
        if isinstance(last.content, str):
            return chat.TextMessage(content=last.content, source=last.source)
        return chat.MultiModalMessage(content=last.content, source=last.source)
    return HandoffMessage(
        source="user",
        target=target or _NO_TARGET,
        context=context,
        content=content_to_str(last.content),
        last=last,
        whole_text=transcript(rendered, "AutoGen", "describe"),
    )
