"""Writing results to files. In a CSV file, users' text stays text when a spreadsheet opens it."""

import csv
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from papilla.schema.errors import Refusal
from papilla.sources.tree import PHOTOGRAPH_SUFFIX

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
OTHER_FORMATS = (".pdf", ".xls", ".xlsx")  # their programs would refuse to open what is written

WriteRow = Callable[[Mapping[str, object]], None]


def check_name(path: Path, suffix: str) -> None:
    if PHOTOGRAPH_SUFFIX.search(path.name) or path.suffix.lower() in OTHER_FORMATS:
        raise Refusal(  # as after `--out *.jpg`
            f"{path} is named as a photograph or another kind of file. End its name in {suffix}."
        )


def write_file(path: Path, data: bytes) -> None:
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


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
    check_name(path, ".csv")
    direct = path.exists() and not path.is_file()  # such as /dev/stdout
    draft = path if direct else path.resolve().with_name(f".{path.name}.{os.getpid()}")
    with _writing(path):
        draft.parent.mkdir(parents=True, exist_ok=True)
        stream = draft.open("w", newline="", encoding="utf-8", errors="backslashreplace")
    try:
        with stream:
            yield row_writer(stream, columns)
        if not direct:
            draft.replace(path.resolve())
    finally:
        if not direct:
            draft.unlink(missing_ok=True)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(f"{path} cannot be written: {error.strerror}.") from None


def _cell(column: str, value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        if column == "file":
            return f"./{value}"  # still the same path
        return value if value[1:].replace(".", "", 1).isdecimal() else f"'{value}"
    return value
