"""Where dataset files live, and the scratch space in which they are made."""

import os
import shutil
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Protocol

from service import lazy
from service.store.scratch import Scratch, explained
from service.store.uploads import KeptUploads
from service.table import StoredTable
from service.table.stored.footer import inscribe

SYNC_SECONDS = 0.1


class FileStore(Protocol):
    """Files by name: a directory, or a bucket."""

    def put(self, name: str, file: Path) -> None: ...

    def open(self, name: str, rows: int | None) -> StoredTable: ...

    def fetch(self, name: str, destination: Path) -> None: ...

    def remove(self, name: str) -> None: ...


class DatasetFiles:
    def __init__(
        self, data_dir: Path, storage_url: str | None = None, disposable: bool = False
    ) -> None:
        """A `disposable` data directory holds nothing that lasts, and so can be made again."""
        self.scratch = Scratch(data_dir / "scratch", parents=disposable)
        self.uploads = KeptUploads(data_dir / "uploads")
        self._store = _bucket(storage_url) if storage_url else Directory(data_dir / "datasets")

    def directories(self) -> list[Path]:
        """Those that are written in, made again if they were removed."""
        local = [self._store.prepare()] if isinstance(self._store, Directory) else []
        return [self.scratch.prepare(), *local]

    def growing(self, table: Path) -> AbstractContextManager[None]:
        """Surrounds the writing of a table, so that little of it is left for `keep` to sync."""
        return _syncing(table) if isinstance(self._store, Directory) else nullcontext()

    def keep(self, dataset_id: str, table: Path) -> None:
        """Moves a new table out of scratch. Once this returns, it survives a power cut."""
        inscribe(table, dataset_id)
        self._store.put(dataset_id, table)

    def put_back(self, dataset_id: str, table: Path) -> None:
        """Like `keep`, for a copy of a file that was kept before."""
        self._store.put(dataset_id, table)

    def open(self, dataset_id: str, rows: int | None = None) -> StoredTable:
        """`rows` tells a file of version 1, which names no dataset, from most others."""
        return self._store.open(dataset_id, rows)

    def copy(self, dataset_id: str, destination: Path) -> None:
        """Raises FileNotFoundError if the dataset has no file."""
        self._store.fetch(dataset_id, destination)
        sync(destination)

    def remove(self, dataset_id: str) -> None:
        """Quiet if the dataset has no file."""
        self._store.remove(dataset_id)


class Directory:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.prepare()

    def prepare(self) -> Path:
        """The directory, made again if it was removed."""
        if not self._path.is_dir():
            self._path.mkdir(mode=0o700, exist_ok=True)
            sync(self._path.parent)
        return self._path

    def put(self, name: str, file: Path) -> None:
        with explained():
            sync(file)
            file.rename(self.prepare() / name)
            sync(self._path)

    def open(self, name: str, rows: int | None) -> StoredTable:
        return StoredTable(self._path / name, rows)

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


def _bucket(url: str) -> FileStore:
    with lazy.importing:
        from service.store.bucket import Bucket

    return Bucket(url)
