"""A rendered prompt as LangChain messages, and its place in a conversation."""

from collections.abc import Sequence
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from mcp_prompts_bridge import Audio, Image, Message, Part, RenderedPrompt, Text

from .._leading import split_leading
from .._parts import AUDIO_FORMATS, Unsupported, carried, is_text, user_media, user_media_but_audio

_CLASSES = {"system": SystemMessage, "user": HumanMessage, "assistant": AIMessage}


def to_messages(
    rendered: RenderedPrompt, *, unsupported: Unsupported = "raise"
) -> list[BaseMessage]:
    """New LangChain messages, with media as standard content blocks."""
    return messages_for(None, rendered, unsupported)


def messages_for(
    model: object, rendered: RenderedPrompt, unsupported: Unsupported
) -> list[BaseMessage]:
    """`to_messages`, for a model that may carry less than LangChain does."""
    # ChatOpenAI drops audio without a word whenever it picks the Responses API.
    picks_responses = getattr(model, "_use_responses_api", None)
    if picks_responses and picks_responses(getattr(model, "kwargs", {})):
        messages = carried(rendered, "ChatOpenAI on Responses", user_media_but_audio, unsupported)
    else:
        messages = carried(rendered, "LangChain", user_media, unsupported)
    return [_CLASSES[message.role](_content(message)) for message in messages]


def system_id(message: BaseMessage) -> str:
    """The id of a task's system text. It marks the text, and lets parallel nodes store it once."""
    return str(uuid5(NAMESPACE_OID, message.text))


def split_system(messages: Sequence[BaseMessage]) -> tuple[list[BaseMessage], list[BaseMessage]]:
    """The leading system messages, and the rest."""
    return split_leading(messages, lambda message: isinstance(message, SystemMessage))


def split_history(history: Sequence[BaseMessage]) -> tuple[list[BaseMessage], list[BaseMessage]]:
    """`split_system`, with the system text of tasks that a graph could only append moved ahead."""
    system, rest = split_system(history)
    conversation: list[BaseMessage] = []
    for message in rest:
        is_stray = isinstance(message, SystemMessage) and message.id == system_id(message)
        (system if is_stray else conversation).append(message)
    return system, conversation


def led_by(prompt: Sequence[BaseMessage], history: Sequence[BaseMessage]) -> list[BaseMessage]:
    """A request in which a standing prompt follows nothing but the application's system text."""
    system, conversation = split_history(history)
    return [*system, *prompt, *conversation]


def _content(message: Message) -> str | list[str | dict[str, Any]]:
    return message.text if is_text(message) else [_block(part) for part in message.parts]


def _block(part: Part) -> dict[str, Any]:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    if isinstance(part, Image):
        return {"type": "image", "base64": part.base64, "mime_type": part.mime_type}
    if isinstance(part, Audio):
        # LangChain sends the subtype as OpenAI's format, where "mpeg" is refused.
        mime_type = f"audio/{AUDIO_FORMATS[part.mime_type]}"
        return {"type": "audio", "base64": part.base64, "mime_type": mime_type}
    extras = {"filename": part.filename}
    return {"type": "file", "base64": part.base64, "mime_type": part.mime_type, "extras": extras}
