"""What stands in for a prompt while its source is unavailable."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._content import Message, Text
from .._errors import ServerUnavailableError
from .._prompt import Prompt
from .._rendered import RenderedPrompt
from .._telemetry import log


async def render_fallback(
    prompt: Prompt, values: Mapping[str, Any], outage: ServerUnavailableError
) -> RenderedPrompt:
    """Text is one user message, as it is. A prompt gets those of `values` that it declares."""
    fallback = prompt.fallback
    assert fallback is not None
    log.warning("Serving the fallback of prompt %r: %s", prompt.name, outage)
    if isinstance(fallback, str):
        messages = (Message("user", (Text(fallback),)),)
        return RenderedPrompt(outage.server or "", prompt.name, messages, origin="fallback")
    rendered = await fallback.bridge._pipeline.render(fallback, None, offered=values)
    return replace(rendered, origin="fallback")
