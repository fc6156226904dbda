"""A prompt with its arguments filled in."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

from ._content import Message, Text, wire_size
from ._errors import BridgeError
from ._results import parse_messages, text_or_none

Origin: TypeAlias = Literal["live", "cache", "stale", "fallback"]


@dataclass(frozen=True, repr=False)
class RenderedPrompt:
    """The messages of one render, and where they came from.

    The text is final: nothing downstream may treat it as a template or as markup.
    """

    server: str
    name: str
    messages: tuple[Message, ...]
    _: KW_ONLY
    version: str | None = None
    description: str | None = None
    origin: Origin = "live"

    @classmethod
    def from_mcp(cls, result: Any, *, name: str = "", server: str = "") -> Self:
        """Take a `prompts/get` result that your own client fetched, as an SDK object or a dict.

        There is no server to read resource links from, so each stays a line of text.
        """
        if hasattr(result, "model_dump"):
            result = result.model_dump(mode="json", by_alias=True, exclude_none=True)
        if isinstance(result, Mapping):
            result = dict(result)
        try:
            messages = parse_messages(result, {})
        except BridgeError as error:
            error.server, error.prompt = server, name
            raise
        return cls(server, name, messages, description=text_or_none(result.get("description")))

    @property
    def text(self) -> str:
        """The text parts of all messages, joined by blank lines."""
        return "\n\n".join(
            part.text
            for message in self.messages
            for part in message.parts
            if isinstance(part, Text)
        )

    @property
    def size(self) -> int:
        """The bytes of all text and base64 together."""
        size = 0
        for message in self.messages:
            size += wire_size(message.parts)
        return size

    @cached_property
    def digest(self) -> str:
        """`sha256:` and a hash of the roles and the content, whatever their origin."""
        from hashlib import sha256

        digest = sha256()
        for message in self.messages:
            digest.update(f"{message.role} {len(message.parts)}\n".encode())
            for part in message.parts:
                kind, body = (
                    ("text", part.text) if isinstance(part, Text) else (part.mime_type, part.base64)
                )
                digest.update(f"{type(part).__name__} {kind} {len(body)}\n".encode())
                digest.update(body.encode())
        return f"sha256:{digest.hexdigest()}"

    def split(self) -> tuple[Self, Self]:
        """The leading system messages, and the rest."""
        messages = self.messages
        cut = next((i for i, m in enumerate(messages) if m.role != "system"), len(messages))
        return replace(self, messages=messages[:cut]), replace(self, messages=messages[cut:])

    def __repr__(self) -> str:
        return (
            f"RenderedPrompt(server={self.server!r}, name={self.name!r}, "
            f"messages={len(self.messages)}, origin={self.origin!r})"
        )

    def _repr_html_(self) -> str:
        from ._display import rendered_html

        return rendered_html(self)
