"""Text that the command line reads from a file or from stdin."""

import os

import click

from .._documents import decoded_text
from .._errors import ConfigError, LimitError


def read_input(path: str, limit: int) -> str:
    """The text at `path`, or for "-" of stdin. Line ends become line feeds; nothing is added."""
    try:
        with click.open_file(os.path.expanduser(path), "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise ConfigError(f"it cannot be read ({error.strerror}).") from None
    if len(data) > limit:
        raise LimitError(f"it is larger than the limit of {limit:,} bytes.")
    return decoded_text(data)
