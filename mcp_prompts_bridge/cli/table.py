"""Tables for a terminal. Rich's own break names to fit, and take seconds over a large catalog."""

import textwrap
from collections.abc import Iterator, Sequence

import click
from rich.cells import cell_len

_GAP = "  "


def laid_out(headings: Sequence[str], rows: Sequence[Sequence[str]], width: int) -> Iterator[str]:
    """The table's lines. Empty columns are left out, and those past `width` go under each row."""
    widths = {
        column: max(cell_len(row[column]) for row in (headings, *rows))
        for column in range(len(headings))
        if any(row[column] for row in rows)
    }
    below: list[int] = []
    while len(widths) > 1 and sum(widths.values()) + len(_GAP) * (len(widths) - 1) > width:
        below.insert(0, widths.popitem()[0])
    wrapper = textwrap.TextWrapper(width, initial_indent=_GAP, subsequent_indent=2 * _GAP)

    def aligned(row: Sequence[str]) -> str:
        cells = (row[column] + " " * (n - cell_len(row[column])) for column, n in widths.items())
        return _GAP.join(cells).rstrip()

    yield click.style(aligned(headings), bold=True)
    for row in rows:
        yield aligned(row)
        for column in below:
            if row[column]:
                for line in wrapper.wrap(f"{headings[column]}: {row[column]}"):
                    yield click.style(line, dim=True)
