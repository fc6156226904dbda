"""Read the JSON of a `prompts/get` result into messages, tolerating what real servers send."""

import re
from base64 import b64decode
from dataclasses import replace
from typing import Any, TypeAlias

from ._content import Annotations, Message, Part, Role, Text
from ._errors import ServerError
from ._media import charset_of, checked_base64, media_part, media_type

# The specification has no system role and one block per message. A gateway marks
# its blocks with these `_meta` keys so that both can be restored.
ROLE_MARK = "mcp-prompts-bridge/role"
CONTINUES_MARK = "mcp-prompts-bridge/continues"
# And with this, in an error's data or a listing's `_meta`, it tells of a source that is down.
UNAVAILABLE_MARK = "mcp-prompts-bridge/unavailable"

Links: TypeAlias = dict[str, tuple[Part, ...] | None]

_ROLES: dict[str, Role] = {"system": "system", "user": "user", "assistant": "assistant"}
_SURROGATE = re.compile("[\ud800-\udfff]")


def parse_messages(result: Any, links: Links) -> tuple[Message, ...]:
    """The messages of `result`. Raises `ServerError` for anything that cannot be kept whole.

    `links` gives the content of resource links by URI. A link that it lacks is added
    to it as None, and stays a line of text.
    """
    entries = result.get("messages") if isinstance(result, dict) else None
    if not isinstance(entries, list):
        raise ServerError("the result has no list of messages.")
    turns: list[tuple[Role, list[Part]]] = []
    for number, entry in enumerate(entries, 1):
        try:
            role, parts, continues = _turn(entry, links)
        except ValueError as problem:
            raise ServerError(f"message {number} is malformed: {problem}.") from None
        if continues and turns and turns[-1][0] == role:
            turns[-1][1].extend(parts)
        elif parts:
            turns.append((role, parts))
    return tuple([Message(role, tuple(parts)) for role, parts in turns])


def parse_contents(result: dict[str, Any], link_uri: str) -> tuple[Part, ...]:
    """The parts of a `resources/read` result."""
    contents = result.get("contents")
    if not isinstance(contents, list):
        raise ServerError("a linked resource came without a list of contents.")
    try:
        return tuple(_resource(item, link_uri) for item in contents)
    except ValueError as problem:
        raise ServerError(f"a linked resource is malformed: {problem}.") from None


def resource_heading(uri: str) -> str:
    """The line that leads the text of a resource."""
    return f"Contents of {uri}:\n"


def text_or_none(value: Any) -> str | None:
    """`value` if it is a string. Half a surrogate pair, which no encoder takes, becomes U+FFFD."""
    if not isinstance(value, str):
        return None
    return value if value.isascii() else _SURROGATE.sub("\ufffd", value)


def _turn(entry: Any, links: Links) -> tuple[Role, list[Part], bool]:
    if not isinstance(entry, dict):
        raise ValueError("it is not an object")
    stated, content = entry.get("role"), entry.get("content")
    role = _ROLES.get(stated.lower()) if isinstance(stated, str) else None
    if role is None:
        raise ValueError(f"its role is {stated!r:.40}, not user, assistant or system")
    if isinstance(content, list):
        return role, [part for block in content for part in _block(block, links)], False
    marks = content.get("_meta") if isinstance(content, dict) else None
    if not isinstance(marks, dict):
        return role, _block(content, links), False
    if marks.get(ROLE_MARK) == "system":
        role = "system"
    return role, _block(content, links), marks.get(CONTINUES_MARK) is True


def _block(block: Any, links: Links) -> list[Part]:
    if isinstance(block, str):
        block = {"text": block}
    if not isinstance(block, dict):
        raise ValueError("its content is neither text nor a block")
    parts: list[Part]
    match block.get("type", "text"):
        case "text":
            parts = [Text(_string(block, "text"))]
        case "image" | "audio" as kind:
            data = checked_base64(_string(block, "data"))
            parts = [media_part(data, media_type(block.get("mimeType"), None, data), None, kind)]
        case "resource":
            parts = [_resource(block.get("resource"), None)]
        case "resource_link":
            uri = _string(block, "uri")
            name = text_or_none(block.get("name"))
            line = f"Link to {name}: {uri}" if name else f"Link: {uri}"
            parts = list(links.setdefault(uri, None) or [Text(line)])
        case other:
            raise ValueError(f"it has a block of the unknown type {other!r:.40}")
    if isinstance(hints := block.get("annotations"), dict):
        return [replace(part, annotations=_annotations(hints)) for part in parts]
    return parts


def _resource(resource: Any, link_uri: str | None) -> Part:
    if not isinstance(resource, dict):
        raise ValueError("its resource is not an object")
    uri = text_or_none(resource.get("uri")) or link_uri
    stated_type = text_or_none(resource.get("mimeType"))
    text = text_or_none(resource.get("text"))
    if text is None or (not text and resource.get("blob")):
        data = checked_base64(_string(resource, "blob"))
        mime_type = media_type(stated_type, uri, data)
        text = _decoded(data, charset_of(mime_type, stated_type))
        if text is None:
            return media_part(data, mime_type, uri)
    return Text(resource_heading(uri) + text if uri else text, uri=uri, mime_type=stated_type)


def _decoded(data: str, charset: str | None) -> str | None:
    """The blob as text; None if it is not text in that charset, and so stays a file."""
    try:
        text = text_or_none(b64decode(data).decode(charset)) if charset else None
    except (ValueError, LookupError):
        return None
    return None if text is None or "\0" in text else text


def _string(block: dict[str, Any], key: str) -> str:
    text = text_or_none(block.get(key))
    if text is None:
        raise ValueError(f"{key!r} is missing or not a string")
    return text


def _annotations(hints: dict[str, Any]) -> Annotations:
    audience, priority = hints.get("audience"), hints.get("priority")
    return Annotations(
        tuple(filter(None, map(text_or_none, audience))) if isinstance(audience, list) else (),
        priority if isinstance(priority, int | float) else None,
        text_or_none(hints.get("lastModified")),
    )
