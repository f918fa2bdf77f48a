"""A scored cohort in order of risk, and a cohort's features, as rows for tables."""

from collections.abc import Callable, Iterator

from sqlalchemy import Select, func, select, union_all
from sqlalchemy.orm import Session

from papilla.imaging.outcomes import OK
from papilla.learning.model import at_prevalence
from papilla.operations.curation.cohorts import cohort
from papilla.operations.curation.gallery import (
    SCORE_FIELDS,
    VERDICTS,
    Selection,
    ranked,
    summarise_photographs,
)
from papilla.operations.measurement.features import feature_matrix, outcomes
from papilla.operations.modelling.predicting import SCORE_COLUMNS
from papilla.operations.paging import Page, count_rows
from papilla.pipeline.recipe import Recipe
from papilla.schema.base import Json, batches
from papilla.schema.datasets import Dataset
from papilla.schema.models import ModelVersion
from papilla.schema.photographs import Photograph
from papilla.schema.scores import StoredScore

WORKLIST_COLUMNS = (*SCORE_COLUMNS, "patient", "eye")


def scored_cohorts(session: Session, dataset: Dataset | None = None) -> list[Json]:
    """Each pair of a model and a dataset that has scores, newest model first."""
    scored = select(StoredScore).filter_by(model_id=ModelVersion.id, dataset_id=Dataset.id).exists()
    pairs = select(ModelVersion, Dataset).join(Dataset, scored)
    if dataset:
        pairs = pairs.where(Dataset.id == dataset.id)
    return [
        {"model": v.name, "meaning": v.meaning, "dataset": d.name, "dataset_id": d.id}
        for v, d in session.execute(pairs.order_by(ModelVersion.id.desc(), Dataset.id.desc()))
    ]


def count_verdicts(session: Session, version: ModelVersion, dataset: Dataset) -> dict[str, int]:
    counts = [func.count().filter(test).label(name) for name, test in VERDICTS.items()]
    scores = ranked(version, dataset, Selection()).order_by(None)
    return session.execute(scores.with_only_columns(*counts)).one()._asdict()


def worklist_rows(
    session: Session,
    version: ModelVersion,
    dataset: Dataset,
    by_patient: bool = False,
    prevalence: float | None = None,
) -> Iterator[Json]:
    """By patient, each has the row of their highest risk; a blank patient is a group of one."""
    about = {"model": version.name, "meaning": version.meaning}
    shift, listed = _shift(version, prevalence), set()
    query = ranked(version, dataset, Selection()).join(Photograph)
    query = query.with_only_columns(
        *(Photograph.id, Photograph.file, Photograph.patient, Photograph.eye),
        *(getattr(StoredScore, name) for name in SCORE_FIELDS),
    )
    for row in session.execute(query).mappings():
        if by_patient and row["patient"] and row["patient"] in listed:
            continue
        listed.add(row["patient"])
        yield {**row, "probability": shift(row["probability"]), **about}


def worklist_page(
    session: Session,
    version: ModelVersion,
    dataset: Dataset,
    page: Page,
    by_patient: bool = False,
    prevalence: float | None = None,
    verdict: str | None = None,
) -> Json:
    """As `worklist_rows`, of the photographs with a verdict if one is given."""
    ids = ranked(version, dataset, Selection(verdict=verdict))
    if by_patient:
        shown, total = _highest_of_each_patient(session, ids, page)
    else:
        shown, total = list(session.scalars(page.limit(ids))), count_rows(session, ids)
    items, shift = summarise_photographs(session, shown, version), _shift(version, prevalence)
    for score in filter(None, (item["score"] for item in items)):
        score["probability"] = shift(score["probability"])
    return page.holding(items, total) | {"model": version.name, "meaning": version.meaning}


def _highest_of_each_patient(session: Session, ids: Select, page: Page) -> tuple[list[int], int]:
    patient, risk, number = StoredScore.patient, StoredScore.probability, StoredScore.photograph_id
    rows = ids.order_by(None)
    known = rows.with_only_columns(patient, func.max(risk), func.max(number)).group_by(patient)
    alone = rows.with_only_columns(patient, risk, number).where(patient.is_(None))
    name, highest, latest = union_all(known.where(patient.is_not(None)), alone).subquery().c
    ordered = select(name, latest).order_by(highest.desc().nulls_last(), latest.desc())
    chosen = session.execute(page.limit(ordered)).all()
    theirs = rows.with_only_columns(patient, number, func.coalesce(risk, -1))
    found = session.execute(theirs.where(patient.in_([who for who, _ in chosen if who])))
    worst = {who: own for who, own, _ in sorted(found, key=lambda row: (row[2], row[1]))}
    total = func.count(patient.distinct()) + func.count().filter(patient.is_(None))
    shown = [worst.get(who, own) for who, own in chosen]
    return shown, session.scalar(rows.with_only_columns(total)) or 0


def _shift(
    version: ModelVersion, prevalence: float | None
) -> Callable[[float | None], float | None]:
    """From a stored probability to that at the user's prevalence."""
    if prevalence is None:
        return lambda stored: stored
    trained_at = (version.parameters or {})["prevalence"]
    return lambda stored: None if stored is None else at_prevalence(stored, trained_at, prevalence)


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
