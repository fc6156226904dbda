"""The prompts of one file."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._documents import YAML_SUFFIXES, located, parse_documents, read_text, split_front_matter
from .._documents.values import Placed, as_list
from .._errors import ConfigError, LimitError
from .._settings import Limits
from .attachments import Attachments
from .model import Definition
from .parsing import KEYS, build_definition, label

_MARKDOWN = (".md", ".markdown")
SUFFIXES = (".json", ".jsonc", *YAML_SUFFIXES, *_MARKDOWN)


def read_file(path: Path, attachments: Attachments, limits: Limits) -> list[Definition] | None:
    """The file's prompts, or None if it is blank."""
    with located(file := str(path)):
        suffix = path.suffix.lower()
        if suffix not in SUFFIXES:
            raise ConfigError("a prompt file's name ends with .json, .yaml or .md.")
        text = read_text(path, limits.file_bytes)
        name = re.sub(r"(?i)\.prompt$", "", path.stem)
        if suffix in _MARKDOWN:
            if text.isspace():
                return None
            stated = _from_markdown(*split_front_matter(text, limits.file_bytes))
            return [build_definition({"name": name} | stated, attachments, file)]
        if not (documents := parse_documents(text, suffix, limits.file_bytes)):
            return None
        entries = prompts_in(documents)
        if len(entries) > limits.prompts:
            raise LimitError(f"it has more prompts than Limits.prompts, {limits.prompts:,}.")
        implied = {"name": name} if len(entries) == 1 else {}
        definitions = []
        for number, entry in enumerate(entries, 1):
            with located(label(entry, f"prompt {number}"), entry):
                definitions.append(build_definition(implied | KEYS.read(entry), attachments, file))
        return definitions


def prompts_in(documents: list[Any]) -> list[Any]:
    """The mapping of each prompt in these JSON or YAML documents."""
    return [entry for document in documents for entry in _entries(document)]


def _from_markdown(front: dict[str, Any], body: str) -> dict[str, Any]:
    stated = KEYS.read(front)
    if not body:
        return stated
    if "template" in stated:
        raise ConfigError("the text below the front matter is the template. Remove 'template'.")
    if "messages" not in stated:
        return stated | {"template": body}
    last = {"role": stated.pop("role", "user"), "content": body}
    return stated | {"messages": [*as_list(stated["messages"]), last]}


def _entries(document: Any) -> Iterator[Any]:
    """One prompt, a list of them, or under `prompts` a list or a mapping by name."""
    if isinstance(document, dict):
        lists = [value for key, value in document.items() if key.strip().lower() == "prompts"]
        if lists and (len(lists) > 1 or document.keys() & {"template", "messages"}):
            raise ConfigError("it holds either one prompt or one list of 'prompts', not both.")
        if lists and isinstance(document := lists[0], dict):
            for name, entry in document.items():
                if isinstance(entry, Placed):
                    yield Placed({"name": name} | entry, entry.line)
                else:
                    yield {"name": name, "template": entry}
            return
    yield from (entry for entry in as_list(document) if entry != {})
