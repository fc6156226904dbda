"""Read the pages of `prompts/list` into a listing."""

from dataclasses import replace
from typing import Any

from ..._errors import LimitError, ServerError
from ..._info import ArgumentInfo, PromptInfo
from ..._results import UNAVAILABLE_MARK, text_or_none
from ..._telemetry import log
from .. import Listing
from .exchange import Json

_MOST_IDLE_PAGES = 100


class Pages:
    """Gathers the pages of one listing."""

    def __init__(self, server: str, limit: int):
        self.ttl: float | None = None
        """The shortest lifetime, in seconds, that any page was given."""
        self._selectable: set[str] = set()
        """The prompts whose version a request can choose, in FastMCP's way."""
        self._server = server
        self._limit = limit
        self._prompts: dict[tuple[str, str | None], PromptInfo] = {}
        self._mentioned: dict[tuple[str, str | None], PromptInfo] = {}
        self._cursors: set[str] = set()
        self._idle_pages = 0
        self._malformed = 0
        self._is_partial = False

    def add(self, page: Json) -> str | None:
        """Take a page, and give the cursor of the next one. An empty cursor is not the end."""
        entries, cursor, ttl = page.get("prompts"), page.get("nextCursor"), page.get("ttlMs")
        if not isinstance(entries, list) or not isinstance(cursor, str | int | None):
            raise ServerError("its listing is malformed.", server=self._server)
        self._is_partial |= _object(page.get("_meta")).get(UNAVAILABLE_MARK) is True
        before = len(self._prompts)
        for entry in entries:
            self._add_entry(entry)
            if len(self._prompts) + len(self._mentioned) > self._limit:
                reason = f"it lists more prompts than Limits.prompts, which is {self._limit:,}."
                raise LimitError(reason, server=self._server)
        if isinstance(ttl, int | float):
            seconds = min(max(0, ttl), 1e12) / 1000
            self.ttl = seconds if self.ttl is None else min(self.ttl, seconds)
        if cursor is None:
            return None
        self._idle_pages = self._idle_pages + 1 if len(self._prompts) == before else 0
        if str(cursor) in self._cursors or self._idle_pages > _MOST_IDLE_PAGES:
            reason = "its listing never ends: a cursor repeats, or its pages bring nothing new."
            raise ServerError(reason, server=self._server)
        self._cursors.add(str(cursor))
        return str(cursor)

    def listing(self) -> Listing:
        """All that the pages held."""
        if self._malformed:
            message = "server %r lists %d malformed prompt(s), which are left out."
            log.warning(message, self._server, self._malformed)
        undescribed = {k: info for k, info in self._mentioned.items() if k not in self._prompts}
        return Listing(
            [*self._prompts.values(), *undescribed.values()],
            undescribed=undescribed,
            unselectable=(name for name, _ in self._prompts if name not in self._selectable),
            is_partial=self._is_partial,
        )

    def _add_entry(self, entry: Any) -> None:
        try:
            prompt = _prompt(self._server, entry)
        except ValueError:
            self._malformed += 1
            return
        self._prompts.setdefault((prompt.name, prompt.version), prompt)
        fastmcp = _object(_object(entry.get("_meta")).get("fastmcp"))
        if fastmcp.get("version") is not None:
            self._selectable.add(prompt.name)
            for version in _texts(fastmcp.get("versions")):
                if version != prompt.version:
                    other = replace(prompt, version=version, arguments=(), deprecated=False)
                    self._mentioned[prompt.name, version] = other


def _prompt(server: str, entry: Any) -> PromptInfo:
    name, arguments = _name(entry), entry.get("arguments") or []
    if not isinstance(arguments, list):
        raise ValueError
    meta = _object(entry.get("_meta"))
    details = entry | _object(entry.get("metadata")) | meta | _object(meta.get("fastmcp"))
    version = details.get("version")
    return PromptInfo(
        server,
        name,
        title=text_or_none(entry.get("title")),
        description=text_or_none(entry.get("description")),
        tags=_texts(details.get("tags")),
        version=text_or_none(str(version)) if isinstance(version, str | int | float) else None,
        deprecated=_is_true(details.get("deprecated")),
        arguments=tuple({each.name: each for each in map(_argument, arguments)}.values()),
    )


def _argument(entry: Any) -> ArgumentInfo:
    return ArgumentInfo(
        _name(entry),
        description=text_or_none(entry.get("description")),
        required=_is_true(entry.get("required")),
    )


def _name(entry: Any) -> str:
    if name := text_or_none(_object(entry).get("name")):
        return name
    raise ValueError


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(filter(None, map(text_or_none, value))) if isinstance(value, list) else ()


def _is_true(value: Any) -> bool:
    return value is True or (isinstance(value, str) and value.lower() == "true")
