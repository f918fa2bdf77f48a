"""A label sheet: its header found, its columns given roles, its rows numbered."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from papilla.schema.errors import Refusal
from papilla.sources import cells
from papilla.sources.columns import is_personal, role_of
from papilla.sources.names import key, listed
from papilla.sources.tree import PHOTOGRAPH_SUFFIX
from papilla.sources.vocabulary import Vocabulary

URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.I)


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
        first, *rivals = self.roles.get(role) or [None]
        if first is not None and any(
            key(row.cells[first]) != key(row.cells[rival or 0])
            for rival in rivals
            for row in self.rows
        ):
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

    def place(self, row: Row) -> str:
        return f"{self.name} row {row.number}"


def read_sheets(name: str, folder: str, data: bytes, vocabulary: Vocabulary) -> list[Sheet]:
    """The tables in a file that name photographs: one, or one for each such worksheet."""

    def rate(row: list[str]) -> int:
        roles = {role[0] for cell in row[:500] if (role := role_of(cell, vocabulary))}
        return 2 * len(roles) + bool(roles & {"file", "url"})

    sheets = []
    for title, table in cells.tables(name, data, rate).items():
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
    return [sheet for sheet in sheets if sheet.has_labels] or sheets


def _sheet(name: str, folder: str, table: cells.Rows, start: int, vocabulary: Vocabulary) -> Sheet:
    headings = [" ".join(heading.split()) for heading in table[start]]
    rows = [
        Row(number, row + [""] * (len(headings) - len(row)))
        for number, row in enumerate(table[start + 1 :], start + 2)
        if any(map(str.isalnum, "".join(row))) and row != table[start]
    ]
    claims: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for column, heading in enumerate(headings):
        role, rank = role_of(heading, vocabulary) or ("", 0)
        values = [value for row in rows[:200] if (value := row.cells[column])]
        if role in ("", "file", "url") and _mostly(URL.match, values):
            role, rank = "url", rank if role else 99
        elif role in ("", "file") and _mostly(PHOTOGRAPH_SUFFIX.search, values):
            role, rank = "file", rank - 99 if role else -1  # outranks a column of row numbers
            if rank == -1 and re.search("mask|overlay|seg", heading, re.I):
                continue
        if role:
            claims[role][rank].append(column)
    roles = {role: ranks[min(ranks)] for role, ranks in claims.items()}
    return Sheet(name, folder, headings, roles, rows)


def _mostly(test: Callable[[str], object], values: list[str]) -> bool:
    return 2 * sum(1 for value in values if test(value)) > len(values)


def no_label_column(sheet: Sheet, target: str) -> Refusal:
    shown = [heading for heading in sheet.headings if heading and not is_personal(heading)]
    return Refusal(
        f"{sheet.name} has no column for {target}; its columns are {listed(shown)}. Name the column "
        f"'label' or '{target}', or choose one with --positive COLUMN or --positive COLUMN=VALUE."
    )
