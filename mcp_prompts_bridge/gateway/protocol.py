"""The MCP server: the SDK's, with a handler for each method."""

import asyncio
import json
from typing import Any, TypeAlias

from mcp import MCPError, types
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, PromptsListChanged

from .._bridge import Bridge
from .._errors import BridgeError, ServerUnavailableError
from .._prompt import Prompt
from .._results import UNAVAILABLE_MARK
from .._telemetry import is_observed
from .._version import __version__
from . import wire
from .callers import SCOPE_KEY, Caller
from .changes import Changes
from .directory import Directory
from .failures import for_admin, for_reader, unknown_prompt
from .management import TOOLS, call_tool, tool_entries
from .wire import Json

_Context: TypeAlias = ServerRequestContext[Any, Any]

_MOST_COMPLETIONS = 100
_RESULT: Json = {"resultType": "complete"}
# Callers see different prompts, and any of them may change at any moment.
_LISTING = _RESULT | {"ttlMs": 0, "cacheScope": "private"}


class PromptServer(Server[Any]):
    """Serves a bridge to the caller of each HTTP request, or over stdio to the `local` one.

    Handlers return plain JSON, which the SDK checks against the caller's protocol version.
    """

    def __init__(self, bridge: Bridge, local: Caller | None = None):
        super().__init__("mcp-prompts-bridge", version=__version__)
        self.directory = Directory(bridge)
        self.changes = Changes(self.directory)
        self._local = local
        self._tracing = self.middleware.pop()
        self.middleware.append(self._traced)
        handlers: list[tuple[str, Any, Any]] = [
            ("prompts/list", types.PaginatedRequestParams, self._list_prompts),
            ("prompts/get", types.GetPromptRequestParams, self._get_prompt),
            ("completion/complete", types.CompleteRequestParams, self._complete),
            ("subscriptions/listen", types.SubscriptionsListenRequestParams, self._listen),
            ("tools/list", types.PaginatedRequestParams, self._list_tools),
            ("tools/call", types.CallToolRequestParams, self._call_tool),
        ]
        for method, params, handler in handlers:
            self.add_request_handler(method, params, handler)
        if local:
            self.add_notification_handler(
                "notifications/initialized", types.NotificationParams, self._announce_changes
            )

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(prompts_changed=True))

    async def _traced(self, ctx: _Context, call_next: CallNext) -> HandlerResult:
        # Even a span that nobody records takes time.
        return await (self._tracing(ctx, call_next) if is_observed() else call_next(ctx))

    def _caller(self, ctx: _Context) -> Caller:
        request: Any = ctx.request
        return self._local or request.scope[SCOPE_KEY]

    async def _prompt(self, ctx: _Context, name: str, arguments: dict[str, str] | None) -> Prompt:
        if not self._caller(ctx).sees(name):
            raise unknown_prompt(name)
        place = await self.directory.locate(name)
        return self.directory.bridge.prompt(place.name, arguments, server=place.server)

    async def _list_prompts(self, ctx: _Context, params: types.PaginatedRequestParams) -> Json:
        caller = self._caller(ctx)
        try:
            prompts = (await self.directory.index()).prompts
            page = wire.page(prompts, params.cursor, caller.sees) | _LISTING
        except BridgeError as error:
            raise for_reader(error) from None
        for server, failure in self.directory.down.items():
            prefix = self.directory.names.served(server, "")
            if isinstance(failure, ServerUnavailableError) and caller.may_see_under(prefix):
                page["_meta"] = {UNAVAILABLE_MARK: True}
        return page

    async def _get_prompt(self, ctx: _Context, params: types.GetPromptRequestParams) -> Json:
        try:
            rendered = await (await self._prompt(ctx, params.name, params.arguments)).arender()
        except BridgeError as error:
            raise for_reader(error, params.name) from None
        return wire.prompt_result(rendered, ctx.protocol_version) | _RESULT

    async def _complete(self, ctx: _Context, params: types.CompleteRequestParams) -> Json:
        if not isinstance(params.ref, types.PromptReference):
            raise MCPError(types.INVALID_PARAMS, "Only the arguments of prompts can be completed.")
        chosen = params.context.arguments if params.context else None
        try:
            prompt = await self._prompt(ctx, params.ref.name, chosen)
            values = await prompt.acomplete(params.argument.name, params.argument.value)
        except BridgeError as error:
            raise for_reader(error, params.ref.name) from None
        shown = values[:_MOST_COMPLETIONS]
        return {"completion": {"values": shown, "hasMore": shown != values}} | _RESULT

    async def _listen(
        self, ctx: _Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        # A bus to each stream, because a caller hears only of the prompts that it may see.
        bus = InMemorySubscriptionBus()
        stream = ListenHandler(bus)

        async def relay() -> None:
            async for _ in signals:
                await bus.publish(PromptsListChanged())
            stream.close()

        with self.changes.listening(self._caller(ctx)) as signals:
            relaying = asyncio.create_task(relay())
            try:
                return await stream(ctx, params)
            finally:
                relaying.cancel()

    async def _announce_changes(self, ctx: _Context, params: types.NotificationParams) -> None:
        """Before 2026-07-28, a stdio client is told without having asked."""
        with self.changes.listening(self._caller(ctx)) as signals:
            async for _ in signals:
                await ctx.session.send_prompt_list_changed()

    async def _list_tools(self, ctx: _Context, params: types.PaginatedRequestParams) -> Json:
        tools = tool_entries() if self._caller(ctx).is_admin else []
        return {"tools": tools} | _LISTING

    async def _call_tool(self, ctx: _Context, params: types.CallToolRequestParams) -> Json:
        caller = self._caller(ctx)
        if not caller.is_admin or params.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {params.name!r:.200}")
        try:
            result, store = await call_tool(params.name, params.arguments, self.directory, caller)
        except BridgeError as error:
            return _text_result(for_admin(error)[1]) | {"isError": True}
        structured = {"structuredContent": wire.stated(result=result, store=store)}
        return _text_result(json.dumps(result, ensure_ascii=False)) | structured


def _text_result(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}]} | _RESULT
