"""Where a store is. This imports no database library, so a store that is not used costs nothing."""

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ..._errors import ConfigError

# A mistyped URL, or a libpq connection string, must not become the name of a file.
_MEANT_AS_URL = r"(?i)(sqlite|postgres)[\w+]*:|.*(://|\b(host|dbname|password)\s*=)"
_SQLITE = r"(?i)sqlite3?(?:\+\w+)?://(?:/([^?]*))?"
# Stricter than libpq, which would take part of a password with a bare @, / or ? for the host.
_POSTGRES = r"""(?ix) postgres(?:ql)? (?:\+\w+)? ://
    (?P<rest>
        (?: (?P<user> [^:@/?]* ) (?: :[^@/?]* )? @ )?
        (?P<place> (?: (?: \[[^]@/]*] | [^:@/?,[]*+ ) (?: :\d+ )? ,? )++ (?: /[^?@]* )? )
        (?: \?[^@]* )?
    )"""


class PostgresUrl(NamedTuple):
    """A URL for libpq. As text, it has neither the password nor the query, which may hold one."""

    secret: str
    shown: str

    def __repr__(self) -> str:
        return self.shown


def parse_location(stated: str | os.PathLike[str] | None) -> Path | PostgresUrl | None:
    """A SQLite file, a PostgreSQL database, or None for memory. No error repeats a URL."""
    if stated is None:
        return None
    if isinstance(stated, os.PathLike):
        return _file(os.fspath(stated))
    if isinstance(stated, str) and (text := stated.strip()):
        if path := sqlite_file(text):
            return _file(path)
        if url := re.fullmatch(_POSTGRES, text):
            _require_psycopg()
            user = f"{url['user']}@" if url["user"] else ""
            return PostgresUrl(f"postgresql://{url['rest']}", f"postgresql://{user}{url['place']}")
    raise ConfigError(
        "store must be a path, sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE. "
        "In a password, write @ as %40, / as %2F and ? as %3F."
    )


def sqlite_file(stated: str) -> str | None:
    """The path in a SQLite URL, or `stated` itself if it is no URL. None for any other URL."""
    if url := re.fullmatch(_SQLITE, stated):
        return unquote(url[1] or ":memory:")
    return None if re.match(_MEANT_AS_URL, stated) else stated


def _file(path: str) -> Path | None:
    return None if path == ":memory:" else Path(os.path.expanduser(path)).absolute()


def _require_psycopg() -> None:
    from importlib.util import find_spec

    if find_spec("psycopg") is None:
        raise ImportError('A PostgreSQL store needs: pip install "mcp-prompts-bridge[postgres]"')
