"""`list` and `get`."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click

from .._content import Message, Part, Text
from .._documents import located
from .._info import PromptInfo
from .._rendered import RenderedPrompt
from .completion import prompt_names
from .inputs import read_input
from .output import echo, echo_json, echo_table, one_line, spinner
from .target import Target, with_target

_LONGEST_SUMMARY = 160


@click.command("list")
@click.option("--server", metavar="NAME", help="Only this source; added prompts are in 'store'.")
@click.option("--name", metavar="TEXT", help="Only names that contain this, in any letter case.")
@click.option("--description", metavar="TEXT", help="Only descriptions that contain this.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Only prompts with every tag.")
@click.option("--include-disabled", is_flag=True, help="Also show disabled prompts.")
@click.option("--all-versions", is_flag=True, help="Show every version, not just the highest.")
@with_target()
def list_prompts(target: Target, **filters: Any) -> None:
    """List the prompts.

    A source that fails is named on stderr, the others are listed, and the exit code is 1.
    """
    with spinner():
        prompts = target.bridge(lock=None).list_prompts(skip_unavailable=True, **filters)
    if target.json:
        echo_json(list(map(asdict, prompts)))
    elif prompts:
        headings = ("Name", "Server", "Version", "Status", "Tags", "Arguments", "Description")
        echo_table(headings, map(_row, prompts))
    elif not prompts.unavailable:
        echo("No prompts.", err=True)
    if prompts.unavailable:
        raise SystemExit(1)


@click.command()
@click.argument("name", shell_complete=prompt_names)
@click.argument("values", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--server", metavar="NAME", help="The source to use, if several have the name.")
@click.option("--version", metavar="VERSION", help="An exact version. By default, the highest.")
@with_target()
def get(target: Target, name: str, values: Sequence[str], **options: str | None) -> None:
    """Render a prompt.

    \b
    KEY=VALUE    a value
    KEY=@FILE    the text of a file, or with @- of stdin
    KEY=@@VALUE  a value that starts with @

    Control codes are spelt out, as in \\x1b. --json gives the exact text, and media in base64.
    """
    bridge = target.bridge()
    arguments = _arguments(values, bridge._settings.limits.argument_bytes)
    with spinner():
        rendered = bridge.get_prompt(name, arguments, **options)
    if target.json:
        echo_json(_as_json(rendered))
    elif [message.role for message in rendered.messages] == ["user"]:
        echo(_as_text(rendered.messages[0]))
    else:
        for index, message in enumerate(rendered.messages):
            if index:
                echo()
            echo(f"[{message.role}]", bold=True)
            echo(_as_text(message))


def _row(prompt: PromptInfo) -> tuple[str, ...]:
    status = "disabled" if not prompt.enabled else "deprecated" if prompt.deprecated else ""
    arguments = " ".join(a.name if a.required else f"[{a.name}]" for a in prompt.arguments)
    summary = one_line(prompt.description or prompt.title or "")
    if len(summary) > _LONGEST_SUMMARY and sys.stdout.isatty():
        summary = f"{summary[:_LONGEST_SUMMARY]}..."
    tags = ", ".join(prompt.tags)
    return prompt.name, prompt.server, prompt.version or "", status, tags, arguments, summary


def _arguments(pairs: Sequence[str], limit: int) -> dict[str, str]:
    if sum(pair.partition("=")[2] == "@-" for pair in pairs) > 1:
        raise click.UsageError("Only one argument can come from stdin.")
    arguments = {}
    for position, pair in enumerate(pairs, 1):
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise click.UsageError(f"Value {position} is not KEY=VALUE. Quote one that has spaces.")
        if key in arguments:
            raise click.UsageError(f"The argument {key!r} is given twice.")
        if value.startswith("@@"):
            value = value[1:]
        elif value.startswith("@"):
            with located(f"the file for {key!r} (write @@ for a plain @)"):
                value = read_input(value[1:], limit)
        arguments[key] = value
    return arguments


def _as_text(message: Message) -> str:
    return "\n\n".join(
        part.text if isinstance(part, Text) else f"[{part.mime_type}, {part.size:,} bytes]"
        for part in message.parts
    ).removesuffix("\n")


def _as_json(rendered: RenderedPrompt) -> dict[str, Any]:
    return {
        "server": rendered.server,
        "name": rendered.name,
        "version": rendered.version,
        "description": rendered.description,
        "digest": rendered.digest,
        "text": rendered.text,
        "messages": [
            {"role": message.role, "parts": list(map(_part_as_json, message.parts))}
            for message in rendered.messages
        ],
    }


def _part_as_json(part: Part) -> dict[str, Any]:
    stated = {key: value for key, value in asdict(part).items() if value is not None}
    return {"type": type(part).__name__.lower(), **stated}
