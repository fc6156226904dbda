"""The management tools, under MCP Composer's names and parameters."""

from dataclasses import asdict
from typing import Any, ClassVar

from pydantic import Field, ValidationError

from .._documents.values import folded
from .._errors import ArgumentError, ConfigError
from .._info import PromptInfo
from .._settings import STORE
from .callers import Caller
from .directory import Directory
from .names import NameCollisionError
from .settings import Strict, problems
from .wire import Json, stated

_NAMES = Field(min_length=1, description="The prompts' names.")
_SERVER = Field(description='The name of a source, or "store".')


class Tool(Strict):
    """A tool's arguments. Its docstring is what clients show."""

    writes: ClassVar[bool] = False

    async def run(self, directory: Directory, caller: Caller) -> list[Any]:
        raise NotImplementedError


class AddPrompts(Tool):
    """Add prompts to the store: all of them, or none. Returns their names."""

    writes = True
    prompt_config: list[Json] | Json = Field(
        description="Prompts, each with name, template or messages, and optionally description, "
        "arguments, tags and version."
    )
    replace: bool = Field(False, description="Overwrite stored prompts of the same name.")

    async def run(self, directory: Directory, caller: Caller) -> list[Any]:
        given = self.prompt_config if isinstance(self.prompt_config, list) else [self.prompt_config]
        names = {name for mapping in given for name in _names_in(mapping)}
        # The catalog knows the sources' own names, but not the prefixed ones.
        for prompt in await directory.gather(directory.servers, include_disabled=True):
            name = directory.names.served(prompt.server, prompt.name)
            if name in names and name != prompt.name:
                raise NameCollisionError(f"The name {name!r} is taken by server {prompt.server!r}.")
        return await directory.bridge.catalog.aadd(
            given, replace=self.replace, skip_unavailable=True, actor=caller.name
        )


class RemovePrompts(Tool):
    """Remove prompts from the store. Returns their names."""

    writes = True
    prompts: list[str] = _NAMES
    server_id: str = Field(STORE, description='Only "store": other prompts can be disabled.')
    version: str | None = Field(None, description="Remove this version only.")

    async def run(self, directory: Directory, caller: Caller) -> list[Any]:
        if self.server_id != STORE:
            raise ArgumentError("only the store's prompts can be removed. Use disable_prompts.")
        catalog = directory.bridge.catalog
        return await catalog.aremove(self.prompts, version=self.version, actor=caller.name)


class _Switch(Tool):
    writes = True
    enables: ClassVar[bool]
    prompts: list[str] = _NAMES
    server_id: str = _SERVER

    async def run(self, directory: Directory, caller: Caller) -> list[Any]:
        catalog = directory.bridge.catalog
        switch = catalog.aenable if self.enables else catalog.adisable
        given = await self._by_own_name(directory)
        touched = await switch(list(given), server=self.server_id, actor=caller.name)
        return [given[name] for name in touched]

    async def _by_own_name(self, directory: Directory) -> dict[str, str]:
        """Each name as it was given, served or not, by the name that the source has for it."""
        prefix, given = directory.names.served(self.server_id, ""), {}
        known: set[str] = set()
        if prefix and any(name.startswith(prefix) for name in self.prompts):
            listed = await directory.prompts_of(self.server_id, include_disabled=True)
            known = {prompt.name for prompt in listed}
        for name in self.prompts:
            short = name.removeprefix(prefix)
            if short != name and {short, name} <= known:
                raise NameCollisionError(
                    f"The name {name!r} could mean two prompts. Say {short!r} or {prefix + name!r}."
                )
            given[name if name in known else short] = name
        return given


class EnablePrompts(_Switch):
    """Serve disabled prompts of one source again. Returns their names."""

    enables = True


class DisablePrompts(_Switch):
    """Stop listing and serving prompts of one source. Returns their names."""

    enables = False


class GetAllPrompts(Tool):
    """List the enabled prompts of every source that answers."""

    async def run(self, directory: Directory, caller: Caller) -> list[Any]:
        return await _described(directory, await directory.everything())


class ListPromptsPerServer(Tool):
    """List the enabled prompts of one source."""

    server_id: str = _SERVER

    async def run(self, directory: Directory, caller: Caller) -> list[Any]:
        prompts = await directory.bridge.alist_prompts(server=self.server_id)
        return await _described(directory, prompts)


class Criteria(Strict):
    """A prompt must pass all that are given."""

    name: str | None = Field(None, description="Part of the name, in any letter case.")
    description: str | None = Field(None, description="Part of the description.")
    tags: list[str] | str | None = Field(None, description="Tags that it must all have.")
    server_id: str | None = None
    include_disabled: bool = False
    all_versions: bool = False


class FilterPrompts(Tool):
    """List the prompts that match a name, a description or tags."""

    filter_criteria: Criteria

    async def run(self, directory: Directory, caller: Caller) -> list[Any]:
        criteria = self.filter_criteria
        filters = criteria.model_dump(exclude={"name", "server_id"})
        prompts: list[PromptInfo]
        if criteria.server_id is None:
            prompts = await directory.everything(**filters)
        else:
            prompts = await directory.bridge.alist_prompts(server=criteria.server_id, **filters)
        part = (criteria.name or "").casefold()
        named = [p for p in prompts if part in directory.names.served(p.server, p.name).casefold()]
        return await _described(directory, named)


class GetPromptUsage(Tool):
    """Calls, errors, cache hits and latency per prompt, since this process started."""

    async def run(self, directory: Directory, caller: Caller) -> list[Any]:
        return [
            {"name": directory.names.served(server, name), "server_id": server, **asdict(figures)}
            for (server, name), figures in sorted(directory.bridge.stats().items())
        ]


TOOLS: dict[str, type[Tool]] = {
    "add_prompts": AddPrompts,
    "remove_prompts": RemovePrompts,
    "enable_prompts": EnablePrompts,
    "disable_prompts": DisablePrompts,
    "get_all_prompts": GetAllPrompts,
    "list_prompts_per_server": ListPromptsPerServer,
    "filter_prompts": FilterPrompts,
    "get_prompt_usage": GetPromptUsage,
}


def tool_entries() -> list[Json]:
    """The tools as `tools/list` has them."""
    return [
        {
            "name": name,
            "description": tool.__doc__,
            "inputSchema": tool.model_json_schema(),
            "annotations": {"readOnlyHint": not tool.writes},
        }
        for name, tool in TOOLS.items()
    ]


async def call_tool(
    name: str, arguments: Any, directory: Directory, caller: Caller
) -> tuple[list[Any], str | None]:
    """An admin's call: its result and, for a change, where that was written."""
    try:
        tool = TOOLS[name].model_validate({} if arguments is None else arguments)
    except ValidationError as error:
        raise ArgumentError(f"the arguments of {name} are wrong: {problems(error)}") from None
    location = directory.bridge.catalog.location
    if tool.writes and location is None:
        raise ConfigError("the change would not last. Start the gateway with --store or a config.")
    return await tool.run(directory, caller), location if tool.writes else None


def _names_in(prompt: Json) -> list[str]:
    """The name of a prompt that is yet to be checked, under any spelling of the key."""
    return [str(value).strip() for key, value in prompt.items() if folded(key) == "name"]


async def _described(directory: Directory, prompts: list[PromptInfo]) -> list[Json]:
    entries = []
    for prompt in prompts:
        entry: Json = {
            "name": directory.names.served(prompt.server, prompt.name),
            "description": prompt.description or "",
            "server_id": prompt.server,
            "arguments": [stated(**asdict(argument)) for argument in prompt.arguments],
            "tags": prompt.tags,
            "enabled": prompt.enabled,
        }
        if written := await directory.names.definition(prompt):
            content = {key: written.stated.get(key) for key in ("include", "messages", "role")}
            entry |= {"template": written.template} | stated(**content)
        entries.append(entry | stated(title=prompt.title, version=prompt.version))
    return sorted(entries, key=lambda entry: entry["name"])
