"""Give messages the system role, which most servers cannot send."""

from dataclasses import replace
from typing import Literal

from .._content import Message
from .._rendered import RenderedPrompt


def with_system_role(rendered: RenderedPrompt, which: Literal["first", "all"]) -> RenderedPrompt:
    """`rendered`, with its first message or all of them as system messages."""
    cut = 1 if which == "first" else len(rendered.messages)
    changed = tuple(Message("system", message.parts) for message in rendered.messages[:cut])
    return replace(rendered, messages=changed + rendered.messages[cut:])
