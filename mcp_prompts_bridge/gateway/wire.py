"""Write prompts as JSON that is valid by the specification, and that our client reads back."""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from bisect import bisect_right
from collections.abc import Callable, Mapping
from math import ceil
from typing import Any
from urllib.parse import quote

from .._content import Annotations, Audio, Image, Part, Text
from .._errors import ArgumentError
from .._info import PromptInfo
from .._rendered import RenderedPrompt
from .._results import CONTINUES_MARK, ROLE_MARK, resource_heading

Json = dict[str, Any]

# Many clients never ask for a second page, so pages are large. Each page costs a whole listing,
# so their number is bounded.
PAGE_SIZE = 1000
_MOST_PAGES = 10
_CURSOR_PREFIX = "after "
_BEFORE_AUDIO = "2024-11-05"
_ABSOLUTE_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")


def stated(**members: Any) -> Json:
    """An object of the members that are not None."""
    return {key: value for key, value in members.items() if value is not None}


def page(
    prompts: Mapping[str, PromptInfo], cursor: str | None, sees: Callable[[str], bool]
) -> Json:
    """One result of `prompts/list` from prompts in the order of their names.

    A cursor holds a name, so any replica can go on from it, and a change skips nothing.
    """
    names = list(filter(sees, prompts))
    start = 0 if cursor is None else bisect_right(names, _name_in(cursor))
    end = start + max(PAGE_SIZE, ceil(len(names) / _MOST_PAGES))
    shown = names[start:end]
    result: Json = {"prompts": [_entry(name, prompts[name]) for name in shown]}
    if end < len(names):
        result["nextCursor"] = urlsafe_b64encode((_CURSOR_PREFIX + shown[-1]).encode()).decode()
    return result


def prompt_result(rendered: RenderedPrompt, protocol_version: str) -> Json:
    """The result of `prompts/get`: one block to a message, and no system role."""
    messages = []
    for message in rendered.messages:
        is_system = message.role == "system"
        for number, part in enumerate(message.parts):
            block = _block(part, protocol_version)
            if part.annotations:
                block["annotations"] = _annotations(part.annotations)
            if is_system:
                block["_meta"] = {ROLE_MARK: "system"}
            if number:
                block.setdefault("_meta", {})[CONTINUES_MARK] = True
            messages.append({"role": "user" if is_system else message.role, "content": block})
    return stated(description=rendered.description, messages=messages)


def _name_in(cursor: str) -> str:
    try:
        text = urlsafe_b64decode(cursor).decode()
    except ValueError:
        text = ""
    if not text.startswith(_CURSOR_PREFIX):
        raise ArgumentError("the cursor is not one that this server gave.")
    return text.removeprefix(_CURSOR_PREFIX)


def _entry(name: str, prompt: PromptInfo) -> Json:
    details = stated(
        tags=list(prompt.tags) or None, version=prompt.version, deprecated=prompt.deprecated or None
    )
    return stated(
        name=name,
        title=prompt.title,
        description=prompt.description,
        arguments=[
            stated(name=each.name, description=each.description, required=each.required)
            for each in prompt.arguments
        ],
        _meta=details or None,
    )


def _block(part: Part, protocol_version: str) -> Json:
    # Clients reject a whole result over one URI that is not absolute.
    uri = part.uri if part.uri and _ABSOLUTE_URI.match(part.uri) else None
    if isinstance(part, Text):
        if uri is None or not part.text.startswith(heading := resource_heading(uri)):
            return {"type": "text", "text": part.text}
        resource = stated(uri=uri, mimeType=part.mime_type, text=part.text[len(heading) :])
        return {"type": "resource", "resource": resource}
    if uri is None and isinstance(part, Image):
        return {"type": "image", "data": part.base64, "mimeType": part.mime_type}
    if uri is None and isinstance(part, Audio) and protocol_version != _BEFORE_AUDIO:
        return {"type": "audio", "data": part.base64, "mimeType": part.mime_type}
    uri = uri or f"attachment:///{quote(part.filename)}"
    resource = {"uri": uri, "mimeType": part.mime_type, "blob": part.base64}
    return {"type": "resource", "resource": resource}


def _annotations(hints: Annotations) -> Json:
    """The hints that the specification allows."""
    priority = hints.priority
    return stated(
        audience=[role for role in hints.audience if role in ("user", "assistant")] or None,
        priority=priority if priority is not None and 0 <= priority <= 1 else None,
        lastModified=hints.last_modified,
    )
