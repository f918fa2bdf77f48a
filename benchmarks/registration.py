"""Registering thousands of small files with `dataset add`, on every core."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.commands import new_home

SIDE = 128


def measure(counts: tuple[int, ...] = (2000, 20_000)) -> Iterator[dict[str, Any]]:
    for count in counts:
        with new_home() as home:
            _write_files(folder := home.folder / "in", count)
            first, again = (home.run("dataset", "add", "many", folder) for _ in range(2))
            assert first.result["photographs"] == count
            yield {
                "files": count,
                "seconds": round(first.seconds, 1),
                "files a second": round(count / first.seconds),
                "peak MB": round(first.megabytes),
                "again s": round(again.seconds, 1),
            }


def _write_files(folder: Path, count: int) -> None:
    """Synthetic textures, each unlike the others, with a label sheet."""
    folder.mkdir()
    random = np.random.default_rng(0)
    for number in range(count):
        texture = cv2.resize(random.integers(40, 200, (32, 32, 3), np.uint8), (SIDE, SIDE))
        cv2.imwrite(str(folder / f"{number}.jpg"), texture)
    rows = (f"{number}.jpg,{number % 2},p{number // 2}" for number in range(count))
    (folder / "labels.csv").write_text("\n".join(["file,edema,patient", *rows]))
