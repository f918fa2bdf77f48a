"""The store: originals under their SHA-256, and zarr arrays, in a folder or an S3 bucket."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from papilla.schema.errors import Outage, Refusal
from papilla.schema.settings import Settings

MARKER = "marker"  # tells the store from an empty folder where a volume should be mounted
ORIGINALS, INTERMEDIATES, MASKS, SCRATCH = "originals", "intermediates", "masks", "scratch"


class StoreOutage(Outage):
    """The store is full or cannot be reached."""


def original_path(sha256: str) -> str:
    return f"{ORIGINALS}/{sha256[:2]}/{sha256}"


def intermediate_path(key: str) -> str:
    return f"{INTERMEDIATES}/{key[:2]}/{key}"


def mask_path(dataset_id: int, sha256: str = "") -> str:
    """Of an expert's mask or, without a hash, of the folder of a dataset's masks."""
    return f"{MASKS}/{dataset_id}/{sha256}".rstrip("/")


class Store:
    """Every write appears whole or not at all. Failures to reach it are `StoreOutage`."""

    def __init__(self, settings: Settings, site_id: str) -> None:
        # A folder for each database, so that none can free what another needs.
        self.url = f"{(settings.store_url or str(settings.home / 'store')).rstrip('/')}/{site_id}"
        with self._outages():
            self.objects = _connect(self.url)

    def put(self, path: str, data: bytes) -> None:
        with self._outages():
            self.objects.put(path, data)

    def get(self, path: str) -> bytes | None:
        with self._outages(), suppress(FileNotFoundError):
            return self.objects.get(path).bytes().to_bytes()
        return None

    def paths(self, folder: str) -> list[str]:
        """Of all files under a folder."""
        with self._outages():
            return [entry["path"] for entry in self.objects.list(folder).collect()]

    def delete(self, paths: list[str]) -> None:
        for path in paths:
            with self._outages(), suppress(FileNotFoundError):
                self.objects.delete(path)

    def put_original(self, data: bytes) -> str:
        """Returns its SHA-256. It may be the only copy, so it reaches the disk before that."""
        sha256 = hashlib.sha256(data).hexdigest()
        self.put(original_path(sha256), data)
        if isinstance(self.objects, LocalStore):
            with (
                self._outages(),
                Path(self.objects.prefix or "", original_path(sha256)).open() as file,
            ):
                os.fsync(file.fileno())
        return sha256

    def original(self, sha256: str) -> bytes | None:
        """None if it is lost or damaged."""
        data = self.get(original_path(sha256))
        if data is None:
            self.check()
        return data if data is not None and hashlib.sha256(data).hexdigest() == sha256 else None

    def has(self, path: str) -> bool:
        with self._outages(), suppress(FileNotFoundError):
            return bool(self.objects.head(path))
        return False

    def check(self) -> None:
        if not self.has(MARKER):
            raise StoreOutage(
                f"This database's store is not at {self.url}. Mount it there, or set "
                "PAPILLA_STORE_URL to the store that the other machines use."
            )

    @contextmanager
    def _outages(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise StoreOutage(f"The store at {self.url} is not available: {cause}") from error


def _connect(url: str) -> LocalStore | S3Store:
    match urlsplit(url).scheme:
        case "":
            folder = Path(url).expanduser().absolute()
            return LocalStore(folder, mkdir=True, automatic_cleanup=True)
        case "file":
            return LocalStore.from_url(url, mkdir=True, automatic_cleanup=True)
        case "s3":
            patience = {"max_retries": 3, "retry_timeout": timedelta(seconds=10)}
            return S3Store.from_url(url, retry_config=patience)
    raise Refusal("PAPILLA_STORE_URL must be a folder, or look like s3://BUCKET/PREFIX.")
