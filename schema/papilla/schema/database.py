"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Executable,
    Row,
    create_engine,
    event,
    func,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import (
    ArgumentError,
    DBAPIError,
    DisconnectionError,
    InterfaceError,
    OperationalError,
)
from sqlalchemy.orm import Session
from sqlalchemy.pool import ConnectionPoolEntry

from papilla.schema.errors import Outage, Refusal
from papilla.schema.settings import Settings

BUSY_SECONDS = 30
TRUSTED_SECONDS = 0.1  # a connection that was used so recently is not tested before it is reused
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
            self.engine = create_engine(self.url, connect_args=options, hide_parameters=True)
            event.listen(self.engine, "checkin", _note_use)
            event.listen(self.engine, "checkout", self._test_if_rested)
            self._reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        self._writer = self.engine.execution_options(writes=True)

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A session for queries. What it loaded stays usable afterwards."""
        with _outages(), Session(self._reader) as session:
            yield session

    def execute(self, statement: Executable, values: dict[str, Any]) -> Sequence[Row]:
        """The rows of one statement, which may write. Cheaper than a session."""
        engine = self._writer if self.is_sqlite and statement.is_dml else self._reader
        with _outages(), engine.begin() as connection:
            return connection.execute(statement, values).all()

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """As `read`, but all its queries see the same moment, however long they take."""
        with _outages(), Session(self.engine) as session:
            if not self.is_sqlite:
                session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
                session.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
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

    def serve_worker(self, name: str) -> None:
        """Name this process's connections, for `disconnect`, and let commits not await the disk.

        A server that crashes then forgets the last moment's units, in order, and they are done
        again. Whatever must not be forgotten is committed `durably`.
        """

        def prepare(connection: Any, _: object) -> None:
            connection.execute("SET synchronous_commit = off")
            connection.execute("SELECT set_config('application_name', %s, false)", [name])
            connection.commit()

        if not self.is_sqlite:
            self.close()
            event.listen(self.engine, "connect", prepare)

    def _test_if_rested(self, connection: Any, entry: ConnectionPoolEntry, _: object) -> None:
        if time.monotonic() - entry.info.get("used", float("inf")) > TRUSTED_SECONDS:
            try:
                self.engine.dialect.do_ping(connection)
            except self.engine.dialect.loaded_dbapi.Error as error:
                raise DisconnectionError from error  # the pool opens another


def lock(session: Session, name: str) -> None:
    """Wait for, and hold to the end of this write transaction, the lock of that name."""
    if session.get_bind().dialect.name == "postgresql":  # SQLite's writers are alone anyway
        session.execute(select(func.pg_advisory_xact_lock(func.hashtext(name))))


def durably(session: Session) -> None:
    """This transaction, and so every earlier one, will be on the server's disk when it commits."""
    if session.get_bind().dialect.name == "postgresql":
        session.execute(text("SET LOCAL synchronous_commit TO DEFAULT"))


def disconnect(session: Session, names: list[str]) -> None:
    """End the connections of these names, and with them whatever locks they hold."""
    if names and session.get_bind().dialect.name == "postgresql":
        ending = text(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = current_user "
            "AND application_name = ANY(:names) AND pid <> pg_backend_pid()"
        )
        session.execute(ending, {"names": names})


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
    except DBAPIError as error:
        if not _is_outage(error):
            raise
        cause = str(error.orig).partition("\n")[0]
        raise DatabaseOutage(f"The database is not available: {cause}") from error


def _is_outage(error: DBAPIError) -> bool:
    """As against a statement that would fail however often it were tried."""
    state = getattr(error.orig, "sqlstate", None) or ""
    if error.connection_invalidated or state == "25006":  # read-only, as during a failover
        return True
    wrong = getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
    past_a_limit = state.startswith("54")
    return isinstance(error, OperationalError | InterfaceError) and not (wrong or past_a_limit)


def _note_use(_: object, entry: ConnectionPoolEntry) -> None:
    entry.info["used"] = time.monotonic()


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    deadline = time.monotonic() + BUSY_SECONDS
    while True:  # SQLite does not wait by itself when processes turn a new file to WAL at once
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    for pragma in ("synchronous = NORMAL", "foreign_keys = ON", f"journal_size_limit = {2**26}"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    options = connection.get_execution_options()
    if options.get("alters"):  # SQLite alters a table by dropping it, which would cascade
        connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
    # A reader that later turns writer fails at once if another wrote meanwhile, so writers say so.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writes") else "BEGIN")
