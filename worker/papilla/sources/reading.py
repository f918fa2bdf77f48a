"""The bytes at a location."""

import stat
from collections.abc import Collection
from pathlib import Path

from papilla.imaging.outcomes import Unreadable
from papilla.sources.archives import read_member
from papilla.sources.download import download
from papilla.sources.records import Location

MAX_FILE_BYTES = 300 * 10**6


def read(location: Location, allowed_hosts: Collection[str] = ()) -> bytes:
    """The whole file. A URL must lead to public addresses, or to one of `allowed_hosts`."""
    if location.url:
        data = download(location.url, allowed_hosts, MAX_FILE_BYTES + 1)
    else:
        data = read_start(location, MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise Unreadable(f"the file is larger than the limit of {MAX_FILE_BYTES / 1e6:g} MB")
    return data


def read_start(location: Location, most: int) -> bytes:
    """The first `most` bytes of a file on disk or in an archive."""
    path = Path(location.path or "")
    try:
        if location.member:
            return read_member(path, location.member, most)
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # a pipe would block for ever
            raise Unreadable("not an ordinary file")
        with path.open("rb") as file:
            return file.read(min(most, status.st_size))
    except OSError as error:
        raise Unreadable(f"the file cannot be read: {error.strerror or error}") from error
