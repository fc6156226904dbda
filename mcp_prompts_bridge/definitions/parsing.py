"""Check the mapping of one prompt, and compile it."""

from collections.abc import Mapping
from typing import Any

from .._documents import located
from .._documents.values import CONTROL, Keys, as_flag, as_list, as_text, as_words, is_enabled
from .._errors import ConfigError, suggest
from .._info import ArgumentInfo
from .arguments import argument_mapping, parse_arguments
from .attachments import Attachments
from .messages import Json, clean_messages, clean_role, compile_message
from .model import Definition, Include, Slot, Turn, templates_of
from .template import compile_template

_DETAILS = ("version", "deprecated", "tags")
KEYS = Keys(
    *("name", "title", "description", *_DETAILS, "metadata", "arguments"),
    *("template", "role", "include", "messages", "system", "enabled", "disabled"),
    # Without an alias, these three would be ignored like any other tool's key.
    aliases={"args": "arguments", "input_variables": "arguments", "system_prompt": "system"}
    # These are other tools' keys that look like slips.
    | dict.fromkeys(("rule", "roles", "templates", "session")),
    shared=True,
)
_METADATA = Keys(*_DETAILS, shared=True)


def parse_definition(mapping: Any) -> Definition:
    """The prompt that `mapping` defines. It comes from no file, so it can name no path."""
    with located(label(mapping, "the prompt")):
        return build_definition(KEYS.read(mapping), None)


def label(mapping: Any, nameless: str) -> str:
    """How an error points at the prompt."""
    name = mapping.get("name") if isinstance(mapping, Mapping) else None
    return f"prompt {name[:80]!r}" if name and isinstance(name, str) else nameless


def build_definition(
    stated: Json, attachments: Attachments | None, file: str | None = None
) -> Definition:
    """The definition for what `KEYS` has read."""
    if not is_enabled(stated):
        raise ConfigError("a prompt cannot turn itself off. Use `mcp-prompts disable`, or 'deny'.")
    clean = _details(stated)
    declared = parse_arguments(stated["arguments"]) if "arguments" in stated else None
    if declared is not None:
        clean["arguments"] = [argument_mapping(argument) for argument in declared.values()]
    clean |= _content(stated, attachments)
    steps = _steps(clean, declared or {})
    if declared is None:
        names = (name for template in templates_of(steps) for name in template.names)
        declared = {name: ArgumentInfo(name, required=True) for name in dict.fromkeys(names)}
    else:
        steps = _held_to(declared, steps, clean.get("template"))
    return Definition(
        name=clean["name"],
        version=clean.get("version"),
        title=clean.get("title"),
        description=clean.get("description"),
        tags=tuple(clean.get("tags", ())),
        deprecated=clean.get("deprecated", False),
        arguments=tuple(declared.values()),
        steps=steps,
        stated=clean,
        file=file,
    )


def _details(stated: Json) -> Json:
    details = _read_details(stated)
    if "metadata" in stated:
        with located("metadata"):
            for key, value in _read_details(_METADATA.read(stated["metadata"])).items():
                if details.setdefault(key, value) != value:
                    raise ConfigError(f"its {key} differs from the prompt's own.")
    if "name" not in details:
        raise ConfigError("it needs a name.")
    for key in ("name", "version"):
        if CONTROL.search(text := details.get(key, "")) or len(text) > 255:
            raise ConfigError(f"{key} must be one line of at most 255 visible characters.")
    return details


def _read_details(stated: Json) -> Json:
    if type(stated.get("version")) is float:  # One from a file is a Number, and keeps its spelling.
        raise ConfigError('version must be text, such as "1.10". As a number, that would be 1.1.')
    details: Json = {
        key: text
        for key in ("name", "version", "title", "description")
        if key in stated and (text := as_text(key, stated[key]).strip())
    }
    if "tags" in stated and (tags := as_words("tags", stated["tags"])):
        details["tags"] = list(dict.fromkeys(tags))
    if "deprecated" in stated:
        details["deprecated"] = as_flag("deprecated", stated["deprecated"])
    return details


def _content(stated: Json, attachments: Attachments | None) -> Json:
    if "system" in stated:
        raise ConfigError("system text goes in 'messages', as {role: system, content: ...}.")
    content: Json = {}
    if "include" in stated:
        entries = as_list(stated["include"])
        includes = [e if isinstance(e, Mapping) else {"include": e} for e in entries]
        content["include"] = clean_messages(includes, attachments)
    if messages := clean_messages(stated.get("messages"), attachments):
        content["messages"] = messages
    if (template := as_text("template", stated.get("template", ""))).strip():
        content["template"] = template
    if "template" in content and messages:
        raise ConfigError("it has both 'template' and 'messages'. Keep one.")
    if not any(content.values()):
        raise ConfigError("it needs a 'template' or 'messages'.")
    if "role" in stated:
        if "template" not in content:
            raise ConfigError("'role' goes with 'template'. Each of 'messages' has its own.")
        content["role"] = clean_role(stated["role"])
    return content


def _steps(clean: Json, declared: Mapping[str, ArgumentInfo]) -> tuple[Turn | Include, ...]:
    steps = [compile_message(include, declared) for include in clean.get("include", ())]
    for number, message in enumerate(clean.get("messages", ()), 1):
        with located(f"message {number}"):
            steps.append(compile_message(message, declared))
    if "template" in clean:
        slot = Slot(compile_template(clean["template"], declared))
        steps.append(Turn(clean.get("role", "user"), (slot,)))
    return tuple(steps)


def _held_to(
    declared: Mapping[str, ArgumentInfo], steps: tuple[Turn | Include, ...], template: str | None
) -> tuple[Turn | Include, ...]:
    """The steps, provided that they use only declared arguments, and in one style of braces.

    A `template` that has its arguments in single braces is compiled again for those.
    """
    double = single = None  # An argument that is written in that style, for the error.
    for text in templates_of(steps):
        for name in text.names:
            if name not in declared:
                raise ConfigError(
                    f"{{{{ {name} }}}} is not among its arguments.{suggest(name, declared)} "
                    "For literal braces, write \\{{."
                )
            double = name
        if any("{" in piece for piece in text.pieces):
            names = compile_template(text.source, declared, single=True).names
            single = names[0] if names else single
    if single and double:
        raise ConfigError(
            f"it mixes {{{{ {double} }}}} with {{{single}}}. Use double braces for every argument."
        )
    if single and template and isinstance(last := steps[-1], Turn):
        slot = Slot(compile_template(template, declared, single=True))
        return (*steps[:-1], Turn(last.role, (slot,)))
    return steps
