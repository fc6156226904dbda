"""Connections to PostgreSQL that never wait for ever."""

from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from ..._errors import StoreError
from .location import PostgresUrl

_CONNECT_SECONDS = 5


def connector(url: PostgresUrl, patience: float) -> Callable[[], psycopg.Connection[Any]]:
    """Makes connections that give up on an answer after `patience` seconds."""
    try:
        stated: dict[str, Any] = conninfo_to_dict(url.secret)
    except psycopg.ProgrammingError:
        raise StoreError(
            f"the URL of the store {url} is malformed. Check the names of its parameters, "
            "and write % as %25 and a space as %20."
        ) from None

    # A server's own timeouts are no help when it is the server that has frozen or vanished.
    class Connection(psycopg.Connection[Any]):
        def wait(self, *args: Any, **options: Any) -> Any:
            began = monotonic()
            options.setdefault("timeout", patience)
            try:
                return super().wait(*args, **options)
            except psycopg.OperationalError:
                if monotonic() - began < patience:
                    raise
                self.close()
                raise psycopg.OperationalError(f"no answer in {patience:g} seconds.") from None

    stated.setdefault("connect_timeout", _CONNECT_SECONDS)
    # Prepared statements would not survive a pooler such as PgBouncer.
    return partial(Connection.connect, prepare_threshold=None, **stated)
