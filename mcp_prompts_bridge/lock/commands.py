"""Lock a catalog, and check it against a lock."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from .._errors import ConfigError, PromptNotFoundError, suggest
from .diff import Difference, changes_between, counterparts
from .entry import Entry, Key, is_undescribed, messages_of
from .file import Lockfile, NothingToKeep, in_order, read_lock, save_lock
from .lint import Finding, date_warnings, lint
from .samples import Sampler, configured_samples
from .snapshot import REJECTS, VARIES, Inventory, Snapshot, for_each, inventory_of, take_snapshot

if TYPE_CHECKING:
    from .._bridge import Bridge

T = TypeVar("T")

# Long enough for a clock that shows seconds to move on.
_PAUSE = 1.05


class LockReport(NamedTuple):
    """What `write_lock` did."""

    locked: int
    """How many prompts it looked at. Each version counts."""
    changes: list[Difference]
    """How the file differs from the one that it replaced."""
    warnings: list[Finding]
    """Prompts that are locked by definition only, or that may not stay as they are."""


class CheckReport(NamedTuple):
    """What `check_lock` found."""

    checked: int
    changes: list[Difference]
    warnings: list[Finding]
    """Lint findings."""


def write_lock(
    bridge: "Bridge",
    path: str | os.PathLike[str],
    names: Iterable[str] = (),
    *,
    server: str | None = None,
) -> LockReport:
    """Lock every prompt; or only those of `names` or of `server`, keeping the other entries.

    If a source cannot be asked, it raises and writes nothing.
    """
    names = _name_set(names)
    is_whole = not names and server is None
    path = os.path.expanduser(path)
    try:
        old = read_lock(path)
    except NothingToKeep:
        if not is_whole and os.path.exists(path) and os.path.getsize(path):
            raise  # A merge conflict, whose other entries would be lost.
        old = Lockfile()
    with inventory_of(bridge, server) as inventory:
        is_wanted = _selection(inventory, old, names, server)
        samplers = _only(inventory.samplers, is_wanted)
        for sampler in samplers.values():
            _check_sample_names(sampler)
        snapshots = for_each(
            samplers, lambda k: take_snapshot(samplers[k], old.entries.get(k), repeat=False)
        )
        ended = time.monotonic()
    _sample_again(bridge, server, snapshots, ended + _PAUSE)

    fresh = {key: snapshot.entry() for key, snapshot in snapshots.items()}
    entries = _only(old.entries, lambda key: not is_wanted(key)) | fresh
    save_lock(Lockfile(entries, is_whole or old.is_complete), path)
    warnings = list(_unused_samples(bridge, inventory)) if is_whole else []
    for key in sorted(snapshots, key=in_order):
        if reason := snapshots[key].definition_only:
            advice = " Give it samples in its server's entry." if reason == REJECTS else ""
            warnings.append(Finding(*key, f"locked by definition only, because {reason}.{advice}"))
        else:
            warnings += date_warnings(snapshots[key])
    changes = changes_between(_only(old.entries, is_wanted), fresh) if old.entries else []
    return LockReport(len(fresh), changes, warnings)


def check_lock(
    bridge: "Bridge",
    path: str | os.PathLike[str],
    names: Iterable[str] = (),
    *,
    server: str | None = None,
) -> CheckReport:
    """Compare the catalog, or only the prompts of `names` or of `server`, with a lock, and lint it.

    Raises if the lock cannot be read or a source cannot be asked.
    """
    names = _name_set(names)
    lock = read_lock(path)
    with inventory_of(bridge, server) as inventory:
        is_wanted = _selection(inventory, lock, names, server)
        locked, samplers = _only(lock.entries, is_wanted), _only(inventory.samplers, is_wanted)
        if not (lock.is_complete or names):  # A prompt that this lock lacks is no news.
            known = {key.unversioned for key in locked}
            samplers = _only(samplers, lambda key: key.unversioned in known)
        earlier = {key: locked[old] for key, old in counterparts(locked, samplers).items()}
        snapshots = for_each(
            samplers, lambda k: take_snapshot(samplers[k], earlier.get(k), repeat=True)
        )
        findings = for_each(samplers, lambda key: lint(snapshots[key]))

    live = {key: snapshot.entry() for key, snapshot in snapshots.items()}
    remarks = {}
    for key, entry in earlier.items():
        if entry.definition_only:
            live[key] = Entry(live[key].definition, (), entry.definition_only)
        elif _has_new_sample(samplers[key], entry):
            remarks[key] = "the config has a sample that the lock lacks"
    warnings = [finding for key in sorted(findings, key=in_order) for finding in findings[key]]
    return CheckReport(len(live), changes_between(locked, live, remarks), warnings)


def _sample_again(
    bridge: "Bridge", server: str | None, snapshots: Mapping[Key, Snapshot], not_before: float
) -> None:
    """Ask servers again, later and anew, to expose clocks and whatever differs by process."""
    doubtful = {
        key
        for key, snapshot in snapshots.items()
        if snapshot.sampler.found.server.is_remote and not snapshot.definition_only
    }
    if not doubtful:
        return

    async def agrees(key: Key) -> bool:
        for arguments, rendered in snapshots[key].renders:
            again = await inventory.samplers[key].render(arguments)
            if not again or messages_of(again.rendered) != messages_of(rendered):
                return False
        return True

    with inventory_of(bridge, server) as inventory:
        time.sleep(max(0, not_before - time.monotonic()))
        agreed = for_each(_only(inventory.samplers, doubtful.__contains__), agrees)
    for key in doubtful:
        if not agreed.get(key):
            snapshots[key].definition_only = VARIES


def _name_set(names: Iterable[str]) -> set[str]:
    return {names} if isinstance(names, str) else set(names)


def _selection(
    inventory: Inventory, lock: Lockfile, names: Collection[str], server: str | None
) -> Callable[[Key], bool]:
    """Which prompts a command is about. A name that selects nothing is an error."""

    def is_wanted(key: Key) -> bool:
        return server in (None, key.server) and key.unversioned not in inventory.disabled

    known = {key.name for key in (*inventory.samplers, *lock.entries) if is_wanted(key)}
    for name in sorted(names):
        if name not in known:
            reason = f"there is no such enabled prompt.{suggest(name, sorted(known))}"
            raise PromptNotFoundError(reason, server=server, prompt=name)
    return lambda key: is_wanted(key) and (not names or key.name in names)


def _only(items: Mapping[Key, T], is_wanted: Callable[[Key], bool]) -> dict[Key, T]:
    return {key: item for key, item in items.items() if is_wanted(key)}


def _check_sample_names(sampler: Sampler) -> None:
    """Refuse a configured sample with an argument that no version of the prompt declares."""
    found = sampler.found
    versions = found.listing.versions[found.info.name]
    for sample in configured_samples(found, sampler.limits) or ():
        declared = [argument.name for version in versions for argument in version.arguments]
        stray = [name for name in sample if name not in declared]
        if stray and not any(is_undescribed(found._replace(info=v)) for v in versions):
            reason = f"its sample has the unknown argument {stray[0]!r}."
            reason += suggest(str(stray[0]), declared)
            raise ConfigError(reason, server=found.info.server, prompt=found.info.name)


def _unused_samples(bridge: "Bridge", inventory: Inventory) -> Iterable[Finding]:
    known = {key.unversioned for key in inventory.samplers} | inventory.disabled
    for server in bridge._settings.servers:
        for name in server.samples:
            if (server.name, name) not in known:
                advice = suggest(str(name), sorted(n for s, n in known if s == server.name))
                reason = f"the config has samples for it, but it is not in the catalog.{advice}"
                yield Finding(server.name, name, None, reason)


def _has_new_sample(sampler: Sampler, locked: Entry) -> bool:
    """Whether the config has a sample whose values no locked one has."""
    declared = {argument.name for argument in sampler.found.info.arguments}

    def is_locked(given: Mapping[str, str]) -> bool:
        return any(
            all(sample.arguments.get(name) == given[name] for name in declared & given.keys())
            for sample in locked.samples
        )

    return not all(map(is_locked, configured_samples(sampler.found, sampler.limits) or ()))
