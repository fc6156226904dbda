"""Hold each render to the lock. Nothing is ever served from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from .._errors import PolicyError, ServerUnavailableError
from .._flights import Flights
from .._info import PromptInfo
from .._settings import Limits
from .._telemetry import log
from ..pipeline.fetch import fetch
from ..pipeline.policy import DefinitionChanged
from ..pipeline.resolve import Found
from ..sources import Fetched, Listing, Source
from .entry import Entry, Key, definition_of, is_undescribed, messages_of
from .file import Lockfile
from .samples import REJECTIONS, locked_arguments

_ADVICE = "See what changed with `mcp-prompts check`, and accept it with `mcp-prompts lock`."


class LockRefusal(PolicyError):
    """The lock refused a prompt. The reason is for whoever keeps it, and may quote the server."""


class _ListingRefusal(LockRefusal, DefinitionChanged):
    """A refusal that a newer listing may lift."""


@dataclass(slots=True)
class _Record:
    """How one source, under one identity, has fared."""

    listing: Listing
    passed: set[tuple[str, str | None]] = field(default_factory=set)
    """Names and versions that agree with the lock, as of this listing."""
    failed: dict[Key, str] = field(default_factory=dict)
    """Why a sample was last refused. Neither a new listing nor an outage clears this."""


class Verifier:
    """Checks definitions and samples once per listing, and locked arguments at every render."""

    def __init__(self, lock: Lockfile, limits: Limits):
        self._entries: Mapping[Any, Entry] = lock.entries
        self._limits = limits
        self._records: WeakKeyDictionary[Source, _Record] = WeakKeyDictionary()
        self._flights: Flights[bool] = Flights()
        self._left_out: set[Key] = set()
        self._servers_of: dict[str, set[str]] = {}
        for key in lock.entries:
            self._servers_of.setdefault(key.name, set()).add(key.server)

    def check_name(self, server: str | None, name: str) -> None:
        """Refuse a name that the lock lacks. This is all that can be known without a listing."""
        servers = self._servers_of.get(name, set())
        if servers and (server is None or server in servers):
            return
        hint = f", which has that name under the server {min(servers)!r}" if servers else ""
        reason = f"it is not in the lockfile{hint}. Add it with `mcp-prompts lock`."
        raise LockRefusal(reason, server=server, prompt=name)

    async def check_definition(self, found: Found) -> Found:
        """Refuse a prompt whose definition or samples are not the locked ones.

        If the samples cannot be fetched, the result has an outage, so that nothing new is served.
        """
        prompt, record = found.info, self._records.get(found.source)
        if record is None:
            record = self._records.setdefault(found.source, _Record(found.listing))
        elif record.listing is not found.listing:
            record = self._records[found.source] = _Record(found.listing, failed=record.failed)
        elif (prompt.name, prompt.version) in record.passed:
            return found
        self.check_listed(found)
        key = Key.of(prompt)
        try:
            await self._flights.join(
                (found.listing, key),
                lambda: self._resample(found, record),
                landed=lambda: (prompt.name, prompt.version) in record.passed or None,
            )
        except ServerUnavailableError as outage:
            if key in record.failed:
                raise _refusal(prompt, record.failed[key]) from None
            return found._replace(outage=outage)
        return found

    async def fetch(self, found: Found, arguments: Mapping[str, str]) -> Fetched:
        """One live render. If its arguments are locked and it differs, the prompt is refused.

        This sits below the cache, so that what was refused is never kept.
        """
        fetched, prompt = await fetch(found, self._limits, arguments), found.info
        # A plain tuple, since making a Key would cost more than the rest of this.
        for sample in self._entries[prompt.server, prompt.name, prompt.version].samples:
            if sample.arguments == arguments and sample.messages != messages_of(fetched.rendered):
                raise self._failure(found, f"its messages differ from the lockfile's. {_ADVICE}")
        return fetched

    def shows(self, found: Found) -> bool:
        """Whether a listing may show the prompt. As a tool, its description reaches models."""
        try:
            self.check_listed(found)
        except LockRefusal as refusal:
            if (key := Key.of(found.info)) not in self._left_out:
                self._left_out.add(key)
                log.warning("Left out of the listing: %s", refusal)
            return False
        return True

    def check_listed(self, found: Found) -> None:
        """Refuse a prompt whose definition is not the locked one."""
        key = Key.of(found.info)
        self.check_name(key.server, key.name)
        if key not in self._entries:
            version = f"version {key.version!r}" if key.version else "unversioned form"
            reason = f"its {version} is not in the lockfile."
        elif is_undescribed(found) or self._entries[key].definition == definition_of(found.info):
            return
        else:
            reason = "its definition differs from the lockfile's."
        raise _ListingRefusal(f"{reason} {_ADVICE}", server=key.server, prompt=key.name)

    async def _resample(self, found: Found, record: _Record) -> bool:
        prompt, key = found.info, Key.of(found.info)
        for sample in self._entries[key].samples:
            arguments = locked_arguments(sample, found, self._limits)
            if arguments is None:
                reason = "its sample is locked as a digest. Give it in the server entry's samples."
                raise _refusal(prompt, reason)
            try:
                await self.fetch(found, arguments)
            except PolicyError as error:
                raise self._failure(found, error.reason) from None
            except REJECTIONS as error:
                reason = f"its locked sample no longer renders: {error.reason}"
                raise self._failure(found, reason) from None
        record.failed.pop(key, None)
        record.passed.add((prompt.name, prompt.version))
        return True

    def _failure(self, found: Found, reason: str) -> LockRefusal:
        prompt, record = found.info, self._records[found.source]
        record.passed.discard((prompt.name, prompt.version))
        record.failed[Key.of(prompt)] = reason
        return _refusal(prompt, reason)


def _refusal(prompt: PromptInfo, reason: str) -> LockRefusal:
    return LockRefusal(reason, server=prompt.server, prompt=prompt.name)
