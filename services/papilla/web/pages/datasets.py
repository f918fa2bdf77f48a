"""The list of datasets, the form that adds one, and a dataset's tabs."""

from sqlalchemy.orm import Session

from papilla.operations.curation import datasets
from papilla.operations.ingestion.allowances import allowed_roots
from papilla.operations.modelling import worklists
from papilla.operations.paging import Page
from papilla.schema.base import Json
from papilla.schema.datasets import Dataset
from papilla.schema.users import EDITOR
from papilla.sources.options import SOURCES
from papilla.web.api.datasets import Browsing, ByKind
from papilla.web.api.shapes import Paging
from papilla.web.context import settings, site
from papilla.web.pages.area import Pages

pages = Pages("datasets")


def with_covers(session: Session, listed: Json) -> Json:
    for dataset in listed["items"]:
        dataset["cover"] = datasets.sample_hashes(session, dataset["id"], 3)
    return listed


def _heading(session: Session, dataset: Dataset) -> Json:
    return {
        "dataset": datasets.summarise_dataset(session, dataset),
        "problem_count": datasets.dataset_problems(session, dataset, Page(1, 1))["total"],
    }


@pages.page("/datasets", "datasets/list.html", Paging)
def list_datasets(session: Session, query: Paging) -> Json:
    return {"listed": with_covers(session, datasets.page_of_datasets(session, query.window))}


@pages.page("/datasets/new", "datasets/new.html", role=EDITOR)
def new_dataset(session: Session) -> Json:
    known = {"names": datasets.dataset_names(session), "roots": allowed_roots(site())}
    return known | {"sources": SOURCES, "limits": settings()}


@pages.page("/datasets/<int:dataset_id>", "datasets/gallery.html", Browsing)
def gallery(session: Session, dataset_id: int, query: Browsing) -> Json:
    dataset = datasets.dataset_by_id(session, dataset_id)
    return _heading(session, dataset) | {
        "listed": query.photographs(session, dataset),
        "scorers": worklists.scored_cohorts(session, dataset),
    }


@pages.page("/datasets/<int:dataset_id>/problems", "datasets/problems.html", ByKind)
def problems(session: Session, dataset_id: int, query: ByKind) -> Json:
    dataset = datasets.dataset_by_id(session, dataset_id)
    listed = datasets.dataset_problems(session, dataset, query.window, query.kind)
    return _heading(session, dataset) | {"listed": listed}


@pages.page("/datasets/<int:dataset_id>/duplicates", "datasets/duplicates.html", Paging)
def duplicates(session: Session, dataset_id: int, query: Paging) -> Json:
    dataset = datasets.dataset_by_id(session, dataset_id)
    listed = datasets.dataset_duplicates(session, dataset, query.window)
    return _heading(session, dataset) | {"listed": listed}


@pages.page("/datasets/<int:dataset_id>/details", "datasets/details.html")
def details(session: Session, dataset_id: int) -> Json:
    dataset = datasets.dataset_by_id(session, dataset_id)
    return _heading(session, dataset) | {"sources": datasets.dataset_sources(dataset)}
