"""One MCP server, under one identity, as a source of prompts."""

import asyncio
from collections.abc import Mapping
from itertools import islice
from math import inf
from time import monotonic
from typing import Any

from ..._content import Message, Part, wire_size
from ..._elicitation import Elicit, Unanswered, ask
from ..._errors import BridgeError, LimitError, ServerError, ServerUnavailableError
from ..._flights import Flights
from ..._info import PromptInfo
from ..._io_loop import spawn
from ..._rendered import RenderedPrompt
from ..._results import Links, parse_contents, parse_messages, text_or_none
from ..._settings import Limits, ServerSettings
from ..._steps import arun, in_background, on_io_loop, together
from ..._telemetry import log, trace_context
from .. import Fetched, Freshness, Listing
from .connection import Peer
from .endpoint import Endpoint
from .exchange import Json
from .listings import Pages

_LISTING_SECONDS = 60
_RELIST_PAUSE = 1
_MOST_ROUNDS = 10
_ROUND_PAUSE = 0.1
_LINKS_AT_ONCE = 8


class McpSource:
    """Lists and gets the prompts of a server."""

    def __init__(
        self,
        settings: ServerSettings,
        headers: Mapping[str, str],
        limits: Limits,
        elicit: Elicit | None,
    ):
        self.epoch = object()
        self._settings = settings
        self._limits = limits
        self._elicit = elicit
        self._questions_asked = 0
        self._listing: Listing | None = None
        self._good_until = {Freshness.KNOWN: inf}
        self._relist_at = -inf
        self._flights: Flights[Listing] = Flights()
        asker = self._ask_unprompted if elicit else None
        peer = Peer(settings, headers, limits.reply_bytes, self._changed, self._expire, asker)
        self._endpoint = Endpoint(peer)

    @property
    def patience(self) -> float | None:
        return self._endpoint.health.patience

    def listed(self, freshness: Freshness) -> Listing | None:
        return self._listing if monotonic() < self._good_until.get(freshness, -inf) else None

    async def listing(self, freshness: Freshness = Freshness.NEW) -> Listing:
        return await self._flights.join(
            self.epoch, self._list, landed=lambda: self.listed(freshness), patience=self.patience
        )

    def list_in_background(self) -> None:
        if monotonic() >= self._relist_at:
            self._relist_at = inf
            in_background(self._relist())

    async def get(self, prompt: PromptInfo, arguments: Mapping[str, str]) -> Fetched:
        params: Json = {"name": prompt.name, "arguments": dict(arguments)}
        meta = trace_context()
        if prompt.version and self._listing and prompt.name not in self._listing.unselectable:
            meta["fastmcp"] = {"version": prompt.version}
        if meta:
            params["_meta"] = meta
        asked_before = self._questions_asked
        try:
            result, had_rounds = await self._until_complete("prompts/get", params, prompt)
            messages = await self._messages(result, prompt)
        except BridgeError as error:
            error.server, error.prompt = prompt.server, prompt.name
            raise
        description = text_or_none(result.get("description")) or prompt.description
        rendered = RenderedPrompt(
            prompt.server, prompt.name, messages, version=prompt.version, description=description
        )
        return Fetched(rendered, had_rounds or self._questions_asked != asked_before)

    async def complete(
        self, prompt: PromptInfo, argument: str, prefix: str, arguments: Mapping[str, str]
    ) -> list[str]:
        params: Json = {
            "ref": {"type": "ref/prompt", "name": prompt.name},
            "argument": {"name": argument, "value": prefix},
            "context": {"arguments": dict(arguments)},
        }
        try:
            result = await self._request("completion/complete", params)
        except ServerError as error:
            # Servers of 2024-11-05 complete without declaring it, so all are asked.
            if error.code is None or self._endpoint.offers("completions"):
                raise
            return []
        completion = result.get("completion")
        values = completion.get("values") if isinstance(completion, dict) else None
        if not isinstance(values, list):
            reason = "its completion has no list of values."
            raise ServerError(reason, server=prompt.server, prompt=prompt.name)
        return [text for text in map(text_or_none, values) if text is not None]

    async def close(self) -> None:
        await on_io_loop(self._endpoint.close())

    def retire(self) -> None:
        """Close once the calls in flight have ended, however long they take."""
        spawn(self._endpoint.retire())

    def _changed(self) -> None:
        self.epoch = object()
        self._expire()

    def _expire(self) -> None:
        self._good_until = {Freshness.KNOWN: inf}

    async def _request(self, method: str, params: Json) -> Json:
        return await on_io_loop(self._endpoint.request(method, params)) or {}

    async def _relist(self) -> None:
        try:
            await self.listing()
        except ServerUnavailableError as outage:
            log.debug("A background listing failed: %s", outage)
        except BridgeError:
            self._changed()  # The next caller must meet this refusal, and not a cached render.
        finally:
            self._relist_at = monotonic() + _RELIST_PAUSE

    async def _list(self) -> Listing:
        epoch, pages = self.epoch, Pages(self._settings.name, self._limits.prompts)
        params: Json = {}
        while (page := await self._page(params)) is not None:
            if (cursor := pages.add(page)) is None:
                break
            params = {"cursor": cursor}
        listing = pages.listing()
        if epoch is self.epoch or self._listing is None:
            self._listing = listing
        if epoch is self.epoch:
            ttl, now = _LISTING_SECONDS if pages.ttl is None else pages.ttl, monotonic()
            # Zero is what SDKs send when nobody chose. It should not double each render.
            recent = now + (ttl or _LISTING_SECONDS)
            self._good_until |= {Freshness.CURRENT: now + ttl, Freshness.RECENT: recent}
        return listing

    async def _page(self, params: Json) -> Json | None:
        """One page; None from a server that has no prompts."""
        try:
            return await on_io_loop(self._endpoint.request("prompts/list", params, "prompts"))
        except ServerError as error:
            if error.code is None or params or self._endpoint.offers("prompts"):
                raise
            return None

    async def _until_complete(
        self, method: str, params: Json, prompt: PromptInfo
    ) -> tuple[Json, bool]:
        """The final result, and whether the server answered `input_required` on the way."""
        sent = params
        for _ in range(_MOST_ROUNDS):
            result = await self._request(method, sent)
            if result.get("resultType") != "input_required":
                return result, sent is not params
            sent = dict(params)
            if result.get("requestState") is not None:
                sent["requestState"] = result["requestState"]
            if requests := result.get("inputRequests"):
                sent["inputResponses"] = await self._answers(requests, prompt)
            else:
                await on_io_loop(asyncio.sleep(_ROUND_PAUSE))
        raise ServerError(f"it still asks for input after {_MOST_ROUNDS} rounds.")

    async def _answers(self, requests: Any, prompt: PromptInfo) -> Json:
        answers = {}
        for key, request in requests.items() if isinstance(requests, dict) else [("", None)]:
            match request:
                case {"method": "elicitation/create", "params": dict(params)} if self._elicit:
                    answers[key] = await ask(self._elicit, prompt.server, prompt.name, params)
                case {"method": "elicitation/create", "params": dict()}:
                    raise Unanswered("it asks for input. Give the bridge an elicit= callback.")
                case _:
                    raise Unanswered("it asks for sampling or roots, which are not offered.")
        return answers

    async def _ask_unprompted(self, params: Json) -> Json:
        """Answer a question of the older protocol, which comes as a request of its own."""
        assert self._elicit is not None
        self._questions_asked += 1
        return await arun(ask(self._elicit, self._settings.name, None, params))

    async def _messages(self, result: Json, prompt: PromptInfo) -> tuple[Message, ...]:
        """The result's messages, with the content of each link that the server offers."""
        links: Links = {}
        messages = parse_messages(result, links)
        if len(links) > self._limits.links:
            raise LimitError(f"it has {len(links)} links; Limits.links is {self._limits.links}.")
        if not links or not self._settings.trusted or self._endpoint.offers("resources") is False:
            return messages
        unread, limit, sizes = iter(list(links)), self._limits.reply_bytes, []
        at_once = 1  # The first shows how many the limit leaves room for.
        while batch := list(islice(unread, at_once)):
            contents = await together([self._read(uri, prompt) for uri in batch])
            for uri, content in zip(batch, contents, strict=True):
                if isinstance(content, BridgeError):
                    raise content
                links[uri] = content
                sizes.append(wire_size(content))
            if (room := limit - sum(sizes)) < 0:
                raise LimitError(f"its links hold more than Limits.reply_bytes, {limit:,}.")
            at_once = min(room // max(*sizes, 1) + 1, _LINKS_AT_ONCE)
        return parse_messages(result, links)

    async def _read(self, uri: str, prompt: PromptInfo) -> tuple[Part, ...]:
        """A linked resource's parts; none if the server does not offer it."""
        try:
            result, had_rounds = await self._until_complete("resources/read", {"uri": uri}, prompt)
        except ServerError as error:
            if error.code is None:
                raise
            message = "prompt %r of server %r has a link that the server does not read."
            log.info(message, prompt.name, prompt.server)
            return ()
        self._questions_asked += had_rounds
        return parse_contents(result, uri)
