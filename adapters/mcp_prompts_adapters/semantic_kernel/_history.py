"""A rendered prompt as a chat history."""

from collections.abc import Iterable
from typing import Any

from semantic_kernel.contents import (
    AudioContent,
    AuthorRole,
    ChatHistory,
    ChatMessageContent,
    ImageContent,
    TextContent,
)
from semantic_kernel.contents.binary_content import BinaryContent

from mcp_prompts_bridge import Audio, Image, Message, Part, RenderedPrompt, Text

from .._leading import split_leading
from .._openai import chat_part
from .._parts import Unsupported, carried, is_text, user_media


# Semantic Kernel's own audio and binary items become parts that Chat Completions refuses.
class _Audio(AudioContent):
    def to_dict(self) -> dict[str, Any]:
        return chat_part(Audio(self.data_string, self.mime_type))


class _File(BinaryContent):
    filename: str

    def to_dict(self) -> dict[str, Any]:
        return {"type": "file", "file": {"filename": self.filename, "file_data": self.data_uri}}


def to_chat_history(
    rendered: RenderedPrompt,
    *,
    after: Iterable[ChatMessageContent] = (),
    unsupported: Unsupported = "raise",
) -> ChatHistory:
    """A new chat history of the prompt, with roles and media kept.

    Args:
        rendered: The prompt.
        after: A conversation for the prompt to continue; it is not changed. The prompt's leading
            system messages go ahead of its turns, unless it has them already.
        unsupported: "describe" sends a line of text for a part that cannot be carried.
    """
    system, task = (
        [_convert(message) for message in carried(half, "Semantic Kernel", user_media, unsupported)]
        for half in rendered.split()
    )
    instructing = (AuthorRole.SYSTEM, AuthorRole.DEVELOPER)
    instructions, turns = split_leading(list(after), lambda message: message.role in instructing)
    known = {message.content for message in instructions}
    system = [message for message in system if message.content not in known]
    return ChatHistory(messages=[*instructions, *system, *turns, *task])


def _convert(message: Message) -> ChatMessageContent:
    # Most connectors read a message's `content`, which is only its first text item.
    parts = [Text(message.text)] if is_text(message) else message.parts
    return ChatMessageContent(role=AuthorRole(message.role), items=[_item(p) for p in parts])


def _item(part: Part) -> TextContent | BinaryContent:
    if isinstance(part, Text):
        return TextContent(text=part.text)
    media: dict[str, Any] = {
        "data": part.data,
        "mime_type": part.mime_type,
        "data_format": "base64",
    }
    if isinstance(part, Image):
        return ImageContent(**media)
    return _Audio(**media) if isinstance(part, Audio) else _File(filename=part.filename, **media)
