"""Messages and their parts: neutral, immutable, and silent about their content in a repr."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self, TypeAlias

Role: TypeAlias = Literal["system", "user", "assistant"]

_SLICE = 64 * 1024


def slices(text: str) -> Iterator[str]:
    """`text` in pieces that fit the processor's cache. A pass over those spares large copies."""
    return (text[start : start + _SLICE] for start in range(0, len(text), _SLICE))


def utf8_size(text: str) -> int:
    """The length of `text` in bytes."""
    if text.isascii():
        return len(text)
    return sum(len(each.encode()) for each in slices(text))


@dataclass(frozen=True, slots=True)
class Annotations:
    """A server's hints about a part. They are kept, and filter nothing."""

    audience: tuple[str, ...] = ()
    priority: float | None = None
    last_modified: str | None = None


@dataclass(frozen=True, slots=True, repr=False)
class Text:
    """Final text. If it came from a resource, its first line names `uri`."""

    text: str
    _: KW_ONLY
    uri: str | None = None
    mime_type: str | None = None
    annotations: Annotations | None = None

    def __repr__(self) -> str:
        return f"Text({len(self.text)} characters)"


@dataclass(frozen=True, slots=True, repr=False)
class Media:
    """Binary content, held in base64 because that is how it arrives and how it leaves."""

    base64: str
    mime_type: str
    _: KW_ONLY
    uri: str | None = None
    annotations: Annotations | None = None

    @classmethod
    def from_bytes(cls, data: bytes, mime_type: str, *, uri: str | None = None) -> Self:
        """A part that holds `data`."""
        return cls(b64encode(data).decode("ascii"), mime_type, uri=uri)

    @property
    def data(self) -> bytes:
        """The decoded bytes."""
        return b64decode(self.base64)

    @property
    def size(self) -> int:
        """The number of decoded bytes."""
        return len(self.base64) // 4 * 3 - self.base64[-2:].count("=")

    @property
    def data_url(self) -> str:
        """The content as a `data:` URL."""
        return f"data:{self.mime_type};base64,{self.base64}"

    @property
    def filename(self) -> str:
        """The last segment of `uri`, with an extension that fits the type if it had none."""
        from mimetypes import guess_extension
        from urllib.parse import unquote

        path = (self.uri or "").partition("#")[0].partition("?")[0]
        name = unquote(path).replace("\\", "/").rpartition("/")[2] or "attachment"
        return name if "." in name else name + (guess_extension(self.mime_type) or "")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.mime_type!r}, {self.size} bytes)"


class Image(Media):
    """A picture."""

    __slots__ = ()


class Audio(Media):
    """A sound. WAV is always `audio/wav`, and MP3 always `audio/mpeg`."""

    __slots__ = ()


class File(Media):
    """Any other binary resource, such as a PDF."""

    __slots__ = ()


Part: TypeAlias = Text | Image | Audio | File


def wire_size(parts: Iterable[Part]) -> int:
    """The bytes of the parts' text and base64."""
    size = 0
    for part in parts:
        size += utf8_size(part.text) if isinstance(part, Text) else len(part.base64)
    return size


@dataclass(frozen=True, slots=True)
class Message:
    """One turn of a prompt."""

    role: Role
    parts: tuple[Part, ...]

    @property
    def text(self) -> str:
        """The text parts, joined by blank lines."""
        return "\n\n".join(part.text for part in self.parts if isinstance(part, Text))
