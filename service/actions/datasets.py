"""Datasets: from an uploaded file to a stored table."""

import threading
from collections.abc import Callable
from pathlib import Path

from service.actions.backend import Backend
from service.errors import ConflictError
from service.model import Labelled
from service.notices import quoted
from service.store import jobs, resources
from service.store.records import DatasetRecord, new_id
from service.store.resources import Page, Paging
from service.table import Description, ReadOptions, ingest

LARGE_BYTES = 8 * 2**20
# Reading a large file takes every core and a few hundred megabytes, so large ones take turns.
_large_turn, _small_turns = threading.Semaphore(1), threading.Semaphore(4)


def turn_to_read(upload: Path) -> threading.Semaphore:
    return _large_turn if upload.stat().st_size > LARGE_BYTES else _small_turns


def create(
    backend: Backend,
    upload: Path,
    options: ReadOptions,
    filename: str | None = None,
    check: Callable[[Description], None] = lambda _: None,
) -> DatasetRecord:
    """`upload` lies in a scratch directory. If `check` raises, nothing is stored."""
    table = upload.with_name("table")
    with turn_to_read(upload):
        description = ingest(upload, table, options, backend.settings.max_upload_bytes)
    check(description)
    record = DatasetRecord(id=new_id("dataset"), filename=filename)
    record.description = description.to_json()
    # The file stays if the commit fails: a commit whose answer was lost may have happened.
    backend.files.keep(record.id, table)
    with backend.database.writing() as session:
        return resources.add(session, record)


def get(backend: Backend, dataset_id: str) -> DatasetRecord:
    with backend.database.reading() as session:
        return resources.get(session, DatasetRecord, dataset_id)


def load(backend: Backend, dataset_id: str) -> Labelled:
    description = Description.from_json(get(backend, dataset_id).description)
    return Labelled(backend.files.open(dataset_id), description)


def page(backend: Backend, paging: Paging) -> Page[DatasetRecord]:
    with backend.database.reading() as session:
        return resources.page(session, DatasetRecord, paging)


def delete(backend: Backend, dataset_id: str) -> None:
    with backend.database.writing() as session:
        dataset = resources.get(session, DatasetRecord, dataset_id, lock="update")
        if live := jobs.live(session, dataset_id):
            raise ConflictError(
                "dataset_in_use",
                f"Jobs still need this dataset: {quoted(live)}. Wait for them or cancel them.",
            )
        resources.remove(session, dataset)
    backend.files.remove(dataset_id)
