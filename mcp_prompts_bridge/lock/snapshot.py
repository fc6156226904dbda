"""Ask the sources what their prompts say now."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from .._errors import BridgeError
from .._steps import Step, run, together
from ..pipeline.policy import is_denied
from ..pipeline.resolve import Found
from ..pipeline.servers import Sources, survey
from ..sources import Freshness
from .conceal import Concealer
from .entry import Entry, Key, definition_of, is_undescribed
from .samples import Arguments, Render, Sampler, configured_samples, locked_arguments

if TYPE_CHECKING:
    from .._bridge import Bridge

T = TypeVar("T")

# Why a prompt is locked by definition only.
REJECTS = "it rejects its samples"
VARIES = "it answered differently twice"
TURNED_OFF = "its samples are turned off in the config"

_AT_ONCE = 8


@dataclass(slots=True)
class Inventory:
    """The prompts that policy admits, each ready to be sampled."""

    samplers: dict[Key, Sampler] = field(default_factory=dict)
    disabled: frozenset[tuple[str, str]] = frozenset()
    """Servers and names. These cannot be rendered, so their entries are left as they are."""


@dataclass(slots=True)
class Snapshot:
    """One prompt, and what it answered."""

    sampler: Sampler
    definition: dict[str, object]
    renders: Sequence[Render] = ()
    definition_only: str | None = None

    def entry(self) -> Entry:
        """What may be written down or printed."""
        sampler = self.sampler
        definition = sampler.concealer.definition(self.definition)
        if self.definition_only:
            return Entry(definition, (), self.definition_only)
        configured = configured_samples(sampler.found, sampler.limits) or ()
        values = {value for sample in configured for value in sample.values()}
        return Entry(definition, tuple(sampler.concealer.sample(*r, values) for r in self.renders))


@contextmanager
def inventory_of(bridge: "Bridge", server: str | None) -> Iterator[Inventory]:
    """The bridge's catalog over new connections, with no cache, guard or lock in between."""
    sources = Sources(bridge._settings, bridge._store)
    limits = bridge._settings.limits
    try:
        inventory = Inventory(disabled=frozenset(run(sources.disabled())))
        for view in run(survey(sources.select(server), Freshness.NEW)).values():
            if isinstance(view, BridgeError):
                raise view
            concealer = run(Concealer.for_server(view.server.settings))
            for name, versions in view.listing.versions.items():
                if is_denied(view.server, name) or (view.server.name, name) in inventory.disabled:
                    continue
                for prompt in versions:
                    found = Found(*view, prompt, None)
                    sampler = Sampler(found, limits, concealer.knowing(prompt))
                    inventory.samplers[Key.of(prompt)] = sampler
        yield inventory
    finally:
        run(sources.close())


def for_each(samplers: Mapping[Key, Sampler], work: Callable[[Key], Step[T]]) -> dict[Key, T]:
    """Do `work` for each prompt: for those of servers, a few at a time."""
    remote = [key for key, sampler in samplers.items() if sampler.found.server.is_remote]
    outcomes: dict[Key, T] = {}
    for start in range(0, len(remote), _AT_ONCE):
        batch = remote[start : start + _AT_ONCE]
        for key, outcome in zip(batch, run(together(list(map(work, batch)))), strict=True):
            if isinstance(outcome, BridgeError):
                raise outcome
            outcomes[key] = outcome
    return {key: outcomes[key] if key in outcomes else run(work(key)) for key in samplers}


async def take_snapshot(sampler: Sampler, locked: Entry | None, *, repeat: bool) -> Snapshot:
    """Sample a prompt: to `repeat` the samples of its `locked` entry, or else afresh."""
    found = sampler.found
    if is_undescribed(found):
        snapshot = Snapshot(sampler, locked.definition if locked else {})
    else:
        snapshot = Snapshot(sampler, definition_of(found.info))
    given = _given_samples(sampler, locked, repeat)
    if given is None:
        snapshot.definition_only = TURNED_OFF
        return snapshot
    if given:
        snapshot.renders = [r for sample in given if (r := await sampler.filled(sample))]
    else:
        snapshot.renders = await sampler.generated()
    if len(snapshot.renders) < max(len(given), 1):
        snapshot.definition_only = REJECTS
    return snapshot


def _given_samples(sampler: Sampler, locked: Entry | None, repeat: bool) -> list[Arguments] | None:
    """The arguments to sample with. Empty if they are to be made up; None if samples are off."""
    found = sampler.found
    given = configured_samples(found, sampler.limits)
    # An undescribed version keeps its locked samples, since nothing says what it takes.
    if locked and locked.samples and (repeat or (is_undescribed(found) and given is not None)):
        earlier = [locked_arguments(sample, found, sampler.limits) for sample in locked.samples]
        if None not in earlier:
            given = [arguments for arguments in earlier if arguments is not None]
    if given is None or is_undescribed(found):
        return given
    declared = {argument.name for argument in found.info.arguments}
    return [{k: v for k, v in sample.items() if k in declared} for sample in given]
