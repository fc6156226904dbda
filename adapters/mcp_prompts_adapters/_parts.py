"""Which parts a framework carries, and the rule for the rest: refuse or describe, never drop."""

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


def user_media_but_audio(role: Role, part: Media) -> bool:
    """What a client of OpenAI's Responses API carries."""
    return user_media(role, part) and not isinstance(part, Audio)


def user_media_with_files(*prefixes: str) -> Carries:
    """`user_media`, for a framework that knows only files whose type has one of `prefixes`."""

    def carries(role: Role, part: Media) -> bool:
        is_unknown_file = isinstance(part, File) and not part.mime_type.startswith(prefixes)
        return user_media(role, part) and not is_unknown_file

    return carries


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
        raise refusal(
            rendered,
            f"{framework} cannot carry {what} in a message of the role {role!r}. "
            'Pass unsupported="describe" to send a line of text in its place.',
        )

    return [
        Message(message.role, tuple([checked(message.role, part) for part in message.parts]))
        for message in rendered.messages
    ]


def refuse_empty(rendered: RenderedPrompt) -> None:
    """A task needs at least one message."""
    if not rendered.messages:
        raise refusal(rendered, "it has no messages, so there is nothing to ask a model.")


def refusal(rendered: RenderedPrompt, reason: str) -> UnsupportedContentError:
    """The error for a prompt that cannot go where it is sent."""
    return UnsupportedContentError(reason, server=rendered.server, prompt=rendered.name)
