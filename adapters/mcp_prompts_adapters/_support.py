"""The one rule for parts that a framework cannot carry: refuse, or describe. Never drop."""

from collections.abc import Callable
from typing import Literal, TypeAlias

from mcp_prompts_bridge import (
    Audio,
    ConfigError,
    File,
    Image,
    Message,
    Part,
    RenderedPrompt,
    Role,
    Text,
    UnsupportedContentError,
)

Media: TypeAlias = Image | Audio | File
Unsupported: TypeAlias = Literal["raise", "describe"]
Carries: TypeAlias = Callable[[Role, Media], bool]
"""Whether a framework gets this part, under this role, to the model whole."""

AUDIO_FORMATS: dict[str, Literal["wav", "mp3"]] = {"audio/wav": "wav", "audio/mpeg": "mp3"}


def user_media(role: Role, part: Media) -> bool:
    """What most frameworks carry: media in user messages, and audio as WAV or MP3."""
    return role == "user" and (not isinstance(part, Audio) or part.mime_type in AUDIO_FORMATS)


def no_media(role: Role, part: Media) -> bool:
    """What a plain string carries."""
    return False


def is_text(message: Message) -> bool:
    """Whether a message holds nothing but text."""
    return all(isinstance(part, Text) for part in message.parts)


def carried(
    rendered: RenderedPrompt, framework: str, carries: Carries, unsupported: Unsupported
) -> list[Message]:
    """The messages, holding only parts that the framework carries."""
    if unsupported not in ("raise", "describe"):
        raise ConfigError('unsupported must be "raise" or "describe".', prompt=rendered.name)

    def checked(role: Role, part: Part) -> Part:
        if isinstance(part, Text) or carries(role, part):
            return part
        what = f"{type(part).__name__.lower()} ({part.mime_type}, {part.size} bytes)"
        if unsupported == "describe":
            return Text(f"[Not included: {what}{f' from {part.uri}' if part.uri else ''}]")
        raise UnsupportedContentError(
            f"{framework} cannot carry {what} in a message of the role {role!r}. "
            'Pass unsupported="describe" to send a line of text in its place.',
            server=rendered.server,
            prompt=rendered.name,
        )

    return [
        Message(message.role, tuple([checked(message.role, part) for part in message.parts]))
        for message in rendered.messages
    ]


def one_string(rendered: RenderedPrompt, slot: str, instead: str, unsupported: Unsupported) -> str:
    """The prompt for a `slot` that takes one string. The error points to `instead`."""
    has_media = not all(map(is_text, rendered.messages))
    has_roles = len({message.role for message in rendered.messages}) > 1
    if has_roles or (has_media and unsupported != "describe"):
        raise UnsupportedContentError(
            f"{slot} is one string, but this prompt has "
            f"{'messages of several roles' if has_roles else 'media'}. Use {instead}.",
            server=rendered.server,
            prompt=rendered.name,
        )
    messages = carried(rendered, slot, no_media, unsupported)
    return "\n\n".join(message.text for message in messages)
