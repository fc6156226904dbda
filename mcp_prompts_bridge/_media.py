"""Check base64 and settle media types, so that adapters get one spelling of each."""

import re
from base64 import b64decode
from typing import Any

from ._content import Audio, File, Image, slices

_UNKNOWN = "application/octet-stream"
_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_DATA_URL = re.compile(rb"\Adata:[^,]{0,200};base64,")
_TYPE = re.compile(r"[a-z0-9.+_-]+/[a-z0-9.+_-]+")
_CHARSET = re.compile(r"""charset=["']?([\w.-]+)""", re.IGNORECASE)
_TEXTUAL = re.compile(
    r"text/.*|.*\+(json|xml|yaml)|application/(x-)?"
    r"(octet-stream|json|jsonl|ndjson|xml|yaml|toml|sql|csv|sh|javascript|typescript|graphql)"
)
_SPELLINGS = {
    "image/jpg": "image/jpeg",
    "audio/mp3": "audio/mpeg",
    "audio/x-mp3": "audio/mpeg",
    "audio/x-wav": "audio/wav",
    "audio/wave": "audio/wav",
    "audio/vnd.wave": "audio/wav",
}
_SIGNATURES = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"RIFF....WAVE": "audio/wav",
    rb"%PDF-": "application/pdf",
}


def checked_base64(data: str) -> str:
    """`data` as standard, padded base64 on one line. Raises `ValueError` if it is not base64."""
    if _is_standard(data):
        return data
    raw = _DATA_URL.sub(b"", data.encode()).translate(_URL_SAFE, b" \t\r\n").rstrip(b"=")
    data = raw.decode() + "=" * (-len(raw) % 4)
    if not _is_standard(data):
        raise ValueError("its data is not valid base64")
    return data


def _is_standard(data: str) -> bool:
    # Deleting the alphabet is several times faster than decoding.
    rest = b"".join(each.encode().translate(None, _ALPHABET) for each in slices(data)).decode()
    return len(data) % 4 == 0 and rest in ("", "=", "==") and data.endswith(rest)


def media_type(stated: Any, uri: str | None, data: str) -> str:
    """The stated type without parameters; failing that, what the bytes or the URI show."""
    found = stated.partition(";")[0].strip().lower() if isinstance(stated, str) else ""
    if found == _UNKNOWN or not _TYPE.fullmatch(found):
        from mimetypes import guess_type

        start = b64decode(data[:16])
        shown = (kind for mark, kind in _SIGNATURES.items() if re.match(mark, start, re.DOTALL))
        extension = re.search(r"\.\w{1,10}$", uri or "")
        named = guess_type(f"file{extension[0]}")[0] if extension else None
        found = next(shown, None) or named or _UNKNOWN
    return _SPELLINGS.get(found, found)


def charset_of(mime_type: str, stated: str | None) -> str | None:
    """The codec for a blob of this type, or None if the type is not text."""
    if not _TEXTUAL.fullmatch(mime_type):
        return None
    named = _CHARSET.search(stated or "")
    return named[1] if named else "utf-8-sig"


def media_part(
    data: str, mime_type: str, uri: str | None, kind: str | None = None
) -> Image | Audio | File:
    """The part for checked base64: of the given kind, or else the one that its type names."""
    match kind or mime_type.partition("/")[0]:
        case "image":
            return Image(data, mime_type, uri=uri)
        case "audio":
            return Audio(data, mime_type, uri=uri)
        case _:
            return File(data, mime_type, uri=uri)
