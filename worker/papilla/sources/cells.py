"""The bytes of a CSV file or a workbook, as rows of text."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Set
from itertools import islice

import charset_normalizer
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from papilla.schema.errors import Refusal

MAX_UNPACKED_WORKBOOK_BYTES = 500 * 10**6
MAX_CELLS = 20_000_000  # from a worksheet's first cell to its last
HEADER_WITHIN_ROWS = 100

_ENCODINGS = [
    *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "mac_roman", "cp850", "cp874"),
    *(f"cp{page}" for page in range(1250, 1258)),
    *("gb18030", "cp932", "cp949", "cp950"),
]
_SEPARATORS = ",;\t|"
_XLSX, _XLS = b"PK\3\4", b"\xd0\xcf\x11\xe0"
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*>')
_PADDING = " \t\r\n\xa0\u3000\u200b\ufeff\0"

Rows = list[list[str]]
Contents = str | dict[str, Rows]


def contents(name: str, data: bytes, letters: Set[str]) -> Contents:
    """A file's text, or its worksheets. `letters` are those in the photographs' names."""
    if data.startswith((_XLSX, _XLS)):
        return _worksheets(name, data)
    # A sheet has too little prose to tell code pages apart, but it spells the photographs' names.
    readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1)
    if not readings:
        raise Refusal(f"{name} is neither text nor a workbook. Save it as CSV or XLSX.")

    def fit(reading: charset_normalizer.CharsetMatch) -> tuple[float, ...]:
        spelt = len(letters & set(str(reading)))
        western = "cp1252" in reading.could_be_from_charset
        return reading.encoding == "utf_8", spelt, -reading.chaos, western

    return str(max(readings, key=fit))


def tables(name: str, text: Contents, rate: Callable[[list[str]], int]) -> dict[str, Rows]:
    """Each table by its name. Row n of a spreadsheet is at index n - 1.

    The separator of a text file is the one that gives the header which `rate` scores highest.
    Spaces are the last resort, because they would make a header of a title's words.
    """
    if not isinstance(text, str):
        return text

    def best_header(separator: str) -> int:
        return max(map(rate, islice(_rows(text, separator), HEADER_WITHIN_ROWS)), default=0)

    try:
        separator = max(_SEPARATORS, key=best_header)
        rows = list(_rows(text, separator if best_header(separator) else " "))
    except csv.Error as error:
        raise Refusal(f"{name} cannot be read ({error}). Look for a stray quote.") from error
    if rows and text.count('"') % 2 and "\n" in "".join(rows[-1]):
        raise Refusal(f"{name} row {len(rows)} opens a quote that is never closed. Remove it.")
    return {name: rows}


def lines(text: Contents) -> list[str]:
    if isinstance(text, str):
        return [line.strip(_PADDING) for line in text.splitlines()]
    return ["\t".join(row).strip() for rows in text.values() for row in rows]


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    for row in csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True):
        yield [cell.strip(_PADDING) for cell in row]


def _worksheets(name: str, data: bytes) -> dict[str, Rows]:
    try:
        if data.startswith(_XLSX):
            _check_size(name, data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        titles = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        return {
            f"{name} [{title}]" if len(titles) > 1 else name: _cells(
                book.get_sheet_by_name(title, load_merged_cells=True)
            )
            for title in titles
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise Refusal(
            f"{name} is not a readable workbook ({error}). Save it again as XLSX or CSV, with no "
            "password."
        ) from error


def _check_size(name: str, data: bytes) -> None:
    """calamine allocates the whole rectangle around a worksheet's cells, however few they are."""
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        if sum(part.file_size for part in book.infolist()) > MAX_UNPACKED_WORKBOOK_BYTES:
            raise Refusal(f"{name} unpacks to more than the limit for a workbook. Save it as CSV.")
        for part in book.namelist():
            width = height = 0
            for cell in _FILLED_CELL.finditer(book.read(part)) if "worksheets/" in part else ():
                column = sum((c - 64) * 26**i for i, c in enumerate(reversed(cell[1])))
                width, height = max(width, column), max(height, int(cell[2]))
            if width * height > MAX_CELLS:
                raise Refusal(
                    f"{name} spans {height:,} rows and {width:,} columns, and the limit is "
                    f"{MAX_CELLS:,} cells. Delete the stray cells far from the table."
                )


def _cells(sheet: CalamineSheet) -> Rows:
    rows = [list(map(_as_shown, row)) for row in sheet.to_python(skip_empty_area=False)]
    # A patient's cell is often merged down over the rows of both eyes.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _as_shown(value: object) -> str:
    whole = isinstance(value, float) and value.is_integer()
    return (f"{value:.0f}" if whole else str(value)).strip(_PADDING)
