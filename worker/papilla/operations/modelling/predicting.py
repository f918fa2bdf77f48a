"""Scoring files with a stored model."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from papilla.imaging.outcomes import OK, Declined, Unreadable
from papilla.learning.table import families
from papilla.pipeline.detector import Detector
from papilla.pipeline.tables import table_file
from papilla.schema.base import Json
from papilla.schema.models import ModelVersion

SCORE_COLUMNS = (
    "file",
    "status",
    "reason",
    "probability",
    "decision",
    "unfamiliar",
    "model",
    "meaning",
)


def detector_of(version: ModelVersion) -> Detector:
    """Call it while the version's session is open."""
    parameters = version.parameters or {}
    return Detector.from_stored(version.name, version.meaning, version.recipe, parameters)


def predict(
    detector: Detector,
    files: Sequence[Path],
    out: Path,
    prevalence: float | None = None,
    workers: int | None = None,
    advance: Callable[[], object] = lambda: None,
) -> Json:
    """Write a row for each file, and return counts and problems."""
    about = {"model": detector.name, "meaning": detector.meaning}
    tally: Counter[str | None] = Counter()
    problems = []
    explained = {family: f"log_odds_{family}" for family in families(detector.model.names)}
    with table_file(out, [*SCORE_COLUMNS, *explained.values()]) as write:
        for score, file in zip(
            detector.score_files(files, prevalence, workers), files, strict=True
        ):
            why = {
                explained[family]: round(v, 3) for family, v in (score.explanation or {}).items()
            }
            write({"file": str(file), **vars(score), **about, **why})
            tally.update([score.status, score.decision, "unfamiliar" if score.unfamiliar else None])
            if score.status != OK:
                problems.append({"file": str(file), "status": score.status, "reason": score.reason})
            advance()
    kinds = (OK, Declined.status, Unreadable.status, "positive", "unfamiliar")
    counts = {"photographs": len(files)} | {kind: tally[kind] for kind in kinds}
    return about | counts | {"out": str(out), "problems": problems}
