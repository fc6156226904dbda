"""HTML for notebooks.

Styles are inline, because front ends strip style sheets. Text inherits its colour and every other
colour is translucent, so one output suits light and dark themes.
"""

import json
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from ._content import Audio, Image, Message, Part, Text
from ._info import ArgumentInfo, PromptInfo, PromptList
from ._rendered import RenderedPrompt
from .guards._hidden import hidden_spelt_out

# A notebook keeps its outputs, and a browser has to lay them out.
_MOST_ITEMS = 200
_MOST_CHARACTERS = 20_000
_MOST_MEDIA_BYTES = 8 * 1024 * 1024

_GREY = "128,128,128"
_ROLE_COLOURS = {"system": "217,140,20", "user": "56,132,244", "assistant": "38,166,91"}
_CELL = (
    f"text-align:left;vertical-align:top;padding:4px 10px;border-bottom:1px solid rgba({_GREY},.3)"
)


def rendered_html(rendered: RenderedPrompt) -> str:
    """The messages, each under its role."""
    heading = _heading(rendered, [rendered.origin])
    shown = rendered.messages[:_MOST_ITEMS]
    body = "".join(map(_message, shown)) or _note("No messages.")
    return _frame(heading + body + _more(len(rendered.messages) - len(shown), "messages"))


def info_html(prompt: PromptInfo) -> str:
    """A prompt's description and arguments."""
    rows = (
        [_code(a.name), _text(", ".join(_traits(a))), _text(a.description)]
        for a in prompt.arguments
    )
    arguments = _table(["Argument", "Takes", "Description"], rows) or _note("No arguments.")
    return _frame(_heading(prompt, [*_states(prompt), *prompt.tags], prompt.title) + arguments)


def listing_html(prompts: PromptList) -> str:
    """A row for each prompt, and a line for each source that was skipped."""
    rows = (
        [
            _text(p.server),
            _code(p.name) + _badges([p.version, *_states(p)]),
            ", ".join(_code(a.name + "?" * (not a.required)) for a in p.arguments),
            _text(p.description) + _badges(p.tags),
        ]
        for p in prompts[:_MOST_ITEMS]
    )
    table = _table(["Server", "Prompt", "Arguments", "Description"], rows) or _note("No prompts.")
    skipped = "".join(_note(f"Left out: {error}") for error in prompts.unavailable.values())
    return _frame(table + _more(len(prompts) - _MOST_ITEMS, "prompts") + skipped)


def _heading(
    prompt: PromptInfo | RenderedPrompt, badges: Iterable[str], title: str | None = None
) -> str:
    server = f' <span style="opacity:.75">from {_text(prompt.server)}</span>' * bool(prompt.server)
    about = ": ".join(filter(None, [title, prompt.description]))
    return (
        f"<div><b>{_text(prompt.name)}</b>{server}{_badges([prompt.version, *badges])}</div>"
        f"{_note(about)}"
    )


def _message(message: Message) -> str:
    colour = _ROLE_COLOURS.get(message.role, _GREY)
    return (
        f'<div style="margin:6px 0;padding:6px 12px;border-radius:4px;'
        f'border-left:3px solid rgb({colour});background-color:rgba({colour},.1)">'
        f'<div style="font-size:.85em;font-weight:600;opacity:.8">{_text(message.role)}</div>'
        f"{''.join(map(_part, message.parts))}</div>"
    )


def _part(part: Part) -> str:
    if isinstance(part, Text):
        return f'<div dir="auto" style="white-space:pre-wrap;margin:4px 0">{_text(part.text)}</div>'
    caption = f"{part.filename + ', ' if part.uri else ''}{part.mime_type}, {part.size:,} bytes"
    if not isinstance(part, Image | Audio) or part.size > _MOST_MEDIA_BYTES:
        return _note(caption)
    source = f'src="{escape(part.data_url)}"'
    if isinstance(part, Audio):
        return f"<audio controls {source}></audio>{_note(caption)}"
    style = "min-width:32px;max-width:100%;max-height:320px;object-fit:contain;margin-top:4px"
    return f'<img {source} alt="image" style="display:block;{style}">{_note(caption)}'


def _states(prompt: PromptInfo) -> list[str]:
    return ["deprecated"] * prompt.deprecated + ["disabled"] * (not prompt.enabled)


def _traits(argument: ArgumentInfo) -> Iterable[str]:
    yield "required" if argument.required else "optional"
    if argument.type:
        yield argument.type
    if argument.enum:
        yield " | ".join(map(_literal, argument.enum))
    if argument.default is not None:
        yield f"by default {_literal(argument.default)}"
    if argument.max_length is not None:
        yield f"at most {argument.max_length:,} characters"


def _literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f'<{tag} style="{_CELL}">{c}</{tag}>' for c in cells) + "</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return body and (
        '<table style="border-collapse:collapse;table-layout:auto;color:inherit;font-size:inherit;'
        f'margin:6px 0"><thead>{row("th", headings)}</thead><tbody>{body}</tbody></table>'
    )


def _badges(labels: Iterable[str | None]) -> str:
    style = f"font-size:.85em;padding:1px 6px;border-radius:8px;background-color:rgba({_GREY},.22)"
    return "".join(f' <span style="{style}">{_text(label)}</span>' for label in labels if label)


def _code(text: str) -> str:
    return f'<span style="font-family:monospace">{_text(text)}</span>'


def _more(count: int, things: str) -> str:
    return _note(f"... and {count:,} more {things}") if count > 0 else ""


def _note(text: str) -> str:
    return text and f'<div style="opacity:.75;font-size:.9em;margin:2px 0">{_text(text)}</div>'


def _text(text: str | None) -> str:
    """Text that stays text. Whatever comes from a source goes through here."""
    text = text or ""
    shown = escape(hidden_spelt_out(text[:_MOST_CHARACTERS]))
    return shown + _more(len(text) - _MOST_CHARACTERS, "characters")


def _frame(body: str) -> str:
    # The classes keep MathJax from typesetting whatever lies between two dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" '
        f'style="max-width:60em;line-height:1.45;overflow-wrap:break-word">{body}</div>'
    )
