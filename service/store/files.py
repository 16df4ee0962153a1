"""Where dataset files live, and the scratch space in which they are made."""

import os
import shutil
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Protocol

from service.store.scratch import Scratch
from service.table import StoredTable

SYNC_SECONDS = 0.1


class Shelf(Protocol):
    """Files by name: a directory, or a bucket."""

    def put(self, name: str, file: Path) -> None: ...

    def open(self, name: str) -> StoredTable: ...

    def fetch(self, name: str, destination: Path) -> None: ...

    def remove(self, name: str) -> None: ...


class DatasetFiles:
    def __init__(self, data_dir: Path, storage_url: str | None = None) -> None:
        self.scratch = Scratch(data_dir / "scratch")
        self._shelf = _bucket(storage_url) if storage_url else Directory(data_dir / "datasets")

    def growing(self, table: Path) -> AbstractContextManager[None]:
        """Surrounds the writing of a table, so that little of it is left for `keep` to sync."""
        return _syncing(table) if isinstance(self._shelf, Directory) else nullcontext()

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
        """Quiet if the dataset has no file."""
        self._shelf.remove(dataset_id)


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


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _syncing(path: Path) -> Iterator[None]:
    done = threading.Event()

    def keep_up() -> None:
        while not done.wait(SYNC_SECONDS):
            with suppress(FileNotFoundError):
                sync(path)

    with ThreadPoolExecutor(1) as thread:
        syncs = thread.submit(keep_up)
        try:
            yield
        finally:
            done.set()
    syncs.result()  # The kernel reports a failed write only once.


def _bucket(url: str) -> Shelf:
    from service.store.bucket import Bucket

    return Bucket(url)
