"""Stored tables."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from typing import Any

from theta import files, frames
from theta.connection import Connection, route
from theta.errors import Document, ThetaError, UnreachableError, warn

READING = (
    *("columns", "header", "skip", "all_rows", "sheet", "separator"),
    *("encoding", "decimal", "dates", "na", "types"),
)


class Dataset:
    def __init__(self, connection: Connection, document: Document) -> None:
        self._connection, self.document = connection, document
        self.id: str = document["id"]
        self.name: str | None = document["name"]
        self.rows: int = document["rows"]

    def __repr__(self) -> str:
        return f"<Dataset {self.name or self.id}: {self.rows:,} rows>"

    def rename(self, name: str | None) -> None:
        path = route("datasets", self.id)
        self.document = self._connection.document("PATCH", path, body={"name": name})
        self.name = name

    def download(self, to: files.Destination) -> None:
        """As Parquet if the path ends so, else as CSV."""
        accept = files.PARQUET if files.suffix(to) == "parquet" else files.CSV
        with files.writable(to) as file:
            self._connection.send("GET", self._rows_path(), accept=accept, into=file)

    def frame(self, kind: frames.Kind = "polars") -> Any:
        with TemporaryFile() as file:
            self._connection.send("GET", self._rows_path(), accept=files.PARQUET, into=file)
            return frames.read(file, kind)

    def delete(self) -> None:
        self._connection.send("DELETE", route("datasets", self.id))

    def _rows_path(self) -> str:
        return route("datasets", self.id, "download")


def upload(connection: Connection, data: Any, **query: Any) -> Dataset:
    with files.readable(data) as file:
        document = connection.document("POST", route("datasets"), query=query, file=file)
    warn(document["warnings"])
    return Dataset(connection, document)


def stored_id(connection: Connection, data: Any) -> str | None:
    """None for a table that must be sent. A string is a path if one exists, else a dataset."""
    if isinstance(data, Dataset):
        return data.id
    if not isinstance(data, str) or os.path.exists(os.path.expanduser(data)):  # noqa: PTH110, PTH111
        return None
    try:
        return str(connection.get(route("datasets", data))["id"])
    except ThetaError as error:
        if error.status == 403:  # A key that may only predict cannot look, but may use an id.
            return data if data.startswith("dataset_") else None
        if error.status == 404:
            detail = f"{data!r} is neither a file nor a stored dataset."
            raise ThetaError("not_found", detail, error.problem) from None
        raise


def take_reading(options: Document) -> Document:
    return {name: options.pop(name) for name in READING if name in options}


@contextmanager
def stored(
    connection: Connection, tables: Iterable[Any], reading: Document, keep: bool = False
) -> Iterator[list[str]]:
    """The tables' ids. Uploads are deleted afterwards; with `keep`, only after a failure."""
    ids, uploads = [], []
    try:
        for table in tables:
            if (found := stored_id(connection, table)) is None:
                uploads.append(upload(connection, table, **reading))
            ids.append(found or uploads[-1].id)
        yield ids
        if keep:
            uploads.clear()
    except UnreachableError:
        uploads.clear()
        raise
    finally:
        for dataset in uploads:
            with suppress(ThetaError):
                dataset.delete()
