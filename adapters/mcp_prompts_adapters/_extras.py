"""Say how to install a framework that is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap a framework's imports."""
    try:
        yield
    except ImportError as error:
        command = f'pip install "mcp-prompts-bridge[{extra}]"'
        raise ImportError(f"{error}. Install it with: {command}", name=error.name) from error
