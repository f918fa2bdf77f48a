"""Reading stored model versions."""

from collections import Counter

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from papilla.imaging.outcomes import OK, Declined, Unreadable
from papilla.schema.base import Json
from papilla.schema.models import (
    CROSS_VALIDATION,
    EXCLUDED,
    TEST,
    TRAINING,
    Member,
    Metrics,
    ModelVersion,
    Promotion,
)

HEADLINE = ("auc", "average_precision", "accuracy", "sensitivity", "specificity")
SHORTCUT = ("rivals", "auc", "cue", "sentence")
LEFT_OUT = (Declined.status, Unreadable.status, EXCLUDED)


def list_models(session: Session, finding: str | None = None) -> list[Json]:
    """Newest first."""
    cross_validated = ModelVersion.metrics.and_(Metrics.scope == CROSS_VALIDATION)
    query = select(ModelVersion, Metrics.auc).join(cross_validated)
    if finding:
        query = query.where(ModelVersion.finding == finding)
    rows = session.execute(query.order_by(ModelVersion.created_at.desc()))
    aliases = aliases_by_model(session)
    return [_identity(v) | {"auc": auc, "aliases": aliases.get(v.id, [])} for v, auc in rows]


def describe_model(session: Session, version: ModelVersion) -> Json:
    """A version's headline figures, and what became of its photographs."""
    metrics = {row.scope: row.values for row in version.metrics}
    flow = photograph_flow(session, version)
    warnings = list(metrics[CROSS_VALIDATION]["warnings"])
    description = _identity(version) | _figures(metrics[CROSS_VALIDATION], flow[TRAINING])
    if TEST in metrics:
        description[TEST] = _figures(metrics[TEST], flow[TEST])
        warnings += [f"External test: {warning}" for warning in metrics[TEST]["warnings"]]
    elif flow[TEST]:
        warnings.append("There is no external test: none of its photographs could be used.")
    if overlap := flow[TEST][EXCLUDED, True] + flow[TEST][EXCLUDED, False]:
        warnings.append(f"{overlap} test photographs were left out; the problems say why.")
    left_out = select(Member.dataset, Member.file, Member.status, Member.reason).where(
        Member.model_id == version.id, Member.status != OK
    )
    problems = session.execute(left_out.order_by(Member.dataset, Member.file)).mappings()
    return description | {
        "aliases": aliases_by_model(session).get(version.id, []),
        "prevalence": description["positives"] / description["used"],
        "shortcut": {key: metrics[CROSS_VALIDATION]["shortcut"][key] for key in SHORTCUT},
        "folds": len(metrics[CROSS_VALIDATION]["folds"]),
        "warnings": warnings,
        "problems": [dict(problem) for problem in problems],
    }


def aliases_by_model(session: Session) -> dict[int, list[str]]:
    latest = select(func.max(Promotion.id)).group_by(Promotion.finding, Promotion.alias)
    aliases: dict[int, list[str]] = {}
    for move in session.scalars(select(Promotion).where(Promotion.id.in_(latest))):
        aliases.setdefault(move.model_id, []).append(move.alias)
    return aliases


def photograph_flow(session: Session, version: ModelVersion) -> dict[str, Counter]:
    """For each role, the number of photographs by (status, label)."""
    kinds = (Member.role, Member.status, Member.positive)
    query = select(*kinds, func.count()).filter_by(model_id=version.id).group_by(*kinds)
    flow: dict[str, Counter] = {TRAINING: Counter(), TEST: Counter()}
    for role, status, positive, number in session.execute(query):
        flow[role][status, positive] = number
    return flow


def lineage_of(version: ModelVersion) -> Json:
    """What decided a version, besides its members."""
    decided = ("datasets", "recipe", "protocol", "seed", "software", "author")
    created = {"created_at": version.created_at.isoformat(timespec="seconds")}
    return {name: getattr(version, name) for name in decided} | created


def _identity(version: ModelVersion) -> Json:
    return {
        "model": version.name,
        "meaning": version.meaning,
        "datasets": version.datasets,
        "features": version.recipe["features"],
        "disc_method": version.recipe["disc_method"],
        "created_at": version.created_at.isoformat(timespec="seconds"),
    }


def _figures(metrics: Json, flow: Counter) -> Json:
    return {
        "used": metrics["photographs"],
        "positives": metrics["positives"],
        **{status: flow[status, True] + flow[status, False] for status in LEFT_OUT},
        **{name + part: metrics[name + part] for name in HEADLINE for part in ("", "_ci")},
    }
