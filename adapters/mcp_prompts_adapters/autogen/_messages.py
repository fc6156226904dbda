"""A rendered prompt as the messages of a model client."""

from base64 import b64decode
from functools import cached_property
from io import BytesIO

import autogen_core
import PIL.Image
from autogen_core.models import AssistantMessage, LLMMessage, SystemMessage, UserMessage

from mcp_prompts_bridge import Image, Message, RenderedPrompt, Role, Text

from .._parts import Media, Unsupported, carried, is_text

# AutoGen's clients label an image by its first bytes, and call every other format a JPEG.
_IMAGE_TYPES = {"image/png", "image/jpeg", "image/gif", "image/webp"}


class ExactImage(autogen_core.Image):
    """An image that keeps its bytes. AutoGen's own is sent as a new RGB PNG."""

    def __init__(self, base64: str):
        self._base64 = base64

    @cached_property
    def image(self) -> PIL.Image.Image:  # type: ignore[override]
        """The pixels, which only token counting needs."""
        return PIL.Image.open(BytesIO(b64decode(self._base64)))

    def to_base64(self) -> str:
        return self._base64


def to_messages(
    rendered: RenderedPrompt, *, unsupported: Unsupported = "raise"
) -> list[LLMMessage]:
    """The messages for `client.create` or a model context, with roles and image bytes kept."""
    return [_convert(message) for message in carried(rendered, "AutoGen", _carries, unsupported)]


def _carries(role: Role, part: Media) -> bool:
    return role == "user" and isinstance(part, Image) and part.mime_type in _IMAGE_TYPES


def _convert(message: Message) -> LLMMessage:
    if message.role == "system":
        return SystemMessage(content=message.text)
    if message.role == "assistant":
        return AssistantMessage(content=message.text, source="assistant")
    if is_text(message):
        return UserMessage(content=message.text, source="user")
    return UserMessage(
        content=[p.text if isinstance(p, Text) else ExactImage(p.base64) for p in message.parts],
        source="user",
    )
