"""Listing, describing and removing datasets."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from papilla.jobs.store import intermediate_path, mask_path, original_path
from papilla.operations.site import Site
from papilla.schema.base import Json, batches
from papilla.schema.database import lock
from papilla.schema.datasets import Dataset, Origin, get_dataset
from papilla.schema.models import Member
from papilla.schema.photographs import ORIGINALS_LOCK, Label, Original, Photograph

_READABLE = (~Photograph.withdrawn, Photograph.sha256.is_not(None))


def list_datasets(session: Session) -> list[Json]:
    datasets = session.scalars(select(Dataset).order_by(Dataset.name))
    return [summarise_dataset(session, dataset) for dataset in datasets]


def summarise_dataset(session: Session, dataset: Dataset) -> Json:
    """Its numbers of readable photographs and of their labels."""
    own = (Photograph.dataset_id == dataset.id, *_READABLE)
    tally = select(Label.finding, Label.positive, func.count()).join(Photograph).where(*own)
    labels: Json = defaultdict(lambda: {"positive": 0, "negative": 0})
    for finding, positive, number in session.execute(tally.group_by(Label.finding, Label.positive)):
        labels[finding]["positive" if positive else "negative"] = number
    return {
        "dataset": dataset.name,
        "photographs": session.scalar(select(func.count()).where(*own)),
        "labels": dict(sorted(labels.items())),
        "meanings": dataset.meanings,
    }


def describe_dataset(session: Session, dataset: Dataset) -> Json:
    """Its summary, with its sources, its groups of duplicates and every problem."""
    own = (Photograph.dataset_id == dataset.id, ~Photograph.withdrawn)
    scans = select(Origin.problems).filter_by(dataset_id=dataset.id).order_by(Origin.id)
    problems = [problem for found in session.scalars(scans) for problem in found]
    broken = select(Photograph.file, Photograph.problem).where(
        *own, Photograph.problem.is_not(None)
    )
    problems += [
        {"file": file, "reason": reason, "kind": "unreadable"}
        for file, reason in session.execute(broken.order_by(Photograph.file))
    ]
    copies = defaultdict(list)
    grouped = select(Photograph.file, Original.duplicate_group, Original.sha256).join(Original)
    for file, group, sha256 in session.execute(grouped.where(*own).order_by(Photograph.file)):
        copies[group or sha256].append(file)
    return summarise_dataset(session, dataset) | {
        "sources": [{"path": origin.path, "source": origin.source} for origin in dataset.origins],
        "duplicates": [files for files in copies.values() if len(files) > 1],
        "problems": problems,
    }


def remove_dataset(site: Site, name: str) -> Json:
    """Remove a dataset, and free its files unless another dataset or a model's lineage has them."""
    store = site.store
    with site.database.write() as session:
        dataset_id = get_dataset(session, name).id
        own = select(Photograph.sha256).filter_by(dataset_id=dataset_id).distinct()
        hashes = list(filter(None, session.scalars(own)))
        session.connection().execute(delete(Dataset).filter_by(id=dataset_id))
    store.delete(store.paths(mask_path(dataset_id)))
    freed = free_originals(site, hashes)
    return {"dataset": name, "freed": freed, "kept": len(hashes) - freed}


def free_originals(site: Site, hashes: Sequence[str]) -> int:
    """Delete those that nothing refers to, with all that was computed from them."""
    store, freed = site.store, 0
    unused = [
        ~select(table).filter_by(sha256=Original.sha256).exists() for table in (Photograph, Member)
    ]
    for batch in batches(hashes, 50):
        with site.database.write() as session:
            lock(session, ORIGINALS_LOCK)
            removal = delete(Original).where(Original.sha256.in_(batch), *unused)
            gone = session.connection().scalars(removal.returning(Original.sha256)).all()
            store.delete([original_path(sha256) for sha256 in gone])
        for sha256 in gone:
            store.delete(store.paths(intermediate_path(sha256)))
        freed += len(gone)
    return freed
