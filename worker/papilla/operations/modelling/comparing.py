"""Two model versions on the photographs that both scored without having trained on them."""

import numpy as np
from sqlalchemy.orm import Session

from papilla.imaging.outcomes import OK
from papilla.learning.comparison import compare
from papilla.learning.evaluation import auc_parts
from papilla.learning.table import link_groups
from papilla.schema.base import Json
from papilla.schema.errors import Refusal
from papilla.schema.models import Member, ModelVersion, members_of


def compare_models(session: Session, first: ModelVersion, second: ModelVersion) -> Json:
    """McNemar's and DeLong's tests and the paired AUC difference, on out-of-fold or test scores."""
    if first.finding != second.finding:
        raise Refusal(f"{first.name} and {second.name} detect different findings.")
    ones, others = (_scored(session, version) for version in (first, second))
    pairs = [(member, others[key]) for key, member in ones.items() if key in others]
    if not pairs:
        raise Refusal(
            f"{first.name} and {second.name} share no photograph with the same label. Train both "
            "with the same --test-dataset."
        )
    sides = list(zip(*pairs, strict=True))
    labels = np.array([member.positive for member in sides[0]])
    groups = link_groups(*([member.group for member in side] for side in sides))
    one, other = (
        (np.array([m.probability for m in side]), np.array([m.decision for m in side]))
        for side in sides
    )
    parts = None
    if all(a.fold == b.fold is not None for a, b in pairs):  # then the AUCs are the versions' own
        parts = auc_parts(labels, np.array([member.fold for member in sides[0]]))
    return {
        "first": first.name,
        "second": second.name,
        "photographs": len(pairs),
        "positives": int(labels.sum()),
        **compare(labels, groups, one, other, first.seed, parts),
    }


def _scored(session: Session, version: ModelVersion) -> dict[tuple, Member]:
    used = (member for member in members_of(session, version.id) if member.status == OK)
    return {(member.sha256, member.positive): member for member in used}
