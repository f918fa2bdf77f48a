"""The CC BY photographs that the networks may learn from, with what is known of their discs."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.disc.maps import trace
from papilla.imaging.disc.shape import Disc
from papilla.imaging.field import find_field
from papilla.imaging.outcomes import NoResult
from papilla.imaging.photograph import Photograph
from papilla.imaging.synthetic import draw

SIDE = 640
DRAWINGS = 24


@dataclass(frozen=True)
class Example:
    """A field at its true aspect. Coordinates are pixels of the first level."""

    source: str
    levels: list[NDArray[np.uint8]]  # RGB and the field's mask, halved from one to the next
    outline: NDArray[np.float64] | None = None  # (n, 2); a rough circle unless `outlined`
    outlined: bool = False

    @property
    def right_eye(self) -> bool | None:
        """Known only where the disc lies well to one side, as in a field centred on the macula."""
        assert self.outline is not None
        across, down = self.outline.mean(axis=0) / len(self.levels[0]) - 0.5
        return across > 0 if abs(across) > 0.18 and abs(down) < 0.15 else None

    def warp(self, matrix: NDArray, side: int) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """RGB planes and the field's mask, under a 2 x 3 map from the first level to the output."""
        step = 1 / np.sqrt(abs(np.linalg.det(matrix[:, :2])))
        level = int(np.clip(np.log2(step / 0.7), 0, len(self.levels) - 1))
        size = 2**level
        matrix = matrix @ [[size, 0, (size - 1) / 2], [0, size, (size - 1) / 2], [0, 0, 1]]
        *planes, retina = cv2.split(cv2.warpAffine(self.levels[level], matrix, (side, side)))
        return np.array(planes, np.float32), retina > 250


def circle_of(outline: NDArray) -> tuple[NDArray[np.float64], float]:
    """The centre and radius of the circle with an outline's area."""
    disc = Disc.from_outline(outline, 1.0)
    return np.array([disc.x, disc.y]), disc.diameter / 2


def rows(sheet: Path) -> list[dict[str, str]]:
    with sheet.open(encoding="latin-1", newline="") as stream:
        return list(csv.DictReader(stream))


def read_mask(path: Path) -> NDArray[np.bool_]:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)) > 127


def read_circle(row: dict[str, str]) -> list[float]:
    return [float(row[key]) for key in ("disc_x", "disc_y", "disc_radius")]


def rfmid_photographs(data: Path, edema: bool) -> list[Path]:
    """RFMiD 2.0's labelled photographs with edema, or those without."""
    found = []
    for sheet in sorted((data / "rfmid2").glob("*/*.csv")):
        chosen = {row["ID"] for row in rows(sheet) if (row["ODE"] == "1") == edema}
        found += [path for path in sorted(sheet.parent.iterdir()) if path.stem in chosen]
    return found


def load(data: Path) -> list[Example]:
    """Everything but IDRiD's test split and RFMiD 2.0's edema, which are kept for evaluation."""
    examples = []
    for source, path, outline in _listing(data):
        try:
            example = prepare(source, Photograph(path.read_bytes()), outline)
        except NoResult:
            continue
        examples.append(replace(example, outlined=source == "disc_idrid"))
    return examples + [_drawn(seed) for seed in range(10_000, 10_000 + DRAWINGS)]


def prepare(source: str, photograph: Photograph, outline: NDArray | None) -> Example:
    """`outline` is in fractions of the photograph's width."""
    field = find_field(photograph)
    view = field.view(field.x, field.y, field.diameter, min(SIDE, int(field.diameter) // 4 * 4))
    levels = [np.dstack([view.sample(photograph), field.mask(view) * np.uint8(255)])]
    for _ in range(2):
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    if outline is not None:
        outline = view.from_photograph(outline * photograph.width - 0.5)
    return Example(source, levels, outline)


def _drawn(seed: int) -> Example:
    """One of the demo's synthetic photographs."""
    drawing = draw(seed, edema=seed % 3 == 0, nvd=seed % 4 == 0)
    _, file = cv2.imencode(".bmp", drawing.pixels[..., ::-1])
    disc = Disc.circle(drawing.disc_x, drawing.disc_y, drawing.disc_diameter, 1.0)
    outline = (np.array(disc.outline) + 0.5) / len(drawing.pixels)
    return prepare("synthetic", Photograph(file.tobytes()), outline)


def _listing(data: Path) -> Iterator[tuple[str, Path, NDArray | None]]:
    for source in ("disc_idrid", "centres_idrid", "vessels_hrf", "vessels_chase"):
        for row in rows(data / source / "truth.csv"):
            if row.get("split", "train") != "train":
                continue
            path = data / source / row["file"]
            outline = _known_outline(data / source, row)
            if outline is not None:
                outline = (outline + 0.5) / Photograph(path.read_bytes()).width
            full_size = data / "pdr_idrid" / row["file"]
            yield source, full_size if full_size.exists() else path, outline
    for path in rfmid_photographs(data, edema=False):
        yield "rfmid2", path, None


def _known_outline(folder: Path, row: dict[str, str]) -> NDArray | None:
    if row["disc_mask"]:
        return trace(read_mask(folder / row["disc_mask"]).astype(np.float32))
    if row["disc_x"]:
        x, y, radius = read_circle(row)
        return np.array(Disc.circle(x, y, 2 * radius, 1.0).outline)
    return None
