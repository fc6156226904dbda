"""What stands in for a prompt while its source is unavailable."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from .._content import Message, Text
from .._errors import ServerUnavailableError
from .._prompt import Prompt
from .._rendered import RenderedPrompt
from .._settings import Guard
from .._telemetry import log


class Standby(NamedTuple):
    """What a fallback takes over from the render that it stands in for."""

    values: Mapping[str, Any]
    """It gets those that it declares."""
    guards: tuple[Guard, ...]
    """These will see its result afterwards."""

    def own(self, guards: tuple[Guard, ...]) -> tuple[Guard, ...]:
        """Those of `guards` that are left to the fallback. None may rewrite a result twice."""
        return tuple(guard for guard in guards if guard not in self.guards)


async def render_fallback(
    prompt: Prompt, standby: Standby, outage: ServerUnavailableError
) -> RenderedPrompt:
    """Text is one user message, as it is. A prompt takes the whole path."""
    fallback = prompt.fallback
    assert fallback is not None
    log.warning("Serving the fallback of prompt %r: %s", prompt.name, outage)
    if isinstance(fallback, str):
        messages = (Message("user", (Text(fallback),)),)
        return RenderedPrompt(outage.server or "", prompt.name, messages, origin="fallback")
    rendered = await fallback.bridge._pipeline.render(fallback, None, standby)
    return replace(rendered, origin="fallback")
