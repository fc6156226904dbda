"""The journal in SQLite or PostgreSQL, on SQLAlchemy Core."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import SQLAlchemyError

from ..._errors import StoreError
from .forks import forks_held_off
from .journal import Plan, Record, State, Stored
from .location import PostgresUrl

FORMAT = 1
PATIENCE_SECONDS = 30
"""How long to wait for another writer, or for an answer."""

_LOCK_KEY = int.from_bytes(b"mcpprmpt")
# Each begins a transaction that is the only writer. Readers go on.
_BEGIN_ALONE = {
    "sqlite": ["BEGIN IMMEDIATE"],
    "postgresql": [
        "BEGIN ISOLATION LEVEL READ COMMITTED",
        f"SELECT pg_advisory_xact_lock({_LOCK_KEY})",
    ],
}


class _StoredText(sa.TypeDecorator[Stored]):
    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Stored | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else value.text

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Stored | None:
        return None if value is None else Stored(value)


_schema = sa.MetaData()
# One row. Every later format keeps this table and its `format` column.
_head = sa.Table(
    "mcp_prompts_store",
    _schema,
    sa.Column("format", sa.Integer, nullable=False),
    sa.Column("stamp", sa.Text, nullable=False),
)
_changes = sa.Table(
    "mcp_prompts_changes",
    _schema,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("server", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("version", sa.Text),
    sa.Column("stamp", sa.Text, nullable=False),
    # Lets a new process skip the history.
    sa.Column("in_force", sa.Boolean, nullable=False),
    sa.Column("definition", _StoredText),
)
_records = sa.select(*(_changes.c[name] for name in Record._fields))


class Database:
    """A `Journal`. Its tables are made by the first write, so a reader needs only SELECT."""

    def __init__(self, location: Path | PostgresUrl):
        self._location = location
        self._engine = _engine(location)

    def read(self, known: State) -> State:
        with self._connection("read") as connection:
            return self._catch_up(connection, known)

    def append(self, known: State, plan: Plan) -> State:
        with self._connection("written") as connection:
            for statement in _BEGIN_ALONE[connection.dialect.name]:
                connection.exec_driver_sql(statement)
            if not _is_made(connection):
                _schema.create_all(connection)
                connection.execute(_head.insert().values(format=FORMAT, stamp=""))
            state = self._catch_up(connection, known)
            if records := plan(state):
                _write(connection, state, records)
            connection.exec_driver_sql("COMMIT")
        return state.after(records)

    def history(self, name: str | None, server: str | None, limit: int | None) -> list[Record]:
        query = _records.order_by(_changes.c.number.desc()).limit(limit)
        for column, value in ((_changes.c.name, name), (_changes.c.server, server)):
            if value is not None:
                query = query.where(column == value)
        with self._connection("read") as connection:
            return _select(connection, query)

    def release(self, *, forked: bool = False) -> None:
        self._engine.dispose(close=not forked)

    def _catch_up(self, connection: sa.Connection, known: State) -> State:
        if not known.number and not _is_made(connection):
            return known
        head = connection.exec_driver_sql(f"SELECT * FROM {_head.name}").one()
        if head.format != FORMAT:
            raise StoreError(
                f"the store {self._location} has format {head.format}, and this release reads "
                f"format {FORMAT}. Upgrade mcp-prompts-bridge."
            )
        if head.stamp == known.stamp:
            return known
        # Each query is one statement, so it sees whole transactions only.
        number = _changes.c.number
        if known.number:
            since = _oldest_first(connection, number >= known.number)
            if since and since[0].stamp == known.stamp:
                return known.after(since[1:])
        newest = sa.select(sa.func.max(number)).scalar_subquery()
        return State().after(_oldest_first(connection, _changes.c.in_force | (number == newest)))

    @contextmanager
    def _connection(self, use: str) -> Iterator[sa.Connection]:
        """Leaving it rolls back whatever was not committed."""
        guard = forks_held_off() if isinstance(self._location, Path) else nullcontext()
        try:
            with guard, self._engine.connect() as connection:
                yield connection
        except SQLAlchemyError as error:
            # Only the driver's first line: the rest may quote a statement's values.
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreError(f"the store {self._location} cannot be {use}: {cause}") from None


def _is_made(connection: sa.Connection) -> bool:
    return sa.inspect(connection).has_table(_head.name)


def _oldest_first(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[Record]:
    return _select(connection, _records.where(condition).order_by(_changes.c.number))


def _select(connection: sa.Connection, query: sa.Executable) -> list[Record]:
    return list(map(Record._make, connection.execute(query).all()))


def _write(connection: sa.Connection, state: State, records: list[Record]) -> None:
    if ended := [{"ended": old.number} for old in map(state.ended_by, records) if old]:
        update = _changes.update().where(_changes.c.number == sa.bindparam("ended"))
        connection.execute(update.values(in_force=False), ended)
    rows = [r._asdict() | {"in_force": r.action not in ("remove", "enable")} for r in records]
    connection.execute(_changes.insert(), rows)
    connection.execute(_head.update().values(stamp=records[-1].stamp))


def _engine(location: Path | PostgresUrl) -> sa.Engine:
    # A read is one statement and needs no transaction; a write begins its own.
    shared: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True}
    if isinstance(location, Path):
        # Opened for each use, so that a file which was replaced is noticed.
        url = sa.URL.create("sqlite", database=str(location))
        waiting = {"timeout": PATIENCE_SECONDS}
        return sa.create_engine(url, poolclass=sa.NullPool, connect_args=waiting, **shared)
    from .postgres import connector

    connect = connector(location, PATIENCE_SECONDS)
    return sa.create_engine("postgresql+psycopg://", creator=connect, pool_pre_ping=True, **shared)
