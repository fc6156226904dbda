"""The one path of a render.

resolve -> policy -> arguments -> input guards -> cached fetch and links -> lock
        -> fallback -> as_system -> output guards
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any

from .._errors import ArgumentError, BridgeError, ServerError, ServerUnavailableError
from .._info import Filter, PromptInfo, PromptList
from .._prompt import Prompt, merged
from .._rendered import RenderedPrompt
from .._server import Server
from .._settings import Settings
from .._stats import Stats
from .._telemetry import Observation, is_observed, log
from ..sources.store import Store
from . import policy
from .arguments import check_names, encoded
from .as_system import with_system_role
from .cache import Cache
from .fallback import Standby, render_fallback
from .fetch import fetch
from .guarding import guard_input, guard_output
from .listing import list_prompts
from .resolve import Found, Resolver
from .servers import Sources

if TYPE_CHECKING:
    from ..lock.verify import Verifier


@dataclass(slots=True)
class _Call:
    """One render, and the server that it has turned out to be for."""

    prompt: Prompt
    values: dict[str, Any]
    standby: Standby | None
    server: Server | None = None

    def values_for(self, info: PromptInfo) -> dict[str, Any]:
        """The values, with those on offer that the prompt declares."""
        offered = self.standby.values if self.standby else {}
        return merged(self.values, {a.name: offered.get(a.name) for a in info.arguments})


class Pipeline:
    """A bridge's live state, and the steps that use it."""

    def __init__(self, settings: Settings, store: Store, stats: Stats):
        self.sources = Sources(settings, store)
        self._resolve = Resolver(self.sources).resolve
        self._settings = settings
        self._stats = stats
        self._cache = Cache(settings.limits.cache_bytes)
        self._deprecations_told: set[tuple[str, str, str | None]] = set()
        self.lock: Verifier | None = None
        if settings.lock is not None:
            from ..lock import verify

            self.lock = verify.Verifier(settings.lock, settings.limits)

    async def render(
        self,
        prompt: Prompt,
        values: Mapping[str, Any] | None,
        standby: Standby | None = None,
    ) -> RenderedPrompt:
        """Take one prompt down the path. With `standby`, it is another's fallback."""
        call = _Call(prompt, merged(prompt.arguments, values), standby)
        observation = Observation(prompt.name) if is_observed() else None
        started = perf_counter()
        try:
            try:
                rendered = await self._from_source(call)
            except ServerUnavailableError as outage:
                if prompt.fallback is None:
                    raise
                rendered = await self._from_fallback(call, outage)
            if prompt.as_system:
                rendered = with_system_role(rendered, prompt.as_system)
            if guards := (call.server or self._settings).guards:
                rendered = await guard_output(standby.own(guards) if standby else guards, rendered)
        except BaseException as error:
            self._account(call, error, perf_counter() - started, observation)
            raise
        self._account(call, rendered, perf_counter() - started, observation)
        return rendered

    async def info(self, prompt: Prompt) -> PromptInfo:
        """The listing's entry for a prompt that policy and the lock admit."""
        found = await self._resolve(prompt)
        if self.lock:
            self.lock.check_listed(found)
        return found.info

    async def list_prompts(self, wanted: Filter, skip_unavailable: bool) -> PromptList:
        """The catalog, filtered."""
        return await list_prompts(self.sources, self.lock, wanted, skip_unavailable)

    async def complete(self, prompt: Prompt, argument: str, prefix: str) -> list[str]:
        """Suggestions for one argument. What is typed leaves as an argument does, guards first."""
        values = encoded({**prompt.arguments, argument: prefix}, self._settings.limits)
        found = await self._resolve(prompt)
        try:
            check_names(found, values, partial=True)
        except ArgumentError:
            found = await self._resolve(prompt, renew=True)
            check_names(found, values, partial=True)
        if self.lock:
            found = await self.lock.check_definition(found)
        if found.outage:
            raise found.outage
        values = await guard_input(found.server.guards, found.info, values)
        prefix = values.pop(argument, "")
        return await found.source.complete(found.info, argument, prefix, values)

    async def close(self) -> None:
        """End the connections of every source."""
        await self.sources.close()

    async def _from_source(self, call: _Call) -> RenderedPrompt:
        found = await self._resolve(call.prompt, cache_first=True)
        try:
            return await self._from_found(call, found)
        except (ArgumentError, ServerError, policy.DefinitionChanged):
            # The listing may be out of date, in which case a new one explains or cures this.
            if found.outage or not found.server.is_remote:
                raise
            renewed = await self._resolve(call.prompt, renew=True)
            if renewed.info == found.info:
                raise
        return await self._from_found(call, renewed)

    async def _from_found(
        self, call: _Call, found: Found, arguments: dict[str, str] | None = None
    ) -> RenderedPrompt:
        server = call.server = found.server
        limits, lock = self._settings.limits, self.lock
        if lock:
            found = await lock.check_definition(found)
        if found.info.deprecated:
            self._tell_deprecation(found.info)
        if arguments is None:
            values = call.values_for(found.info) if call.standby else call.values
            arguments = encoded(values, limits)
            check_names(found, arguments)
            if server.guards:
                arguments = await guard_input(server.guards, found.info, arguments)
        live = partial(lock.fetch, found) if lock else partial(fetch, found, limits)
        if ttl := server.ttl(call.prompt.ttl):
            if rendered := await self._cache.get(found, arguments, ttl, live):
                return rendered
            renewed = await self._resolve(call.prompt, renew=True)
            still_checked = arguments if renewed.info == found.info else None
            return await self._from_found(call, renewed, still_checked)
        return (await live(arguments)).rendered

    async def _from_fallback(self, call: _Call, outage: ServerUnavailableError) -> RenderedPrompt:
        prompt = call.prompt
        if call.server is None:
            # The prompt could not be looked up, but what policy says about its name still holds.
            candidates = self.sources.select(prompt.server)
            policy.check_unresolved(candidates, prompt.name, await self.sources.disabled())
            call.server = self.sources.by_name.get(outage.server or "")
            if self.lock:
                self.lock.check_name(prompt.server, prompt.name)
        values, guards = call.standby or Standby({}, ())
        guards += (call.server or self._settings).guards
        return await render_fallback(prompt, Standby(merged(call.values, values), guards), outage)

    def _tell_deprecation(self, prompt: PromptInfo) -> None:
        key = (prompt.server, prompt.name, prompt.version)
        if key not in self._deprecations_told:
            self._deprecations_told.add(key)
            log.warning("prompt %r of server %r is deprecated.", prompt.name, prompt.server)

    def _account(
        self,
        call: _Call,
        outcome: RenderedPrompt | BaseException,
        seconds: float,
        observation: Observation | None,
    ) -> None:
        server = call.server
        if isinstance(outcome, BridgeError):
            outcome.prompt = outcome.prompt or call.prompt.name
            outcome.server = outcome.server or (server.name if server else call.prompt.server)
            server = server or self.sources.by_name.get(outcome.server or "")
        kind = outcome.origin if isinstance(outcome, RenderedPrompt) else "error"
        self._stats.record(server.name if server else "", call.prompt.name, kind, seconds)
        if observation:
            observation.end(server.attributes() if server else {}, outcome, seconds)
