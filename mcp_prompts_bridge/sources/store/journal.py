"""A store is a journal of changes that only grows. Its state is what they add up to."""

import json
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import islice
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from ..._change import Action, Change
from ..._errors import BridgeError, StoreError

if TYPE_CHECKING:
    from ...definitions import Definition


class Stored:
    """A prompt as JSON. It is parsed when first needed, and only once."""

    def __init__(self, text: str):
        self.text = text

    @cached_property
    def parsed(self) -> "Definition":
        from ...definitions import parse_definition

        try:
            return parse_definition(json.loads(self.text))
        except (BridgeError, ValueError) as error:
            raise StoreError(f"the store holds a prompt that cannot be read: {error}") from None

    @cached_property
    def includes(self) -> tuple[str, ...]:
        """The names of the prompts that it includes. Most can tell without being parsed."""
        from ...definitions.model import Include

        steps = self.parsed.steps if '"include"' in self.text else ()
        return tuple(step.name for step in steps if isinstance(step, Include))

    def __reduce__(self) -> tuple[Any, ...]:
        return Stored, (self.text,)


class Record(NamedTuple):
    """A change as it is kept."""

    action: Action
    server: str
    name: str
    version: str | None = None
    definition: Stored | None = None
    number: int = 0
    at: str = ""
    actor: str = ""
    stamp: str = ""
    """Random, so that a journal which was restored or replaced cannot pass for the old one."""

    def as_change(self) -> Change:
        from datetime import datetime

        at = datetime.fromisoformat(self.at)
        definition = json.loads(self.definition.text) if self.definition else None
        subject = (self.server, self.name, self.version)
        return Change(self.number, at, self.actor, self.action, *subject, definition)


class State(NamedTuple):
    """The records that are in force after the one with this number and stamp."""

    number: int = 0
    stamp: str = ""
    prompts: Mapping[str, Mapping[str | None, Record]] = {}
    """By name and version. While no prompt changes, this stays the same object."""
    disabled: Mapping[tuple[str, str], Record] = {}
    """By server and name. Likewise."""

    def after(self, records: Iterable[Record]) -> "State":
        """This state with later records applied."""
        prompts, disabled = dict(self.prompts), dict(self.disabled)
        number, stamp = self.number, self.stamp
        prompts_changed = disabled_changed = False
        for record in records:
            number, stamp = record.number, record.stamp
            if record.action in ("enable", "disable"):
                disabled_changed = True
                if record.action == "disable":
                    disabled[record.server, record.name] = record
                else:
                    disabled.pop((record.server, record.name), None)
            else:
                prompts_changed = True
                versions = dict(prompts.pop(record.name, {}))
                if record.action == "remove":
                    versions.pop(record.version, None)
                else:
                    versions[record.version] = record
                if versions:
                    prompts[record.name] = versions
        return State(
            number,
            stamp,
            prompts if prompts_changed else self.prompts,
            disabled if disabled_changed else self.disabled,
        )

    def definitions(self, names: Iterable[str] | None = None) -> list["Definition"]:
        """Every version of these prompts, or of all, in an order that all processes share."""
        names = self.prompts if names is None else names
        records = [record for name in names for record in self.prompts[name].values()]
        records.sort(key=attrgetter("number"))
        return [record.definition.parsed for record in records if record.definition]

    def ended_by(self, record: Record) -> Record | None:
        """The record in force whose place `record` takes."""
        if record.action in ("enable", "disable"):
            return self.disabled.get((record.server, record.name))
        return self.prompts.get(record.name, {}).get(record.version)


Plan: TypeAlias = Callable[[State], list[Record]]
"""Decides what to append to a journal in this state, or raises."""


class Journal(Protocol):
    """Keeps records. Every method may block, and raises only `BridgeError`."""

    def read(self, known: State) -> State:
        """The present state: `known` itself if nothing has changed."""

    def append(self, known: State, plan: Plan) -> State:
        """With all other writers shut out, append what `plan` makes of the present state."""

    def history(self, name: str | None, server: str | None, limit: int | None) -> list[Record]:
        """The matching records, newest first."""

    def release(self, *, forked: bool = False) -> None:
        """Let go of connections. After a fork they are the parent's, and stay open."""


class MemoryJournal:
    """The journal of a bridge without `store=`."""

    def __init__(self, records: Iterable[Record] = ()):
        self._records = list(records)
        self._writing = threading.Lock()

    def read(self, known: State) -> State:
        later = self._records[known.number :]
        return known.after(later) if later else known

    def append(self, known: State, plan: Plan) -> State:
        with self._writing:
            state = self.read(known)
            records = plan(state)
            self._records += records
        return state.after(records)

    def history(self, name: str | None, server: str | None, limit: int | None) -> list[Record]:
        newest_first = reversed(self._records)
        matches = (r for r in newest_first if name in (None, r.name) and server in (None, r.server))
        return list(islice(matches, limit))

    def release(self, *, forked: bool = False) -> None:
        if forked:
            self._writing = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return MemoryJournal, (self._records,)
