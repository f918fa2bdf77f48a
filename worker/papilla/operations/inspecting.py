"""All that is known about one photograph: its scores explained, and its features in its cohort."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from papilla.imaging.outcomes import OK
from papilla.operations.cohorts import Entrant, cohort
from papilla.operations.corrections import history
from papilla.operations.features import feature_matrix, outcomes
from papilla.operations.gallery import score_fields, summarise_photograph
from papilla.operations.predicting import detector_of
from papilla.operations.site import Site
from papilla.operations.viewing import opened_case
from papilla.pipeline.recipe import Recipe
from papilla.schema.base import Json
from papilla.schema.errors import Refusal
from papilla.schema.models import TRAINING, Member
from papilla.schema.photographs import Label, Photograph
from papilla.schema.scores import StoredScore
from papilla.sources.records import ANY_FINDING

SAMPLE = 300  # photographs of each class, and of the whole dataset, that stand for a large cohort
SPREAD = (5, 25, 50, 75, 95)  # percentiles
MOST_SCORES = 10


def describe_photograph(session: Session, photograph: Photograph) -> Json:
    """With the scores of the latest models, and the history of its labels and disc."""
    original = photograph.original
    scores = sorted(photograph.scores, key=lambda score: -score.model_id)[:MOST_SCORES]
    return summarise_photograph(photograph) | {
        "dataset": photograph.dataset.name,
        "dataset_id": photograph.dataset_id,
        "withdrawn": photograph.withdrawn,
        "width": original and original.width,
        "height": original and original.height,
        "attributes": photograph.attributes,
        "scores": [_describe_score(session, photograph, score) for score in scores],
        "history": history(session, photograph),
    }


def neighbours(session: Session, photograph: Photograph) -> tuple[int | None, int | None]:
    """The ids of those before and after it in its dataset, by name."""
    own = select(Photograph.id).filter_by(dataset_id=photograph.dataset_id, withdrawn=False)
    file, number = Photograph.file, Photograph.id
    other = file != photograph.file
    before = own.where(file <= photograph.file, other | (number < photograph.id))
    after = own.where(file >= photograph.file, other | (number > photograph.id))
    return (
        session.scalar(before.order_by(file.desc(), number.desc()).limit(1)),
        session.scalar(after.order_by(file, number).limit(1)),
    )


def features_in_cohort(site: Site, photograph: Photograph, recipe: Recipe) -> Json:
    """Its features, measured now if need be, beside those of its dataset that are stored.

    The most unusual come first.
    """
    with site.database.read() as session:
        [end] = outcomes(session, recipe, [photograph], None)
    if not end.lasting:
        with opened_case(site, photograph, recipe.choices(photograph.disc)) as case:
            case.measure(recipe.stages)
    with site.database.read() as session:
        [end] = outcomes(session, recipe, [photograph], None)
        about = {"finding": recipe.finding, "status": end.status, "reason": end.reason}
        if end.status != OK:
            return about | {"cohort": {}, "features": []}
        [own], names = feature_matrix(session, recipe, [photograph])
        groups = {
            name: _stored(session, recipe, [e for e in group if e.photograph_id != photograph.id])
            for name, group in _samples(session, photograph, recipe.finding).items()
        }
    groups = {name: values for name, values in groups.items() if len(values)}
    features: list[Json] = [
        {"name": name, "value": value, "percentile": None, "spread": {}}
        for name, value in zip(names, own.tolist(), strict=True)
    ]
    for name, values in groups.items():
        for feature, spread in zip(features, np.percentile(values, SPREAD, 0).T, strict=True):
            feature["spread"][name] = spread.tolist()
    if (everyone := groups.get("all")) is not None:
        ranks = 50 * ((everyone < own).mean(axis=0) + (everyone <= own).mean(axis=0))
        for feature, rank in zip(features, ranks.tolist(), strict=True):
            feature["percentile"] = rank
        features.sort(key=lambda feature: -abs(feature["percentile"] - 50))
    return about | {"cohort": {name: len(v) for name, v in groups.items()}, "features": features}


def _samples(session: Session, photograph: Photograph, finding: str) -> dict[str, list[Entrant]]:
    def sample(*tests: object) -> list[Entrant]:
        own = select(Photograph.id).filter_by(dataset_id=photograph.dataset_id, withdrawn=False)
        arbitrary = own.where(*tests).order_by(Photograph.sha256)  # type: ignore[arg-type]
        ids = session.scalars(arbitrary.limit(SAMPLE)).all()
        return cohort(session, finding, [photograph.dataset.name], only=ids)

    groups = {"all": sample()}
    for name, positive in (("positive", True), ("negative", False)):
        said = (Label.finding.in_([finding, ANY_FINDING])) & (Label.positive == positive)
        groups[name] = [e for e in sample(Photograph.labels.any(said)) if e.positive == positive]
    return groups


def _stored(session: Session, recipe: Recipe, entrants: list[Entrant]) -> NDArray[np.float32]:
    ends = outcomes(session, recipe, entrants, None)
    measured = [entrant for entrant, end in zip(entrants, ends, strict=True) if end.status == OK]
    return feature_matrix(session, recipe, measured)[0]


def _describe_score(session: Session, photograph: Photograph, score: StoredScore) -> Json:
    version, explanation = score.model, None
    if score.status == OK:
        with suppress(Refusal):  # a model with an older recipe cannot explain itself
            detector = detector_of(version)
            [values], _ = feature_matrix(session, detector.recipe, [photograph])
            explanation = detector.model.explain(values)
    seen = select(Member.position).filter_by(sha256=photograph.sha256 or "", role=TRAINING)
    return score_fields(score) | {
        "model": version.name,
        "meaning": version.meaning,
        "explanation": explanation,
        "trained_on": version.id in set(session.scalars(seen.with_only_columns(Member.model_id))),
    }
