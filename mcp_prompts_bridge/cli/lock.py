"""`lock` and `check`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .completion import prompt_names
from .output import echo, echo_json, one_line, spinner, warn
from .target import Target, with_target

if TYPE_CHECKING:
    from ..lock import CheckReport, Difference, Finding, LockReport

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}

_names = click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=prompt_names)
_server = click.option("--server", metavar="NAME", help="Only the prompts of this source.")
_file = click.option(
    "--lock",
    "file",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="The lockfile. By default the config's `lock`, or else prompts.lock.",
)


@click.command()
@_names
@_server
@_file
@with_target()
def lock(target: Target, names: Sequence[str], server: str | None, file: Path | None) -> None:
    """Record what prompts say in a lockfile.

    It holds each prompt's definition, and its messages for sample arguments. With NAMEs or
    --server, only those prompts are locked and the other entries stay as they are.
    """
    from ..lock import write_lock

    path = _path(target, file)
    with spinner():
        report = write_lock(target.bridge(lock=None), path, names, server=server)
    if target.json:
        _show_json(report, path, report.locked)
    else:
        _show(report, f"Locked {_count(report.locked, 'prompt')} in {path}.")


@click.command()
@_names
@_server
@_file
@click.option("--strict", is_flag=True, help="Exit with 1 for lint warnings too.")
@with_target(failure=2)
def check(
    target: Target, names: Sequence[str], server: str | None, file: Path | None, strict: bool
) -> None:
    """Compare prompts with the lockfile, and lint them.

    It exits with 0 if nothing changed, 1 if something did, and 2 if it could not check.
    """
    from ..lock import check_lock

    path = _path(target, file)
    with spinner():
        report = check_lock(target.bridge(lock=None), path, names, server=server)
    if target.json:
        _show_json(report, path, report.checked)
    else:
        _show(report, _verdict(report, path, strict))
    if report.changes or (strict and report.warnings):
        raise SystemExit(1)


def _path(target: Target, file: Path | None) -> Path:
    return file or Path(target.settings.get("lock") or "prompts.lock")


def _verdict(report: "CheckReport", path: Path, strict: bool) -> str:
    if report.changes:
        breaking = sum(bool(change.breaking) for change in report.changes)
        summary = (
            f"{_count(len(report.changes), 'change')} against {path}, {breaking} breaking. "
            "To accept, run `mcp-prompts lock` and commit the file."
        )
    else:
        summary = f"No changes in {_count(report.checked, 'prompt')}."
    if strict and report.warnings:
        summary += f" --strict fails on {_count(len(report.warnings), 'warning')}."
    return summary


def _show_json(report: "LockReport | CheckReport", path: Path, prompts: int) -> None:
    changes, warnings = list(map(asdict, report.changes)), list(map(asdict, report.warnings))
    echo_json({"lock": str(path), "prompts": prompts, "changes": changes, "warnings": warnings})


def _show(report: "LockReport | CheckReport", summary: str) -> None:
    for change in report.changes:
        echo(f"{_label(change)}: {change.kind}", bold=True)
        for reason in change.breaking:
            echo(f"  BREAKING: {reason}", fg="red", bold=True)
        for line in change.diff:
            echo(f"  {line}", fg=_COLOURS.get(line[0]))
        echo()
    for finding in report.warnings:
        warn(f"{_label(finding)}: {finding.message}")
    echo(summary)


def _label(about: "Difference | Finding") -> str:
    return one_line(f"{about.server}/{about.name} {about.version or ''}")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
