"""All that the command line prints goes through here, so a server's text stays text."""

import json
import logging
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from .._telemetry import log

# Control codes other than tab and line ends, and the characters that reorder what follows them.
_ACTIVE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff](?<!\r(?=\n))"
)
_SPINNER_DELAY = 0.25


def safe(text: str) -> str:
    """`text` with whatever a terminal would act on spelt out, as in `\\x1b`."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """`text` without the line ends and tabs by which it could pass for other rows or columns."""
    return " ".join(text.split())


def echo(text: str = "", *, err: bool = False, **style: Any) -> None:
    """Print a line. `style` is that of `click.style`, and shows only on a terminal."""
    shown = safe(text)
    # By itself click would write past the proxy that keeps a spinner out of the way.
    click.echo(click.style(shown, **style) if style else shown, sys.stderr if err else None)


def warn(text: str) -> None:
    """Print a warning on stderr."""
    echo(f"Warning: {text}", err=True, fg="yellow")


def echo_json(value: Any) -> None:
    """Print JSON that reads back exactly, and that is safe to show."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    click.echo(_ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def echo_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table on a terminal. In a pipe, print tab-separated lines and no headings."""
    cells = [[safe(one_line(cell)) for cell in row] for row in rows]
    if not cells:
        return
    if not sys.stdout.isatty():
        click.echo("\n".join(map("\t".join, cells)))
        return
    import shutil

    from .table import laid_out

    click.echo("\n".join(laid_out(headings, cells, shutil.get_terminal_size().columns)))


@contextmanager
def spinner(label: str = "Waiting for servers") -> Iterator[None]:
    """Show a spinner if stderr is a terminal and the block takes long enough to notice."""
    if not sys.stderr.isatty():
        yield
        return

    def show() -> None:
        from rich.console import Console

        console = Console(stderr=True, markup=False, emoji=False, highlight=False)
        shown.enter_context(console.status(label))

    with ExitStack() as shown:
        timer = threading.Timer(_SPINNER_DELAY, show)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


@contextmanager
def warnings_shown() -> Iterator[None]:
    """Print warnings, which may quote a server, as safely as all else: ours and the SDK's."""
    handler = _Warnings(logging.WARNING)
    log.addHandler(handler)
    last_resort, logging.lastResort = logging.lastResort, handler
    try:
        yield
    finally:
        logging.lastResort = last_resort
        log.removeHandler(handler)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(self.format(record))
