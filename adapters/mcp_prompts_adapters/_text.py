"""A rendered prompt as one string, for the places that take nothing else."""

from mcp_prompts_bridge import RenderedPrompt

from ._parts import Unsupported, carried, is_text, no_media, refusal


def as_text(rendered: RenderedPrompt, slot: str, unsupported: Unsupported) -> str:
    """The messages as one string, without their roles."""
    return "\n\n".join(message.text for message in carried(rendered, slot, no_media, unsupported))


def transcript(rendered: RenderedPrompt, slot: str, unsupported: Unsupported) -> str:
    """The messages as one string, with their roles named unless all are the user's."""
    if all(message.role == "user" for message in rendered.messages):
        return as_text(rendered, slot, unsupported)
    messages = carried(rendered, slot, no_media, unsupported)
    return "\n\n".join(f"{message.role}: {message.text}" for message in messages)


def one_string(rendered: RenderedPrompt, slot: str, instead: str, unsupported: Unsupported) -> str:
    """The prompt for a `slot` that takes one string of one role. The error points to `instead`."""
    has_media = not all(map(is_text, rendered.messages))
    has_roles = len({message.role for message in rendered.messages}) > 1
    if has_roles or (has_media and unsupported != "describe"):
        excess = "messages of several roles" if has_roles else "media"
        raise refusal(
            rendered, f"{slot} is one string, but this prompt has {excess}. Use {instead}."
        )
    return as_text(rendered, slot, unsupported)
