"""Recognising a source that has moved, so that what has gone from it is still withdrawn."""

import hashlib
import math
import os
from itertools import filterfalse
from pathlib import Path

from sqlalchemy import select

from papilla.imaging.outcomes import Unreadable
from papilla.operations.site import Site
from papilla.schema.base import plain
from papilla.schema.datasets import find_dataset
from papilla.schema.photographs import Photograph
from papilla.sources.reading import read
from papilla.sources.records import Record

SAMPLE = 9  # files whose contents are compared, as two cohorts may well number theirs alike


def former_path(site: Site, name: str, path: Path, records: list[Record]) -> str | None:
    """A path of the dataset that is no longer there, and most of whose files are now `records`."""
    with site.database.read() as session:
        dataset = find_dataset(session, name)
        origins = {o.path: o.id for o in dataset.origins if o.lasting} if dataset else {}
    if plain(str(path)) in origins:
        return None
    files = select(Photograph.file, Photograph.sha256).where(Photograph.sha256.is_not(None))
    for gone in filterfalse(os.path.exists, origins):
        with site.database.read() as session:
            own = files.filter_by(origin_id=origins[gone], withdrawn=False)
            hashes = dict(session.execute(own).all())
        namesakes = [r for r in records if r.location.path and plain(r.file) in hashes]
        if 2 * len(namesakes) > len(hashes):
            sample = namesakes[:: math.ceil(len(namesakes) / SAMPLE)]
            if 2 * sum(_hash(r) == hashes[plain(r.file)] for r in sample) > len(sample):
                return gone
    return None


def _hash(record: Record) -> str | None:
    try:
        return hashlib.sha256(read(record.location)).hexdigest()
    except Unreadable:
        return None
