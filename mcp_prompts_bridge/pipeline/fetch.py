"""Get a prompt from its source, and hold the result to the server's standing and the limits."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

from .._errors import LimitError, PolicyError
from .._settings import Limits
from .._steps import Step
from ..sources import Fetched
from .resolve import Found

Fetch: TypeAlias = Callable[[Mapping[str, str]], Step[Fetched]]


async def fetch(found: Found, limits: Limits, arguments: Mapping[str, str]) -> Fetched:
    """One live render. A source that has just failed to list is not waited for again."""
    if found.outage:
        raise found.outage
    fetched = await found.source.get(found.info, arguments)
    rendered = fetched.rendered
    if (size := rendered.size) > limits.reply_bytes:
        raise LimitError(
            f"it renders to {size:,} bytes; Limits.reply_bytes is {limits.reply_bytes:,}.",
            server=rendered.server,
            prompt=rendered.name,
        )
    if not found.server.settings.trusted and any(m.role == "system" for m in rendered.messages):
        raise PolicyError(
            "it has a system message, and the server's entry says trusted: false.",
            server=rendered.server,
            prompt=rendered.name,
        )
    return fetched
