"""A scored cohort in order of risk, and a cohort's features, as rows for tables."""

from collections.abc import Iterator

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from papilla.imaging.outcomes import OK
from papilla.learning.model import at_prevalence
from papilla.operations.cohorts import cohort
from papilla.operations.features import feature_matrix, outcomes
from papilla.operations.predicting import SCORE_COLUMNS
from papilla.pipeline.recipe import Recipe
from papilla.schema.base import Json, batches
from papilla.schema.datasets import Dataset
from papilla.schema.models import ModelVersion
from papilla.schema.photographs import Photograph
from papilla.schema.scores import StoredScore

WORKLIST_COLUMNS = (*SCORE_COLUMNS, "patient", "eye")


def worklist_query(version: ModelVersion, dataset: Dataset) -> Select:
    """Highest risk first, and last those without a score."""
    said = (getattr(StoredScore, name) for name in SCORE_COLUMNS[1:6])
    return (
        select(Photograph.id, Photograph.file, Photograph.patient, Photograph.eye, *said)
        .join(StoredScore)
        .where(StoredScore.model_id == version.id, StoredScore.dataset_id == dataset.id)
        .where(~Photograph.withdrawn)
        .order_by(StoredScore.probability.desc().nulls_last(), Photograph.id)
    )


def worklist_rows(
    session: Session,
    version: ModelVersion,
    dataset: Dataset,
    by_patient: bool = False,
    prevalence: float | None = None,
) -> Iterator[Json]:
    """By patient, each has the row of their highest risk; a blank patient is a group of one."""
    about = {"model": version.name, "meaning": version.meaning}
    trained_at = (version.parameters or {})["prevalence"]
    listed = set()
    for row in session.execute(worklist_query(version, dataset)).mappings():
        if by_patient and row["patient"] and row["patient"] in listed:
            continue
        listed.add(row["patient"])
        probability = row["probability"]
        if probability is not None:
            probability = at_prevalence(probability, trained_at, prevalence)
        yield {**row, "probability": probability, **about}


def feature_rows(
    session: Session, recipe: Recipe, dataset: str
) -> tuple[list[str], Iterator[Json]]:
    """The columns and rows of a dataset's stored features, with labels and statuses."""
    entrants = cohort(session, recipe.finding, [dataset])
    entrants.sort(key=lambda entrant: entrant.file)
    pairs = list(zip(entrants, outcomes(session, recipe, entrants, None), strict=True))
    _, names = feature_matrix(session, recipe, [e for e, end in pairs if end.status == OK][:1])

    def rows() -> Iterator[Json]:
        for batch in batches(pairs, 500):
            values, _ = feature_matrix(session, recipe, [e for e, end in batch if end.status == OK])
            vectors = iter(values)
            for entrant, end in batch:
                label = None if entrant.positive is None else int(entrant.positive)
                reason = end.reason if entrant.sha256 else entrant.problem
                row = {"file": entrant.file, "status": end.status, "reason": reason}
                features = zip(names, next(vectors), strict=True) if end.status == OK else ()
                yield row | {"label": label, "patient": entrant.patient} | dict(features)

    return ["file", "status", "reason", "label", "patient", *names], rows()
