"""What each change of the catalog appends to the journal, and when it is refused."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..._content import utf8_size
from ..._errors import BridgeError, ConfigError, LimitError, PromptNotFoundError, suggest
from ..._settings import STORE, Limits
from ...definitions import PromptSet, parse_definition
from .. import version_order
from .journal import Record, State, Stored


def additions(prompts: Any, limits: Limits) -> list[Record]:
    """A checked record for one mapping, or for each of many."""
    is_many = isinstance(prompts, Iterable) and not isinstance(prompts, Mapping | str | bytes)
    mappings = list(prompts) if is_many else [prompts]
    if not mappings:
        raise ConfigError("there are no prompts to add.")
    _check_count(len(mappings), limits)
    records: dict[tuple[str, str | None], Record] = {}
    for number, mapping in enumerate(mappings, 1):
        try:
            definition = parse_definition(mapping)
        except BridgeError as error:
            error.reason = f"item {number}: {error.reason}" if len(mappings) > 1 else error.reason
            raise
        stored = Stored(json.dumps(definition.stated, ensure_ascii=False))
        stored.parsed = definition
        name, version = key = definition.name, definition.version
        if utf8_size(stored.text) > limits.file_bytes:
            reason = f"it is past Limits.file_bytes, which is {limits.file_bytes:,} bytes."
            raise LimitError(reason, prompt=name)
        if key in records:
            raise ConfigError("it is given twice. Give one another name or version.", prompt=name)
        records[key] = Record("add", STORE, name, version, stored)
    return list(records.values())


def add(new: Sequence[Record], replace: bool, limits: Limits, state: State) -> list[Record]:
    """The plan that adds, or replaces, what `additions` gave."""
    records = []
    for record in new:
        versions = state.prompts.get(record.name, {})
        if record.version is None and any(versions):
            reason = (
                f"it needs a version, or those in the store would hide it. {_offered(versions)}"
            )
            raise ConfigError(reason, prompt=record.name)
        if record.version not in versions:
            records.append(record)
        elif replace:
            records.append(record._replace(action="replace"))
        else:
            what = f"version {record.version!r}" if record.version else "it"
            reason = f"the store already has {what}. Give it a new version, or use replace=True."
            raise ConfigError(reason, prompt=record.name)
    after = state.after(records)
    _check_count(sum(map(len, after.prompts.values())), limits)
    _check_includes(after, limits)
    return records


def remove(names: Sequence[str], version: str | None, limits: Limits, state: State) -> list[Record]:
    """The plan that removes one version of each prompt, or all."""
    records = []
    for name in names:
        if (versions := state.prompts.get(name)) is None:
            reason = (
                f"the store has no such prompt.{suggest(name, state.prompts)} "
                "One of another source can be disabled, not removed."
            )
            raise PromptNotFoundError(reason, prompt=name)
        if version is not None and version not in versions:
            reason = f"the store has no version {version!r}. {_offered(versions)}"
            raise PromptNotFoundError(reason, prompt=name)
        removed = list(versions) if version is None else [version]
        records += [Record("remove", STORE, name, each) for each in removed]
        if len(removed) == len(versions):
            # Or else the next prompt of this name would start out disabled.
            records += switch([(STORE, name)], enabled=True, state=state)
    try:
        _check_includes(state.after(records), limits)
    except ConfigError as error:
        raise ConfigError(f"the removal would break {error.reason}") from None
    return records


def switch(prompts: Iterable[tuple[str, str]], enabled: bool, state: State) -> list[Record]:
    """The plan that enables or disables prompts, by server and name, unless they are so already."""
    return [
        Record("enable" if enabled else "disable", *prompt)
        for prompt in prompts
        if (prompt in state.disabled) == enabled
    ]


def _offered(versions: Iterable[str | None]) -> str:
    stated = sorted(filter(None, versions), key=version_order, reverse=True)
    return f"It has {', '.join(map(repr, stated))}." if stated else "It has no versions."


def _check_count(count: int, limits: Limits) -> None:
    if count > limits.prompts:
        raise LimitError(f"the store would pass Limits.prompts, which is {limits.prompts:,}.")


def _check_includes(state: State, limits: Limits) -> None:
    """Link the prompts that include or are included. No change can break the others."""
    involved: dict[str, None] = {}
    for name, versions in state.prompts.items():
        for record in versions.values():
            if record.definition and (included := record.definition.includes):
                involved |= dict.fromkeys((name, *included))
    # With one missing, linking all of them fails with a better suggestion.
    is_complete = involved.keys() <= state.prompts.keys()
    PromptSet(STORE, state.definitions(involved if is_complete else None), limits)
