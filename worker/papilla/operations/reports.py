"""A model version's report, as one self-contained page."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from papilla.imaging.outcomes import OK
from papilla.learning.report import Excluded, render_report
from papilla.operations.models import describe_model, lineage_of
from papilla.schema.models import CROSS_VALIDATION, TEST, TRAINING, Member, ModelVersion


def model_report(session: Session, version: ModelVersion) -> str:
    metrics = {row.scope: row.values for row in version.metrics}
    own = (Member.model_id == version.id,)
    left_out = select(Member.status, Member.reason, Member.positive).where(
        *own, Member.role == TRAINING, Member.status != OK
    )
    tested = select(Member.dataset).where(*own, Member.role == TEST).distinct()
    test_name = ", ".join(sorted(session.scalars(tested))) or "held out"
    return render_report(
        model=version.name,
        positive_means=version.meaning,
        metrics=metrics[CROSS_VALIDATION],
        excluded=[Excluded(*row) for row in session.execute(left_out)],
        lineage=lineage_of(version),
        shortcut=metrics[CROSS_VALIDATION]["shortcut"],
        external={test_name: metrics[TEST]} if TEST in metrics else None,
        warnings=describe_model(session, version)["warnings"],
    )
