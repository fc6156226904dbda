"""Read a prompt's `messages`: roles, content blocks and includes."""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from .._content import Part, Role, Text
from .._documents import located
from .._documents.values import Keys, as_list, as_number, as_text, as_words
from .._errors import ConfigError, ServerError, suggest
from .._results import parse_messages
from .arguments import spelt
from .attachments import Attachments
from .model import Include, Slot, Turn
from .template import compile_template

Json: TypeAlias = dict[str, Any]

_ROLES: dict[str, Role] = {"system": "system", "user": "user", "assistant": "assistant"}
_MESSAGE = Keys("role", "content", "include", "version", "arguments")
_BY_PATH = ("image", "audio", "file")
_BLOCK = Keys(
    *("type", "text", "path", *_BY_PATH, "data", "mimeType", "resource", "uri", "name"),
    "annotations",
    aliases=dict.fromkeys(("title", "description", "size")),
)
_RESOURCE = Keys("uri", "text", "blob", "mimeType")
_ANNOTATIONS = Keys("audience", "priority", "lastModified")


def clean_messages(stated: Any, attachments: Attachments | None) -> list[Json]:
    """The messages in one spelling, with MCP's own blocks in the place of paths."""
    messages = []
    for number, entry in enumerate(as_list(stated), 1):
        with located(f"message {number}", entry):
            messages.append(_message(entry, attachments))
    return messages


def clean_role(stated: Any) -> Role:
    """One of the three roles."""
    role = as_text("role", stated).strip().lower()
    if role not in _ROLES:
        raise ConfigError(f"there is no role {role!r:.40}.{suggest(role, _ROLES)}")
    return _ROLES[role]


def compile_message(message: Json, declared: Container[str]) -> Turn | Include:
    """The step for one of `clean_messages`."""
    if "include" in message:
        given = message.get("arguments", {}).items()
        arguments = {name: compile_template(text, declared) for name, text in given}
        return Include(message["include"], message.get("version"), arguments)
    return Turn(message["role"], tuple([_part(block, declared) for block in message["content"]]))


def _message(entry: Any, attachments: Attachments | None) -> Json:
    stated = _MESSAGE.read(entry)
    if stated.keys() == {"role", "content"}:
        if not (blocks := [_block(block, attachments) for block in as_list(stated["content"])]):
            raise ConfigError("its content is empty.")
        return {"role": clean_role(stated["role"]), "content": blocks}
    if "include" not in stated or stated.keys() & {"role", "content"}:
        raise ConfigError("it needs either 'role' and 'content', or 'include'.")
    given = stated.pop("arguments", {})
    if not isinstance(given, Mapping):
        raise ConfigError("the arguments of an include must map names to values.")
    include: Json = {key: as_text(key, value).strip() for key, value in stated.items()}
    arguments = {str(name): spelt(value) for name, value in given.items() if value is not None}
    return include | ({"arguments": arguments} if arguments else {})


def _block(block: Any, attachments: Attachments | None) -> str | Json:
    if not isinstance(block, Mapping):
        return as_text("content", block)
    stated = _BLOCK.read(block)
    resource, hints = stated.pop("resource", None), stated.pop("annotations", None)
    clean: Json = {key: as_text(key, value) for key, value in stated.items()}
    bodies = [key for key in ("text", "path", *_BY_PATH, "data", "uri") if key in clean]
    if len(bodies) + (resource is not None) != 1:
        raise ConfigError("a block needs exactly one of 'text', 'image', 'audio' and 'file'.")
    body = bodies[0] if bodies else "resource"
    kind = clean["type"] = clean.get("type", "file" if body == "path" else body).strip().lower()
    if body == "path" or body in _BY_PATH:
        if attachments is None:
            raise ConfigError("only a prompt file can name a path. Give the data in base64.")
        if kind not in _BY_PATH:
            raise ConfigError("a block with a path has the type 'image', 'audio' or 'file'.")
        clean = attachments.block(kind, clean[body], clean.get("mimeType"))
    elif resource is not None:
        clean["resource"] = {k: as_text(k, v) for k, v in _RESOURCE.read(resource).items()}
    if hints is not None:
        clean["annotations"] = _annotations(_ANNOTATIONS.read(hints))
    return clean["text"] if clean.keys() == {"type", "text"} and kind == "text" else clean


def _annotations(hints: Json) -> Json:
    readers = {"audience": as_words, "priority": as_number, "lastModified": as_text}
    return {key: readers[key](key, value) for key, value in hints.items()}


def _part(block: str | Json, declared: Container[str]) -> Slot | Part:
    if isinstance(block, str):
        return Slot(compile_template(block, declared))
    try:
        [part] = parse_messages({"messages": [{"role": "user", "content": block}]}, {})[0].parts
    except ServerError as error:
        raise ConfigError(error.reason.removeprefix("message 1 is malformed: ")) from None
    if isinstance(part, Text) and "blob" not in block.get("resource", ()):
        uri = compile_template(part.uri, declared) if part.uri else None
        return Slot(compile_template(part.text, declared), replace(part, text=""), uri)
    if part.uri and compile_template(part.uri, declared).names:
        raise ConfigError("only a resource with 'text' takes placeholders in its uri.")
    return part
