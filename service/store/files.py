"""Where dataset files live, and the scratch space in which they are made."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from service.table import StoredTable


class DatasetFiles:
    def __init__(self, data_dir: Path) -> None:
        self._datasets = data_dir / "datasets"
        self._scratch = data_dir / "scratch"
        for directory in (self._datasets, self._scratch):
            directory.mkdir(mode=0o700, exist_ok=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A directory for one request, on the datasets' file system."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as directory:
            yield Path(directory)

    def keep(self, dataset_id: str, table: Path) -> None:
        """Moves a table out of scratch. Once this returns, it survives a power cut."""
        sync(table)
        table.rename(self._datasets / dataset_id)
        sync(self._datasets)

    def open(self, dataset_id: str) -> StoredTable:
        return StoredTable(self._datasets / dataset_id)

    def remove(self, dataset_id: str) -> None:
        (self._datasets / dataset_id).unlink(missing_ok=True)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
