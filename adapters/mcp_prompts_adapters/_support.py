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
        raise refusal(
            rendered,
            f"{framework} cannot carry {what} in a message of the role {role!r}. "
            'Pass unsupported="describe" to send a line of text in its place.',
        )

    return [
        Message(message.role, tuple([checked(message.role, part) for part in message.parts]))
        for message in rendered.messages
    ]


def as_text(rendered: RenderedPrompt, slot: str, unsupported: Unsupported) -> str:
    """The messages as one string, without their roles."""
    return "\n\n".join(message.text for message in carried(rendered, slot, no_media, unsupported))


def transcript(rendered: RenderedPrompt, slot: str, unsupported: Unsupported) -> str:
    """The messages as one string, with their roles named unless all are the user's."""
    if all(message.role == "user" for message in rendered.messages):
        return as_text(rendered, slot, unsupported)
    messages = carried(rendered, slot, no_media, unsupported)
    return "\n\n".join(f"{message.role}: {message.text}" for message in messages)


def one_string(rendered: RenderedPrompt, slot: str, instead: str, unsupported: Unsupported) -> str:
    """The prompt for a `slot` that takes one string of one role. The error points to `instead`."""
    has_media = not all(map(is_text, rendered.messages))
    has_roles = len({message.role for message in rendered.messages}) > 1
    if has_roles or (has_media and unsupported != "describe"):
        excess = "messages of several roles" if has_roles else "media"
        raise refusal(
            rendered, f"{slot} is one string, but this prompt has {excess}. Use {instead}."
        )
    return as_text(rendered, slot, unsupported)


def refuse_empty(rendered: RenderedPrompt) -> None:
    """A task needs at least one message."""
    if not rendered.messages:
        raise refusal(rendered, "it has no messages, so there is nothing to ask a model.")


def refusal(rendered: RenderedPrompt, reason: str) -> UnsupportedContentError:
    """The error for a prompt that cannot go where it is sent."""
    return UnsupportedContentError(reason, server=rendered.server, prompt=rendered.name)
