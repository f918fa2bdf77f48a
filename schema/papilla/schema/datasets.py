"""Datasets, and the folders, archives and URL lists that their photographs come from."""

from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint, select
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from papilla.schema.base import ID, NEVER_REUSE_IDS, Base, Created, Json, Key
from papilla.schema.errors import NotFound


class Dataset(Base):
    __tablename__ = "datasets"
    __table_args__ = (NEVER_REUSE_IDS,)

    id: Mapped[Key]
    name: Mapped[str] = mapped_column(unique=True)
    meanings: Mapped[Json] = mapped_column(default=dict)  # what a positive label means, by finding
    created_at: Mapped[Created]

    origins: Mapped[list["Origin"]] = relationship(
        back_populates="dataset", order_by="Origin.id", passive_deletes="all"
    )


class Origin(Base):
    """One path that was added to a dataset, with the options to scan it again."""

    __tablename__ = "origins"
    __table_args__ = (UniqueConstraint("dataset_id", "path"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    dataset_id: Mapped[int] = mapped_column(ID, ForeignKey("datasets.id", ondelete="CASCADE"))
    path: Mapped[str]
    source: Mapped[str]
    options: Mapped[Json]
    lasting: Mapped[bool]  # false for an upload, which is gone once it is registered
    confined: Mapped[bool] = mapped_column(default=False)  # to the roots allowed when it is read
    problems: Mapped[list[Any]] = mapped_column(deferred=True)  # of the latest scan

    dataset: Mapped[Dataset] = relationship(back_populates="origins")


def find_dataset(session: Session, name: str) -> Dataset | None:
    return session.scalar(select(Dataset).where(Dataset.name == name))


def get_dataset(session: Session, name: str) -> Dataset:
    if dataset := find_dataset(session, name):
        return dataset
    raise NotFound(f"There is no dataset named {name!r}. `papilla dataset list` shows them all.")
