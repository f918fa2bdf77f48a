"""What a row of a sheet says about its photograph."""

import re
from collections.abc import Callable
from typing import TypeVar

from papilla.sources.columns import is_personal, names_patient
from papilla.sources.labels import UnknownValue, label_reader
from papilla.sources.names import fold, is_missing, key, listed, split_name
from papilla.sources.records import Location, Problem, ProblemKind, Record
from papilla.sources.sheet import Row, Sheet
from papilla.sources.vocabulary import Vocabulary

_EYES = {
    **dict.fromkeys(("l", "left", "lefteye", "le", "os"), "left"),
    **dict.fromkeys(("r", "right", "righteye", "re", "od"), "right"),
}
_NOBODY = {"-", "?", "unknown", "none", "anonymous"}
DISC_ROLES = ("disc_x", "disc_y", "disc_diameter", "disc_radius")
_CONSUMED = ("file", "url", "patient", "eye", "disc_mask", "vessel_mask", *DISC_ROLES)
_RENAMED = ("split", "camera", "field_of_view", "photographic_field")
_MIN_DISC_PIXELS = 4  # anything less is a fraction of the photograph's size, or millimetres

T = TypeVar("T")


class RowReader:
    """Reads the rows of one sheet, and adds what is wrong with them to `problems`.

    A source's sheets share `patients`, so that one person has one id in all of them.
    """

    def __init__(
        self,
        sheet: Sheet,
        vocabulary: Vocabulary,
        problems: list[Problem],
        patients: dict[str, str],
    ) -> None:
        self._sheet, self._problems, self._patients = sheet, problems, patients
        self._labels = label_reader(sheet, vocabulary)
        self._columns = {role: sheet.column(role) for role in (*_CONSUMED, *_RENAMED)}
        names = {c: h for c, h in enumerate(sheet.headings) if h and not is_personal(h)}
        for role, column in self._columns.items():
            if column is not None and role in (*_RENAMED, "url"):
                names[column] = role
            elif column is not None:
                names.pop(column, None)
        self._attributes = names
        self._personal = [
            column
            for column, heading in enumerate(sheet.headings)
            if names_patient(heading) and column != self._columns["file"]
        ]

    def cell(self, row: Row, role: str) -> str:
        column = self._columns[role]
        return "" if column is None else row.cells[column]

    def read(self, row: Row, file: str, location: Location) -> Record:
        record = Record(file, location)
        if any(row.cells[len(self._sheet.headings) :]):
            reason = "has more cells than the header; put quotes around values with a separator"
            self._report(row, file, reason, "bad_row")
            return record
        record.labels = self._attempt(self._labels, row, file) or {}
        record.eye = self._attempt(self._eye, row, file)
        record.disc = self._attempt(self._disc, row, file)
        record.patient = self._patient(row, file)
        record.attributes = {
            name: _tidy(name, value)
            for column, name in self._attributes.items()
            if (value := row.cells[column])
        }
        return record

    def _attempt(self, read: Callable[[Row], T], row: Row, file: str) -> T | None:
        try:
            return read(row)
        except UnknownValue as error:
            self._report(row, file, str(error), "unknown_value")
            return None

    def _report(self, row: Row, file: str, reason: str, kind: ProblemKind) -> None:
        self._problems.append(Problem(file, f"{self._sheet.place(row)} {reason}", kind))

    def _patient(self, row: Row, file: str) -> str | None:
        if self._columns["patient"] is None:
            # Names are not kept, but one person's photographs must still share a fold.
            person = key(" ".join(row.cells[column] for column in self._personal))
            return self._patients.setdefault(person, f"patient of {file}") if person else None
        patient = re.sub(r"^(\d+)\.0$", r"\1", self.cell(row, "patient"))
        if is_missing(patient) or key(patient) in _NOBODY:
            return None
        return self._patients.setdefault(fold(patient), patient)

    def _eye(self, row: Row) -> str | None:
        eye = self.cell(row, "eye")
        if key(eye) in _EYES or is_missing(eye) or key(eye) in _NOBODY:
            return _EYES.get(key(eye))
        raise UnknownValue(f"has the unknown eye {listed([eye])}; use left or right, OS or OD")

    def _disc(self, row: Row) -> tuple[float, float, float] | None:
        x, y, diameter, radius = (_pixels(self.cell(row, role)) for role in DISC_ROLES)
        diameter = diameter or (radius and 2 * radius)
        if not (x or y or diameter):
            return None
        if x is None or y is None or diameter is None or diameter < _MIN_DISC_PIXELS:
            raise UnknownValue("needs disc_x, disc_y and disc_diameter, in pixels, to place a disc")
        return x, y, diameter


def _pixels(cell: str) -> float | None:
    if is_missing(cell):
        return None
    text = re.sub(r"[\s'\u2019]|px$|pixels$", "", fold(cell))
    if re.fullmatch(r"[1-9][.,]\d{3}", text):
        raise UnknownValue(f"has '{cell}', which may be thousands or a fraction; write it plainly")
    text = re.sub(r"(?<=^\d)[.,](?=\d{3}[.,])", "", text)
    if not re.fullmatch(r"\d{1,5}([.,]\d*)?(e\+0?\d)?", text):
        raise UnknownValue(f"has {listed([cell])} where the disc needs a number of pixels")
    return float(text.replace(",", "."))


def _tidy(name: str, value: str) -> str:
    """One spelling for the values that cohorts are usually filtered by."""
    if name == "split":
        return split_name(value)
    if name == "field_of_view":
        return key(re.sub(r"\s*(°|º|deg|degrees)$", "", value, flags=re.I))
    return value
