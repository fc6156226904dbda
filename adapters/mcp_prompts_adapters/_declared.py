"""Take a prompt's declared arguments from a call that the application makes directly."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from mcp_prompts_bridge import Prompt, PromptInfo, ServerUnavailableError

from ._names import safe_names


def info_if_available(prompt: Prompt) -> PromptInfo | None:
    """The prompt's entry, or None during an outage that its fallback covers."""
    try:
        return prompt.info()
    except ServerUnavailableError:
        if prompt.fallback is None:
            raise
        return None


def declared_now(prompt: Prompt | str | None) -> list[str]:
    """The arguments of the prompt or, during an outage, of the fallback that stands in for it."""
    while isinstance(prompt, Prompt):
        if info := info_if_available(prompt):
            return [argument.name for argument in info.arguments]
        prompt = prompt.fallback
    return []


def values_for(
    names: Iterable[str], call: Mapping[str, Any], reserved: Collection[str]
) -> dict[str, Any]:
    """The value for each of `names` that `call` has under that name, or else its safe name."""
    spellings = safe_names(names, reserved=reserved).items()
    # Where a call has both spellings, the later one wins: the argument's own.
    return {own: call[key] for own, safe in spellings for key in (safe, own) if key in call}
