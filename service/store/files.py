"""Where dataset files live, and the scratch space in which they are made."""

import logging
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from service.errors import ThetaError
from service.store.records import ID
from service.table import StoredTable

log = logging.getLogger(__name__)


class Shelf(Protocol):
    """Files by name: a directory, or a bucket."""

    def put(self, name: str, file: Path) -> None: ...

    def open(self, name: str) -> StoredTable: ...

    def fetch(self, name: str, destination: Path) -> None: ...

    def remove(self, name: str) -> None: ...

    def written(self) -> dict[str, float]:
        """When each file was written, in seconds since 1970."""


class DatasetFiles:
    def __init__(self, data_dir: Path, storage_url: str | None = None) -> None:
        self._scratch = data_dir / "scratch"
        self._scratch.mkdir(mode=0o700, exist_ok=True)
        self._shelf = _bucket(storage_url) if storage_url else Directory(data_dir / "datasets")

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A directory for one request, in the data directory."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as directory:
            yield Path(directory)

    def old_scratch(self, seconds: float) -> list[Path]:
        """The scratch directories in which nothing has been written for so long."""
        limit = time.time() - seconds
        return [path for path in self._scratch.iterdir() if _last_change(path) < limit]

    def keep(self, dataset_id: str, table: Path) -> None:
        """Moves a table out of scratch. Once this returns, it survives a power cut."""
        self._shelf.put(dataset_id, table)

    def open(self, dataset_id: str) -> StoredTable:
        return self._shelf.open(dataset_id)

    def copy(self, dataset_id: str, destination: Path) -> None:
        """Raises FileNotFoundError if the dataset has no file."""
        self._shelf.fetch(dataset_id, destination)
        sync(destination)

    def remove(self, dataset_id: str) -> None:
        """A file that cannot be removed now stays in `ages`, for a later sweep."""
        try:
            self._shelf.remove(dataset_id)
        except ThetaError as error:
            log.warning("file left", extra={"fields": {"dataset": dataset_id, "code": error.code}})

    def ages(self) -> dict[str, float]:
        """The seconds since each dataset's file was written. Other files are not Theta's."""
        written, now = self._shelf.written(), time.time()
        return {name: now - moment for name, moment in written.items() if ID.fullmatch(name)}


class Directory:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.mkdir(mode=0o700, exist_ok=True)

    def put(self, name: str, file: Path) -> None:
        sync(file)
        file.rename(self._path / name)
        sync(self._path)

    def open(self, name: str) -> StoredTable:
        return StoredTable(self._path / name)

    def fetch(self, name: str, destination: Path) -> None:
        shutil.copyfile(self._path / name, destination)

    def remove(self, name: str) -> None:
        (self._path / name).unlink(missing_ok=True)

    def written(self) -> dict[str, float]:
        return {file.name: _last_change(file) for file in self._path.iterdir()}


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _bucket(url: str) -> Shelf:
    from service.store.bucket import Bucket

    return Bucket(url)


def _last_change(path: Path) -> float:
    with suppress(FileNotFoundError):
        return max(each.stat().st_mtime for each in (path, *path.rglob("*")))
    return time.time()  # Something in it has just been removed.
