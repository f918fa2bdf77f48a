"""Datasets: registering, looking through, exporting and removing them."""

from dataclasses import fields
from typing import Literal

from flask import Response
from pydantic import Field
from sqlalchemy.orm import Session

from papilla.operations.curation import datasets, exporting, gallery
from papilla.operations.ingestion import intake, registering, uploads
from papilla.schema.base import Json
from papilla.schema.datasets import Dataset as Row
from papilla.schema.datasets import get_dataset
from papilla.schema.models import get_model
from papilla.schema.users import ADMIN, EDITOR, VIEWER
from papilla.web.access import allow
from papilla.web.api.photographs import Photograph
from papilla.web.api.shapes import (
    Answer,
    Area,
    Body,
    Counts,
    Finding,
    Paging,
    Probability,
    Problem,
    Started,
    StartedSeveral,
    Text,
    Verdict,
    download_table,
    page_of,
)
from papilla.web.api.sources import Source
from papilla.web.context import reading, site, user, writing
from papilla.web.trail import note

api = Area("datasets", __name__, tag="Datasets")


class NewDataset(Source):
    name: Text = Field(description="A known name adds to that dataset.")
    meaning: Text | None = Field(None, description="Of a positive label. Models repeat it.")


class Meaning(Body):
    finding: Text
    meaning: Text


class ByName(Paging):
    name: str | None = None


class ByKind(Paging):
    kind: str | None = None


class Browsing(Paging):
    search: str | None = Field(None, description="Part of the file's name.")
    label: Literal["positive", "negative", "none"] | None = None
    finding: Literal["any"] | Finding | None = Field(None, description="Whose label that is.")
    status: Literal["readable", "unreadable", "changed"] | None = None
    model: str | None = Field(None, description="List those that it scored, highest risk first.")
    verdict: Verdict | None = None
    lowest: Probability | None = None
    highest: Probability | None = None

    def photographs(self, session: Session, dataset: Row) -> Json:
        said = {field.name: getattr(self, field.name) for field in fields(gallery.Selection)}
        version = get_model(session, self.model) if self.model else None
        found = gallery.browse(session, dataset, self.window, gallery.Selection(**said), version)
        return found | ({"model": version.name, "meaning": version.meaning} if version else {})


class Dataset(Answer):
    id: int
    dataset: str
    photographs: int = Field(description="Those that are readable.")
    labels: dict[str, Counts]
    meanings: dict[str, str]
    created_at: str


class DatasetInFull(Dataset):
    sources: list[Json]


class Registered(Started):
    id: int
    dataset: str


class Gallery(Answer):
    model: str | None = Field(None, description="If one was named.")
    meaning: str | None = None


class Copies(Answer):
    photographs: list[Json]


class Removal(Answer):
    dataset: str
    freed: int
    kept: int = Field(description="Files that other datasets or models' lineage still need.")


def name_of(dataset_id: int) -> str:
    """Also for the audit trail, which outlasts the id."""
    with site().database.read() as session:
        note(dataset=(name := datasets.dataset_by_id(session, dataset_id).name))
    return name


@api.get("/datasets")
@allow(VIEWER)
@api.query(ByName)
@api.output(page_of(Dataset))
@reading
def list_datasets(session: Session, query: ByName) -> Json:
    """List the datasets, newest first."""
    return datasets.page_of_datasets(session, query.window, query.name)


@api.post("/datasets")
@allow(EDITOR)
@api.body(NewDataset)
@api.output(Registered, status_code=202)
def add_dataset(body: NewDataset) -> Json:
    """Register an upload or a server folder."""
    job_id = registering.add_dataset(
        site(), body.name, body.survey(), user().name, body.meaning, lasting=not body.upload
    )
    if body.upload:
        uploads.hand_to_job(site(), body.upload, job_id)
    with site().database.read() as session:
        return {"job": job_id, "id": get_dataset(session, body.name).id, "dataset": body.name}


@api.get("/datasets/<int:dataset_id>")
@allow(VIEWER)
@api.output(DatasetInFull)
@reading
def show_dataset(session: Session, dataset_id: int) -> Json:
    """Show a dataset, with its sources."""
    dataset = datasets.dataset_by_id(session, dataset_id)
    sources = {"sources": datasets.dataset_sources(dataset)}
    return datasets.summarise_dataset(session, dataset) | sources


@api.patch("/datasets/<int:dataset_id>")
@allow(EDITOR)
@api.body(Meaning)
@api.output(Dataset)
@writing
def set_meaning(session: Session, dataset_id: int, body: Meaning) -> Json:
    """Say what a positive label means, for the models trained from now on."""
    dataset = datasets.dataset_by_id(session, dataset_id)
    datasets.set_meaning(dataset, body.finding, body.meaning)
    return datasets.summarise_dataset(session, dataset)


@api.delete("/datasets/<int:dataset_id>")
@allow(ADMIN)
@api.output(Removal)
def remove_dataset(dataset_id: int) -> Json:
    """Remove a dataset with its corrections, and free what nothing else uses."""
    return datasets.remove_dataset(site(), name_of(dataset_id))


@api.post("/datasets/<int:dataset_id>/rescan")
@allow(EDITOR)
@api.output(StartedSeveral, status_code=202)
def rescan_dataset(dataset_id: int) -> Json:
    """Pick up new files and changed labels from a dataset's server folders."""
    return {"jobs": intake.rescan_dataset(site(), name_of(dataset_id), user().name)}


@api.get("/datasets/<int:dataset_id>/photographs")
@allow(VIEWER)
@api.query(Browsing)
@api.output(page_of(Photograph, Gallery))
@reading
def list_photographs(session: Session, dataset_id: int, query: Browsing) -> Json:
    """List a dataset's photographs."""
    return query.photographs(session, datasets.dataset_by_id(session, dataset_id))


@api.get("/datasets/<int:dataset_id>/problems")
@allow(VIEWER)
@api.query(ByKind)
@api.output(page_of(Problem))
@reading
def list_problems(session: Session, dataset_id: int, query: ByKind) -> Json:
    """List rows without a file, files without a row, unreadable files and the like."""
    dataset = datasets.dataset_by_id(session, dataset_id)
    return datasets.dataset_problems(session, dataset, query.window, query.kind)


@api.get("/datasets/<int:dataset_id>/duplicates")
@allow(VIEWER)
@api.query(Paging)
@api.output(page_of(Copies))
@reading
def list_duplicates(session: Session, dataset_id: int, query: Paging) -> Json:
    """List the groups of identical files and near copies."""
    dataset = datasets.dataset_by_id(session, dataset_id)
    return datasets.dataset_duplicates(session, dataset, query.window)


@api.get("/datasets/<int:dataset_id>/labels.csv")
@allow(VIEWER, audited=True)
@api.file("text/csv")
def export_labels(dataset_id: int) -> Response:
    """Download the label sheet, with corrections applied."""
    name = name_of(dataset_id)
    rows = exporting.sheet_rows(exporting.readable_photographs(site(), name))
    return download_table(f"{name} labels", exporting.columns_of(rows), rows)
