"""Bringing photographs' rows into line with what their origin now says, corrections excepted."""

from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session, selectinload

from papilla.schema.base import Json
from papilla.schema.datasets import Origin
from papilla.schema.errors import NotFound
from papilla.schema.photographs import Original, Photograph
from papilla.sources.records import ANY_FINDING


def get_origin(session: Session, origin_id: int) -> Origin:
    if origin := session.get(Origin, origin_id):
        return origin
    raise NotFound("The dataset was removed while it was being imported.")


def enrol(session: Session, origin_id: int, entries: Sequence[Json], author: str) -> None:
    origin = get_origin(session, origin_id)
    namesakes = session.scalars(
        select(Photograph)
        .where(Photograph.dataset_id == origin.dataset_id)
        .where(Photograph.file.in_([entry["file"] for entry in entries]))
        .options(selectinload(Photograph.labels))
    ).all()
    own = {row.file: row for row in namesakes if row.origin_id == origin_id}
    # The same file under the same name is the same photograph, whose folder has moved.
    moved = {(row.file, row.sha256): row for row in namesakes if row.sha256}
    former_origins = {row.origin_id for row in namesakes} - {origin_id}
    hashes = [entry["sha256"] for entry in entries]
    tagged = select(Original.sha256, Original.tags).where(Original.sha256.in_(hashes))
    tags = dict(session.execute(tagged).all())

    for entry in entries:
        known = own.get(entry["file"]) or moved.get((entry["file"], entry["sha256"]))
        row = known or Photograph(dataset_id=origin.dataset_id, file=entry["file"], declared={})
        row.origin_id = origin_id
        changes = _declare(row, entry, origin.options["target"], author)
        _describe(row, entry, tags.get(entry["sha256"], {}))
        session.add_all([row, *(changes if known else [])])
    if former_origins:
        emptied = ~select(Photograph.id).where(Photograph.origin_id == Origin.id).exists()
        session.execute(delete(Origin).where(Origin.id.in_(former_origins), emptied))


def _describe(row: Photograph, entry: Json, tags: Json) -> None:
    row.url, row.stamp, row.record_digest = entry["url"], entry["stamp"], entry["digest"]
    row.sha256, row.problem, row.masks = entry["sha256"], entry["problem"], entry["masks"]
    row.patient = entry["patient"] or tags.get("patient")
    row.eye = entry["eye"] or tags.get("eye")
    camera = {"camera": tags["camera"]} if tags.get("camera") else {}
    row.attributes = camera | entry["attributes"]
    row.withdrawn = False


def _declare(row: Photograph, entry: Json, target: str | None, author: str) -> list[object]:
    """Apply only what the origin has changed its mind about, and return the records of that."""
    before = dict(row.declared.get("labels", {}))
    if target and ANY_FINDING in before:  # its labels now have a finding
        before[target] = before.pop(ANY_FINDING)
        if generic := row.labels.get(ANY_FINDING):
            row.set_label(target, row.labels.get(target, generic).positive, author)
            row.set_label(ANY_FINDING, None, author)
    # A scan for one finding says nothing about the others.
    after = {name: before[name] for name in before if target and name != target} | entry["labels"]
    changes = [
        row.set_label(finding, after.get(finding), author)
        for finding in before | after
        if before.get(finding) != after.get(finding)
    ]
    if entry["disc"] != row.declared.get("disc"):
        changes.append(row.set_disc(entry["disc"], author))
    row.declared = {"labels": after, "disc": entry["disc"]}
    return [change for change in changes if change]
