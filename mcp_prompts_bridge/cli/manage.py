"""`add`, `remove`, `enable`, `disable` and `history`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click

from .._catalog import Catalog
from .._change import Change
from .._settings import Limits
from .completion import prompt_names
from .inputs import read_input
from .output import echo, echo_json, echo_table, one_line, spinner
from .target import Target, with_target

_MOST_NAMES_SHOWN = 10

_names = click.argument(
    "names", nargs=-1, required=True, metavar="NAME...", shell_complete=prompt_names
)
_server = click.option("--server", metavar="NAME", help="The source, if several have the name.")
_actor = click.option("--actor", metavar="WHO", help="For the history. By default, your user name.")


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(allow_dash=True))
@click.option("--replace", is_flag=True, help="Overwrite prompts of the same name and version.")
@click.option("--restore", type=int, metavar="NUMBER", help="Bring back a change of `history`.")
@click.option(
    "--skip-unavailable", is_flag=True, help="Go on if a source that may have the name is down."
)
@_actor
@with_target()
def add(
    target: Target, paths: Sequence[str], replace: bool, restore: int | None, **options: Any
) -> None:
    """Add prompts to the store, all or none.

    PATH is a prompt file, a folder of them, or - for JSON or YAML on stdin.
    """
    if bool(paths) == (restore is not None):
        raise click.UsageError("Give either the PATH of the prompts to add, or --restore.")
    catalog = _lasting(target)
    if restore is None:
        prompts = [prompt for path in paths for prompt in _prompts_at(path)]
    else:
        prompts, replace = [_added_by(restore, catalog)], True
    with spinner():
        names = catalog.add(prompts, replace=replace, **options)
    _report(target, catalog, "Added", names)


@click.command()
@_names
@click.option("--version", metavar="VERSION", help="Only this one; the next highest takes over.")
@_actor
@with_target()
def remove(target: Target, names: Sequence[str], version: str | None, actor: str | None) -> None:
    """Remove prompts from the store, or roll back a version."""
    catalog = _lasting(target)
    removed = catalog.remove(names, version=version, actor=actor)
    _report(target, catalog, f"Removed version {version} of" if version else "Removed", removed)


@click.command()
@_names
@_server
@_actor
@with_target()
def enable(target: Target, names: Sequence[str], **options: str | None) -> None:
    """Turn disabled prompts on again."""
    catalog = _lasting(target)
    with spinner():
        enabled = catalog.enable(names, **options)
    _report(target, catalog, "Enabled", enabled)


@click.command()
@_names
@_server
@_actor
@with_target()
def disable(target: Target, names: Sequence[str], **options: str | None) -> None:
    """Hide prompts of any source, and refuse to render them."""
    catalog = _lasting(target)
    with spinner():
        disabled = catalog.disable(names, **options)
    _report(target, catalog, "Disabled", disabled)


@click.command()
@click.argument("name", required=False, shell_complete=prompt_names)
@click.option("--server", metavar="NAME", help="Only changes to the prompts of this source.")
@click.option("-n", "--limit", type=click.IntRange(1), metavar="N", help="Only the newest N.")
@with_target()
def history(target: Target, name: str | None, server: str | None, limit: int | None) -> None:
    """Show who changed what and when, newest first.

    With --json, each addition comes with its definition.
    """
    with spinner():
        changes = _lasting(target).history(name, server=server, limit=limit)
    if target.json:
        echo_json([asdict(change) | {"at": change.at.isoformat()} for change in changes])
    elif changes:
        headings = ("#", "When", "Who", "Action", "Name", "Server", "Version")
        echo_table(headings, map(_row, changes))
    else:
        echo("No changes.", err=True)


def _lasting(target: Target) -> Catalog:
    # These commands render nothing, so a lockfile that is yet to be written does not stop them.
    catalog = target.bridge(lock=None).catalog
    if catalog.location is None:
        raise click.ClickException(
            "there is no store in which changes would last. Give --store prompts.db, or -c CONFIG."
        )
    return catalog


def _prompts_at(path: str) -> list[Any]:
    from .._documents import located, parse_documents
    from ..definitions import prompts_in, read_definitions

    if path != "-":
        return [definition.to_mapping() for definition in read_definitions(path)]
    limit = Limits().file_bytes
    with located("stdin"):
        text = read_input(path, limit)
        suffix = ".json" if text.lstrip().startswith(("{", "[")) else ".yaml"
        return prompts_in(parse_documents(text, suffix, limit))


def _added_by(number: int, catalog: Catalog) -> dict[str, Any]:
    for change in catalog.history():
        if change.number == number and change.definition:
            return change.definition
    raise click.ClickException(f"change {number} is not an 'add' or a 'replace' of `history`.")


def _report(target: Target, catalog: Catalog, done: str, names: list[str]) -> None:
    if target.json:
        echo_json({"names": names, "store": catalog.location})
    else:
        what = ", ".join(names) if len(names) <= _MOST_NAMES_SHOWN else f"{len(names):,} prompts"
        echo(f"{done} {one_line(what)}. Saved in {catalog.location}")


def _row(change: Change) -> tuple[str, ...]:
    at = change.at.astimezone().isoformat(timespec="seconds")
    subject = (change.name, change.server, change.version or "")
    return str(change.number), at, change.actor, change.action, *subject
