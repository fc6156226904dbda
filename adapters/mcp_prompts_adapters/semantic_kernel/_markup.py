"""A prompt as the one string that prompt-rendering filters read and may rewrite.

It looks like Semantic Kernel's own chat markup. That one's parser is no use here: it loses
carriage returns, unescapes twice, and turns audio and files into text.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import cast
from xml.sax.saxutils import escape, unescape

from mcp_prompts_bridge import Message, Part, RenderedPrompt, Role, Text

_MESSAGE = re.compile(r"""<message role=["'](system|user|assistant)["']>(.*?)</message>""", re.S)
_MEDIA = re.compile(r'(<media id="\d+"/>)')


def to_markup(rendered: RenderedPrompt) -> str:
    """Each message in a tag, with its text escaped and a placeholder for each piece of media."""
    numbers = count()

    def body(message: Message) -> Iterator[str]:
        follows_text = False
        for part in message.parts:
            if isinstance(part, Text):
                yield ("\n\n" if follows_text else "") + escape(part.text)
            else:
                yield _placeholder(next(numbers))
            follows_text = isinstance(part, Text)

    return "\n".join(
        f'<message role="{message.role}">{"".join(body(message))}</message>'
        for message in rendered.messages
    )


def from_markup(markup: str, original: RenderedPrompt) -> RenderedPrompt:
    """`original` as a filter has rewritten it. Text outside any tag is a user's message."""
    found = (p for message in original.messages for p in message.parts if not isinstance(p, Text))
    media: dict[str, Part] = {_placeholder(number): part for number, part in enumerate(found)}

    def message(role: str, body: str) -> Message:
        pieces = filter(None, _MEDIA.split(body))
        return Message(cast(Role, role), tuple(media.get(p) or Text(unescape(p)) for p in pieces))

    messages = []
    # The split gives text outside any tag, then a role and a body, and so on.
    pieces = iter(_MESSAGE.split(markup))
    for outside in pieces:
        if outside.strip():
            messages.append(message("user", outside.strip()))
        if role := next(pieces, None):
            messages.append(message(role, next(pieces)))
    return replace(original, messages=tuple(messages))


def _placeholder(number: int) -> str:
    return f'<media id="{number}"/>'
