"""Text that the command line reads from a file or from stdin."""

import io
import json
import os

import click

from .._errors import ConfigError, LimitError


def read_input(path: str, limit: int) -> str:
    """The text at `path`, or for "-" of stdin. Line ends become line feeds; nothing is added."""
    try:
        with click.open_file(os.path.expanduser(path), "rb") as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise LimitError(f"it is larger than the limit of {limit:,} bytes.")
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except OSError as error:
        raise ConfigError(f"it cannot be read ({error.strerror}).") from None
    except UnicodeError:
        raise ConfigError("it is not UTF-8 text.") from None
