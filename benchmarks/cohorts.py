"""Cohorts to time, made of links to the public photographs or of altered copies of them."""

import csv
from pathlib import Path

from PIL import Image


def read_rows(sheet: Path) -> list[dict[str, str]]:
    with sheet.open(newline="", encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def large(shared: Path, folder: Path, count: int) -> Path:
    """Links to IDRiD's 12-megapixel photographs, with their labels for proliferative disease."""
    source = shared / "data" / "pdr_idrid"
    rows = read_rows(source / "labels.csv")
    chosen = [rows[number * len(rows) // count] for number in range(count)]
    folder.mkdir(parents=True)
    for row in chosen:
        (folder / Path(row["file"]).name).symlink_to((source / row["file"]).resolve())
    return _labelled(folder, [(Path(row["file"]).name, row["label"]) for row in chosen])


def small(shared: Path, folder: Path, count: int, skip: int = 0) -> Path:
    """IDRiD's fields at about 512 px, flipped to make up the count. The labels are arbitrary."""
    files = sorted((shared / "data" / "centres_idrid" / "images").iterdir())[skip:]
    flips = (None, Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.FLIP_TOP_BOTTOM)
    folder.mkdir(parents=True)
    for number in range(count):
        image: Image.Image = Image.open(files[number % len(files)])
        flip = flips[number // len(files)]
        (image if flip is None else image.transpose(flip)).save(
            folder / f"{number}.jpg", quality=92
        )
    return _labelled(folder, [(f"{number}.jpg", str(number % 2)) for number in range(count)])


def photographs(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.jpg"))


def _labelled(folder: Path, rows: list[tuple[str, str]]) -> Path:
    (folder / "labels.csv").write_text("\n".join(["file,label", *map(",".join, rows)]))
    return folder
