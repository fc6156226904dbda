"""Parts as OpenAI's two APIs take them, for the frameworks that pass them on unchanged."""

from typing import Any

from mcp_prompts_bridge import Audio, Image, Part, Text

from ._parts import AUDIO_FORMATS


def chat_part(part: Part) -> dict[str, Any]:
    """A part for Chat Completions."""
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    if isinstance(part, Image):
        return {"type": "image_url", "image_url": {"url": part.data_url}}
    if isinstance(part, Audio):
        audio = {"data": part.base64, "format": AUDIO_FORMATS[part.mime_type]}
        return {"type": "input_audio", "input_audio": audio}
    return {"type": "file", "file": {"filename": part.filename, "file_data": part.data_url}}


def responses_part(part: Part) -> dict[str, Any]:
    """A part for the Responses API. Audio is in the one form that the Agents SDK converts."""
    if isinstance(part, Text):
        return {"type": "input_text", "text": part.text}
    if isinstance(part, Image):
        return {"type": "input_image", "image_url": part.data_url, "detail": "auto"}
    if isinstance(part, Audio):
        return chat_part(part)
    return {"type": "input_file", "filename": part.filename, "file_data": part.data_url}
