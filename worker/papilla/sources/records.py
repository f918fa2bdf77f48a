"""What every source gives: a record for each photograph, and the problems met on the way."""

from dataclasses import dataclass, field
from typing import Literal

ANY_FINDING = "any"  # the key of a label that holds for whichever finding is trained

ProblemKind = Literal[
    "row_without_file",
    "file_without_row",
    "file_without_class",
    "ambiguous_name",
    "unknown_value",
    "conflict",
    "bad_row",
    "outside",
    "skipped",
    "other",
]


@dataclass(frozen=True, slots=True)
class Location:
    """Where a file's bytes are: on disk, in a ZIP archive on disk, or at a URL."""

    path: str | None = None  # absolute
    member: str | None = None
    url: str | None = None


@dataclass(slots=True)
class Record:
    file: str  # unique in its listing: relative to the source's root, with slashes, or the URL
    location: Location
    stamp: str | None = None  # changes when the bytes may have; None where that cannot be known
    labels: dict[str, bool] = field(default_factory=dict)  # by finding; absent is unlabelled
    patient: str | None = None
    eye: str | None = None  # "left" or "right"
    disc: tuple[float, float, float] | None = None  # placed by a person: x, y, diameter
    attributes: dict[str, str] = field(default_factory=dict)  # split, camera, every other column
    masks: dict[str, Location] = field(default_factory=dict)  # experts': "disc" and "vessels"


@dataclass(frozen=True, slots=True)
class Problem:
    file: str
    reason: str
    kind: ProblemKind = "other"


@dataclass
class Listing:
    source: str
    records: list[Record]
    problems: list[Problem]


def for_target(labels: dict[str, bool], target: str | None) -> dict[str, bool]:
    """The labels, with one that names no finding given to the target, if there is one."""
    return {(target or name) if name == ANY_FINDING else name: is_ for name, is_ in labels.items()}
