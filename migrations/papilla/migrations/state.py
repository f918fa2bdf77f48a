"""Keeping a database at the current version, without the cost of importing Alembic each time."""

from pathlib import Path

from sqlalchemy import inspect, text
from sqlalchemy.orm import Session

from papilla.schema.database import Database
from papilla.schema.errors import Refusal


def known_versions() -> list[str]:
    files = (Path(__file__).parent / "versions").glob("[0-9]*.py")
    return sorted(file.name.partition("_")[0] for file in files)


def stored_version(session: Session) -> str | None:
    if not inspect(session.connection()).has_table("alembic_version"):
        return None
    return session.scalar(text("SELECT version_num FROM alembic_version"))


def migrate(database: Database) -> None:
    """Bring a new or older database up to date. Any number of processes may do so at once."""
    with database.read() as session:
        version = stored_version(session)
    known = known_versions()
    if version == known[-1]:
        return
    if version is not None and version not in known:
        raise Refusal("A newer release of Papilla has written to this database. Upgrade Papilla.")
    from papilla.migrations.apply import upgrade

    with database.alter() as session:
        upgrade(session.connection())
