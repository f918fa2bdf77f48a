"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL, Connection, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, InterfaceError, OperationalError
from sqlalchemy.orm import Session

from papilla.schema.errors import Outage, Refusal
from papilla.schema.settings import Settings

BUSY_SECONDS = 30
# So that a vanished server, or a paused client that holds locks, is given up within seconds.
POSTGRESQL_OPTIONS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 20_000,
    "keepalives_idle": 10,
    "keepalives_interval": 3,
    "options": "-c idle_in_transaction_session_timeout=20000",
}


class DatabaseOutage(Outage):
    """The database cannot be reached, is full, or gave up the transaction."""


class Database:
    def __init__(self, settings: Settings) -> None:
        self.url = _url(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            arguments = {"timeout": BUSY_SECONDS, "isolation_level": None}
            self.engine = create_engine(self.url, connect_args=arguments, hide_parameters=True)
            event.listen(self.engine, "connect", _prepare_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
            self._reader = self.engine
        else:
            options = POSTGRESQL_OPTIONS | dict(self.url.query)
            self.engine = create_engine(
                self.url, connect_args=options, pool_pre_ping=True, hide_parameters=True
            )
            self._reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        self._writer = self.engine.execution_options(writes=True)

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A session for queries. What it loaded stays usable afterwards."""
        with _outages(), Session(self._reader) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. Keep it short: on SQLite it shuts out all other writers."""
        with _outages(), Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    @contextmanager
    def alter(self) -> Iterator[Session]:
        """A transaction in which tables may be rebuilt, alone among others of its kind."""
        try:
            with self.write() as session:
                session.connection(execution_options={"alters": True})
                lock(session, "alter")
                yield session
        finally:
            self.close()  # that connection enforces no foreign keys

    def close(self) -> None:
        self.engine.dispose()


def lock(session: Session, name: str) -> None:
    """Wait for, and hold to the end of this write transaction, the lock of that name."""
    if session.get_bind().dialect.name == "postgresql":  # SQLite's writers are alone anyway
        session.execute(select(func.pg_advisory_xact_lock(func.hashtext(name))))


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.home / "papilla.sqlite"))
    try:
        url = make_url(settings.database_url)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database:
        return url
    raise Refusal("PAPILLA_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/DATABASE.")


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except (OperationalError, InterfaceError) as error:
        cause = str(error.orig).partition("\n")[0]
        raise DatabaseOutage(f"The database is not available: {cause}") from error


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    options = connection.get_execution_options()
    if options.get("alters"):  # SQLite alters a table by dropping it, which would cascade
        connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
    # A reader that later turns writer fails at once if another wrote meanwhile, so writers say so.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writes") else "BEGIN")
