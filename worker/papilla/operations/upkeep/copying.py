"""Copying a site's rows and files to another site, whatever its tables and its kind of store."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from sqlalchemy import Table, delete, func, insert, select, text
from sqlalchemy.orm import Session

from papilla.jobs.store import INTERMEDIATES, MASKS, ORIGINALS, SCRATCH, Store, StoredFile
from papilla.migrations.apply import metadata
from papilla.schema.jobs import Worker
from papilla.schema.site import SITE_ID, SiteValue

FOLDERS = (ORIGINALS, MASKS, INTERMEDIATES, SCRATCH)
ROWS_AT_ONCE, FILES_AT_ONCE, THREADS = 500, 256, 8


def data_tables() -> list[Table]:
    """Those whose rows make up a site, each after those that it refers to."""
    own = (Worker.__tablename__, SiteValue.__tablename__)
    return [table for table in metadata().sorted_tables if table.name not in own]


def copy_rows(source: Session, target: Session) -> int:
    """Into empty tables. The target keeps its id, so that no two sites share a store's folder."""
    rows = 0
    for table in data_tables():
        everything = select(table).order_by(*table.primary_key)
        found = source.execute(everything, execution_options={"yield_per": ROWS_AT_ONCE})
        for batch in found.mappings().partitions():
            target.execute(insert(table), [dict(row) for row in batch])
            rows += len(batch)
        if table.autoincrement_column is not None:
            _set_last_id(target, table, _last_id(source, table))
    lasting = SiteValue.name != SITE_ID
    target.execute(delete(SiteValue).where(lasting))
    for value in source.scalars(select(SiteValue).where(lasting)):
        target.add(SiteValue(name=value.name, value=value.value))
    return rows


def copy_files(source: Store, target: Store, report: Callable[[int], object]) -> Counter[str]:
    """Those that the target lacks, but no damaged original. Counts `files` and `bytes`."""

    def copy(file: StoredFile) -> int | None:
        name = file.path.rpartition("/")[2]
        data = source.original(name) if file.path.startswith(ORIGINALS) else source.get(file.path)
        if data is None:
            return None
        target.put(file.path, data)
        return len(data)

    tally = Counter(files=0, bytes=0)
    wanted = _lacking(source, target)
    with ThreadPoolExecutor(THREADS) as threads:
        while batch := list(islice(wanted, FILES_AT_ONCE)):
            sizes = [size for size in threads.map(copy, batch) if size is not None]
            tally.update(files=len(sizes), bytes=sum(sizes))
            report(len(sizes))
    return tally


def _lacking(source: Store, target: Store) -> Iterator[StoredFile]:
    for folder in FOLDERS:
        there = {file.path: file.size for file in target.files(folder)}
        for file in source.files(folder):
            if not file.torn and there.get(file.path) != file.size:
                yield file


def _is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"


def _sequence(table: Table) -> object:
    return func.pg_get_serial_sequence(table.name, getattr(table.autoincrement_column, "name", ""))


def _last_id(session: Session, table: Table) -> int:
    """The highest that was ever given out. Ids stand in links and lineages, so none is reused."""
    if _is_sqlite(session):
        counter = text("SELECT seq FROM sqlite_sequence WHERE name = :name")
        given = session.scalar(counter, {"name": table.name})
    else:
        given = session.scalar(select(func.pg_sequence_last_value(_sequence(table))))
    return max(given or 0, session.scalar(select(func.max(table.autoincrement_column))) or 0)


def _set_last_id(session: Session, table: Table, last: int) -> None:
    if _is_sqlite(session):
        counter = {"name": table.name, "last": last}
        session.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), counter)
        session.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), counter)
    elif last:
        session.execute(select(func.setval(_sequence(table), last)))
