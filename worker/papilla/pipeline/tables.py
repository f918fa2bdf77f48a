"""Writing CSV files in which users' text stays text when a spreadsheet opens them."""

import csv
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from papilla.schema.errors import Refusal
from papilla.sources.tree import PHOTOGRAPH_SUFFIX

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")

WriteRow = Callable[[Mapping[str, object]], None]


def row_writer(stream: TextIO, columns: Sequence[str]) -> WriteRow:
    """Writes the header, and returns the function that writes a row. Absent cells stay empty."""
    writer = csv.writer(stream)
    writer.writerow(_cell("", column) for column in columns)

    def write(row: Mapping[str, object]) -> None:
        writer.writerow(_cell(column, row.get(column)) for column in columns)

    return write


@contextmanager
def table_file(path: Path, columns: Sequence[str]) -> Iterator[WriteRow]:
    """`row_writer` for a file, which replaces an earlier one only once it is complete."""
    if PHOTOGRAPH_SUFFIX.search(path.name):  # as after `--out *.jpg`
        raise Refusal(f"{path} is named as a photograph. Give the table a name that ends in .csv.")
    direct = path.exists() and not path.is_file()  # such as /dev/stdout
    draft = path if direct else path.resolve().with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        stream = draft.open("w", newline="", encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise Refusal(f"{path} cannot be written: {error.strerror}.") from None
    try:
        with stream:
            yield row_writer(stream, columns)
        if not direct:
            draft.replace(path.resolve())
    finally:
        if not direct:
            draft.unlink(missing_ok=True)


def _cell(column: str, value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        if column == "file":
            return f"./{value}"  # still the same path
        return value if value[1:].replace(".", "", 1).isdecimal() else f"'{value}"
    return value
