"""A rendered prompt as CrewAI's messages."""

from collections.abc import Sequence

from crewai import BaseLLM
from crewai.utilities.types import LLMMessage

from mcp_prompts_bridge import Image, Message, RenderedPrompt, Role, Text

from .._openai import chat_part, responses_part
from .._parts import Media, Unsupported, carried, is_text, user_media, user_media_but_audio

CLOSING = Text("Respond to the messages above.")
"""The request that CrewAI works on where a prompt's own last message cannot be that."""


def to_messages(
    rendered: RenderedPrompt, *, llm: BaseLLM | None = None, unsupported: Unsupported = "raise"
) -> list[LLMMessage]:
    """Messages for `Agent.kickoff` or `LLM.call`.

    Media takes the form that `llm` needs, by default that of OpenAI's Chat Completions.
    """
    messages = carried_by(llm, rendered, unsupported)
    # Agent.kickoff takes the last user message, or else the last of all, as a user's template, and
    # strips its media and its end. System text alone is left for the caller to put ahead of turns.
    turns = [message for message in messages if message.role != "system"]
    request = [message for message in turns if message.role == "user"][-1:] or turns[-1:]
    if not survives_as_text(request) or any(m.text[-1:].isspace() for m in request):
        messages.append(Message("user", (CLOSING,)))
    return [native(message, llm) for message in messages]


def survives_as_text(messages: Sequence[Message]) -> bool:
    """Whether these come whole through the template of CrewAI's user message."""
    return all(
        message.role == "user"
        and isinstance(part, Text)
        and "{tools}" not in part.text
        and "{tool_names}" not in part.text
        for message in messages
        for part in message.parts
    )


def carried_by(
    llm: BaseLLM | None, rendered: RenderedPrompt, unsupported: Unsupported
) -> list[Message]:
    """The messages, holding only parts that CrewAI's client for `llm` hands on."""
    provider = llm.provider if llm and not llm.is_litellm else "openai"

    def carries(role: Role, part: Media) -> bool:
        if provider in ("gemini", "google", "bedrock"):
            return False
        if provider in ("anthropic", "claude"):
            return role == "user" and isinstance(part, Image)
        return user_media_but_audio(role, part) if _uses_responses(llm) else user_media(role, part)

    return carried(rendered, f"CrewAI's {provider} client", carries, unsupported)


def native(message: Message, llm: BaseLLM | None) -> LLMMessage:
    """One message, as a plain string unless it has media."""
    if is_text(message):
        return {"role": message.role, "content": message.text}
    convert = responses_part if _uses_responses(llm) else chat_part
    return {"role": message.role, "content": [convert(part) for part in message.parts]}


def _uses_responses(llm: BaseLLM | None) -> bool:
    return getattr(llm, "api", None) == "responses"
