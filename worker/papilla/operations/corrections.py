"""A person's corrections of a photograph's label or disc, and their history."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from papilla.pipeline.disc import misplacement
from papilla.pipeline.finding import get_finding
from papilla.schema.base import Json
from papilla.schema.datasets import get_dataset
from papilla.schema.errors import NotFound, Refusal
from papilla.schema.photographs import Change, Photograph
from papilla.sources.records import ANY_FINDING


def find_photograph(session: Session, dataset: str, file: str) -> Photograph:
    own = select(Photograph).filter_by(dataset_id=get_dataset(session, dataset).id, withdrawn=False)
    found = session.scalars(own.filter_by(file=file)).all()
    if not found:
        raise NotFound(f"{dataset} has no photograph {file!r}. Give its path within the source.")
    if len(found) > 1:
        raise Refusal(f"{len(found)} sources of {dataset} have a {file!r}. Use the dashboard.")
    return found[0]


def correct_label(
    session: Session, photograph: Photograph, finding: str, positive: bool | None, author: str
) -> None:
    """The correction stands until the photograph's source changes its own label."""
    finding = get_finding(finding).name
    if finding not in photograph.labels and ANY_FINDING in photograph.labels:
        finding = ANY_FINDING  # that is the label which training would use
    if change := photograph.set_label(finding, positive, author):
        session.add(change)


def correct_disc(
    session: Session, photograph: Photograph, disc: tuple[float, float, float] | None, author: str
) -> None:
    """Place the disc (x, y, diameter), or with None leave it to be found.

    A disc is part of the keys of what depends on it, so just that is computed anew.
    """
    if (original := photograph.original) is None:
        raise Refusal(f"{photograph.file} could not be read, so it has no disc.")
    if disc and (reason := misplacement(disc, original.width, original.height)):
        raise Refusal(f"The disc was not moved: {reason}.")
    if change := photograph.set_disc(disc and [round(value, 1) for value in disc], author):
        session.add(change)


def history(session: Session, photograph: Photograph) -> list[Json]:
    """Oldest first."""
    changes = session.scalars(
        select(Change).filter_by(photograph_id=photograph.id).order_by(Change.id)
    )
    return [
        {"subject": change.subject, **change.values, "author": change.author}
        | {"at": change.created_at.isoformat(timespec="seconds")}
        for change in changes
    ]
