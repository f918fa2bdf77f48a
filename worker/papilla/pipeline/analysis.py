"""Measuring photographs with no database and no model: masks, results and features."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from papilla.imaging.outcomes import OK, Declined, NoResult, Unreadable
from papilla.pipeline.disc import field_and_disc
from papilla.pipeline.files import file_case
from papilla.pipeline.finding import all_findings
from papilla.pipeline.pool import map_in_processes
from papilla.pipeline.recipe import Recipe
from papilla.pipeline.stage import Case, Choices
from papilla.pipeline.tables import table_file
from papilla.pipeline.vessels import VESSELS, region_vessels
from papilla.schema.errors import Refusal

RESULT_COLUMNS = (
    *("file", "status", "reason", "disc_x", "disc_y", "disc_diameter", "disc_mask", "vessel_mask"),
    *("eye", "confidence", "gradability", "overlay"),
)
MASKS, OVERLAYS = "masks", "overlays"
OVERLAY_SIDE = 1400

Row = dict[str, Any]
Item = tuple[int, Path, tuple[float, ...] | None]  # a number, a file, and its manual disc


def all_steps() -> list[str]:
    return ["disc", "vessels", *all_findings()]


@dataclass(frozen=True)
class Analysis:
    out: Path
    steps: Sequence[str]
    choices: Choices
    overlays: bool = False

    def __post_init__(self) -> None:
        if unknown := set(self.steps) - set(all_steps()):
            raise Refusal(
                f"There is no step {min(unknown)!r}. Choose from: {', '.join(all_steps())}."
            )

    @property
    def recipes(self) -> list[Recipe]:
        return [Recipe(name) for name in all_findings() if name in self.steps]

    def run(
        self,
        files: Sequence[Path],
        manual_discs: Mapping[Path, tuple[float, ...]],
        workers: int | None = None,
        advance: Callable[[], object] = lambda: None,
    ) -> dict[str, Any]:
        """Write `results.csv`, `features.csv` and the masks. Returns counts and problems."""
        names = [name for r in self.recipes for group in r.groups for name in group.names(0)]
        items = [(number, file, manual_discs.get(file)) for number, file in enumerate(files, 1)]
        statuses: Counter[str] = Counter()
        problems = []
        with (
            table_file(self.out / "results.csv", RESULT_COLUMNS) as write_result,
            table_file(self.out / "features.csv", ["file", *names]) as write_features,
        ):
            for row, features in map_in_processes(self._analyse, items, _lost, workers):
                write_result(row)
                if features:
                    write_features(features | {"file": row["file"]})
                statuses[row["status"]] += 1
                if row["status"] != OK:
                    problems.append({name: row[name] for name in ("file", "status", "reason")})
                advance()
        counts = {status: statuses[status] for status in (OK, Declined.status, Unreadable.status)}
        return {"photographs": len(files), **counts, "out": str(self.out), "problems": problems}

    def own_files(self, file: Path) -> bool:
        """Whether an earlier analysis into the same folder wrote this file."""
        return file.resolve().parent in {self.out.resolve() / name for name in (MASKS, OVERLAYS)}

    def _analyse(self, item: Item) -> tuple[Row, Row]:
        number, file, manual_disc = item
        case = file_case(file, replace(self.choices, manual_disc=manual_disc))
        # The number keeps apart equal names from different folders.
        stem = f"{number:05}_" + re.sub(r"[^\w.-]", "_", file.stem)[:50]
        row: Row = {"file": str(file), "status": OK}
        features: Row = {}
        steps = [partial(self._draw, case, stem, row)]
        steps += [partial(_add_features, case, recipe, features) for recipe in self.recipes]
        reasons = []
        for step in steps:  # one finding may decline what another can measure
            try:
                step()
            except NoResult as verdict:
                row["status"] = verdict.status
                reasons.append(str(verdict))
        return row | {"reason": "; ".join(dict.fromkeys(reasons))}, features

    def _draw(self, case: Case, stem: str, row: Row) -> None:
        from papilla.imaging import pictures

        disc, photograph = field_and_disc(case)[1], case.photograph
        size = photograph.width, photograph.height
        row |= {"disc_x": round(disc.x, 1), "disc_y": round(disc.y, 1)}
        row |= {"disc_diameter": round(disc.diameter, 1), "eye": photograph.eye or disc.eye}
        for name in ("confidence", "gradability"):
            row[name] = (value := getattr(disc, name)) and round(value, 3)
        row["disc_mask"] = self._write(
            f"{MASKS}/{stem}_disc.png", pictures.mask_png(disc.mask(*size))
        )
        vessels = None
        if "vessels" in self.steps or any(VESSELS.name in r.versions for r in self.recipes):
            view, mask = vessels = region_vessels(case)
            whole = pictures.mask_png(view.project(mask, *size))
            row["vessel_mask"] = self._write(f"{MASKS}/{stem}_vessels.png", whole)
        if self.overlays:
            picture = pictures.overlay(photograph, OVERLAY_SIDE, disc, vessels)
            row["overlay"] = self._write(f"{OVERLAYS}/{stem}.jpg", pictures.jpeg(picture))

    def _write(self, name: str, data: bytes) -> str:
        path = self.out / name
        try:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(data)
        except OSError as error:
            raise Refusal(f"{path} cannot be written: {error.strerror}.") from None
        return name


def _add_features(case: Case, recipe: Recipe, features: Row) -> None:
    # By way of text, for the fewest digits that give the float32 back.
    features |= {name: float(str(value)) for name, value in recipe.measure(case).items()}


def _lost(item: Item, reason: str) -> tuple[Row, Row]:
    return {"file": str(item[1]), "status": Unreadable.status, "reason": reason}, {}
