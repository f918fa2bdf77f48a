"""HLM and FGVF against experts' discs: python benchmarks/paper_disc.py [FOLDER]"""

import argparse
import csv
import math
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from papilla.imaging.disc import paper
from papilla.imaging.disc.agreement import agreement
from papilla.imaging.field import find_field
from papilla.imaging.outcomes import Declined
from papilla.imaging.photograph import Photograph

SETS = ("centres_idrid", "disc_idrid", "disc_drions", "disc_palm", "vessels_hrf")


def score(folder: Path, truth: dict[str, str]) -> dict[str, float]:
    """One photograph's figures; one that is declined is a miss."""
    started = time.process_time()
    photograph = Photograph((folder / truth["file"]).read_bytes())
    centre, radius = (float(truth["disc_x"]), float(truth["disc_y"])), float(truth["disc_radius"])
    figures, disc = {"HLM": 0.0, "after FGVF": 0.0}, None
    try:
        field = find_field(photograph)
        retina = paper.retina_diameter(photograph, field)
        seed = paper.locate_disc(photograph, field, retina)
        figures["HLM"] = math.dist(seed, centre) <= radius
        disc = paper.outline_disc(photograph, field, seed, retina)
        figures["after FGVF"] = math.dist((disc.x, disc.y), centre) <= radius
    except Declined:
        pass
    figures["CPU s"] = time.process_time() - started
    if truth["disc_mask"]:
        agreed = agreement(disc, cv2.imread(str(folder / truth["disc_mask"]))[..., 0] > 127)
        figures |= {"precision": agreed.precision, "recall": agreed.recall, "Dice": agreed.f1}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("../shared"))
    data = parser.parse_args().folder / "data"
    cv2.setNumThreads(1)
    for name in SETS:
        splits = defaultdict(list)
        for truth in csv.DictReader((data / name / "truth.csv").read_text().splitlines()):
            splits[truth.get("split", "all")].append(score(data / name, truth))
        for split, rows in splits.items():
            means = (f"{key} {np.mean([row[key] for row in rows]):.3f}" for key in rows[0])
            print(f"{name}, {split} ({len(rows)}):", ", ".join(means))


if __name__ == "__main__":
    main()
