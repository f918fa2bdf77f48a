"""A label sheet: its header found, its columns given roles, its rows numbered."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from papilla.schema.errors import Refusal
from papilla.sources import cells
from papilla.sources.columns import role_of
from papilla.sources.names import key, listed
from papilla.sources.tree import PHOTOGRAPH_SUFFIX
from papilla.sources.vocabulary import Vocabulary

URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.I)
_OTHER_IMAGES = re.compile("mask|overlay|seg|thumb", re.I)
_UNNAMED = 99  # a rank below that of any known heading


class NotALabelSheet(Refusal):
    """The file names no photographs, so it may be some other table that lies beside them."""


@dataclass(slots=True)
class Row:
    number: int  # as a spreadsheet shows it
    cells: list[str]  # at least one for each heading


@dataclass
class Sheet:
    name: str  # for messages; from the source's root, where the sheet is under it
    folder: str  # from the source's root
    headings: list[str]
    roles: dict[str, list[int]]  # the columns with the best claim to each role
    rows: list[Row]

    def column(self, role: str) -> int | None:
        if role not in self.roles:
            return None
        first, *rivals = self.roles[role]
        if any(key(row.cells[first]) != key(row.cells[c]) for c in rivals for row in self.rows):
            names = " and ".join(f"'{self.headings[c]}' (column {c + 1})" for c in self.roles[role])
            raise Refusal(
                f"{self.name} has {names}, which differ, for the {role.removeprefix('finding:')}. "
                "Rename or remove all but one."
            )
        return first

    def columns_named(self, name: str) -> list[int]:
        return [c for c, heading in enumerate(self.headings) if key(heading) == key(name)]

    @property
    def findings(self) -> list[str]:
        """Those that have a column of their own."""
        return [role.partition(":")[2] for role in self.roles if role.startswith("finding:")]

    @property
    def has_labels(self) -> bool:
        return bool(self.findings) or "label" in self.roles

    @property
    def listed_headings(self) -> str:
        return listed(filter(None, self.headings), 60)

    def place(self, row: Row) -> str:
        return f"{self.name} row {row.number}"


def read_sheets(
    name: str, folder: str, contents: cells.Contents, vocabulary: Vocabulary
) -> list[Sheet]:
    """The tables in a file that name photographs: one, or one for each such worksheet."""

    def rate(row: list[str]) -> int:
        if any(PHOTOGRAPH_SUFFIX.search(cell) or URL.match(cell) for cell in row[:500]):
            return 0  # "a.jpg,edema" is data, though a column may be headed "edema"
        roles = {role[0] for cell in row[:500] if (role := role_of(cell, vocabulary))}
        return 2 * len(roles) + bool(roles & {"file", "url"})

    sheets = []
    for title, table in cells.tables(name, contents, rate).items():
        top = table[: cells.HEADER_WITHIN_ROWS]
        start = max(range(len(top)), key=lambda i: (rate(top[i]), -i), default=0)
        if top and rate(top[start]):
            sheet = _sheet(title, folder, table, start, vocabulary)
            sheets += [sheet] if {"file", "url"} & set(sheet.roles) else []
    if not sheets:
        raise NotALabelSheet(
            f"{name} has no header with a column of file names. Give it a header row such as "
            "'file,label' (or 'url,label')."
        )
    return sheets


def _sheet(name: str, folder: str, table: cells.Rows, start: int, vocabulary: Vocabulary) -> Sheet:
    headings = [" ".join(heading.split()) for heading in table[start]]
    rows = [
        Row(number, row + [""] * (len(headings) - len(row)))
        for number, row in enumerate(table[start + 1 :], start + 2)
        if any(map(str.isalnum, "".join(row))) and row != table[start]
    ]
    if rows and key(next(filter(None, rows[-1].cells))) in ("total", "totals", "sum"):
        rows.pop()
    claims: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for column, heading in enumerate(headings):
        role, rank = role_of(heading, vocabulary) or ("", 0)
        values = [value for row in rows[:200] if (value := row.cells[column])]
        # A column's values outweigh its heading: "ID" often numbers the rows.
        if role in ("", "file", "url") and _mostly(URL.match, values):
            role, rank = "url", rank if role else _UNNAMED
        elif role in ("", "file") and _mostly(PHOTOGRAPH_SUFFIX.search, values):
            named_otherwise = _OTHER_IMAGES.search(heading)
            role, rank = "" if named_otherwise else "file", rank - _UNNAMED if role else -1
        if role:
            claims[role][rank].append(column)
    roles = {role: ranks[min(ranks)] for role, ranks in claims.items()}
    return Sheet(name, folder, headings, roles, rows)


def _mostly(test: Callable[[str], object], values: list[str]) -> bool:
    return 2 * sum(1 for value in values if test(value)) > len(values)


def no_label_column(sheet: Sheet, target: str) -> Refusal:
    return Refusal(
        f"{sheet.name} has no column for {target}; its columns are {sheet.listed_headings}. Name "
        f"one 'label' or '{target}', or choose with --positive COLUMN or --positive COLUMN=VALUE."
    )
