"""Datasets: from an uploaded file to a stored table."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from service import lazy
from service.actions import retries, sweeping, turns
from service.actions.backend import Backend
from service.actions.retries import Ticket
from service.errors import ConflictError, UnavailableError
from service.evaluation.scoring import Labelled
from service.notices import quoted
from service.store import jobs, leftovers, resources
from service.store.database import Session
from service.store.records import DatasetRecord, new_id
from service.store.resources import Page, Paging
from service.table import Description, ReadOptions, ingest

# A file that is stored more slowly than this is taken for the leftover of a dead process.
MIN_BYTES_PER_SECOND = 2**17


def turn_to_read(upload: Path) -> AbstractContextManager[None]:
    with lazy.importing:
        from service.table.formats.expansion import expanded_bytes
    return turns.turn(expanded_bytes(upload, turns.LARGE_BYTES))


def create(
    backend: Backend,
    upload: Path,
    options: ReadOptions,
    filename: str | None = None,
    ticket: Ticket | None = None,
) -> DatasetRecord:
    def make() -> DatasetRecord:
        with storing(backend, upload, options, filename) as (session, dataset):
            retries.stamp(session, ticket, dataset.id)
        return dataset

    return retries.once(backend, ticket, DatasetRecord, make)


@contextmanager
def storing(
    backend: Backend,
    upload: Path,
    options: ReadOptions,
    filename: str | None,
    check: Callable[[Description], None] = lambda _: None,
) -> Iterator[tuple[Session, DatasetRecord]]:
    """The transaction that adds a dataset, whose file is durable by then.

    `upload` lies in a scratch directory. If `check` or the block raises, nothing is stored.
    """
    table = upload.with_name("table")
    with turn_to_read(upload), backend.files.growing(table):
        description = ingest(upload, table, options, backend.settings.max_upload_bytes)
    check(description)
    record = DatasetRecord(id=new_id("dataset"), filename=filename)
    record.description = description.to_json()
    with _kept(backend, record.id, table), backend.database.writing() as session:
        if not leftovers.adopt(session, record.id):
            backend.files.remove(record.id)  # It may have arrived after the sweep.
            raise UnavailableError("too_slow", "Storing the file took too long. Send it again.")
        yield session, resources.add(session, record)


@contextmanager
def _kept(backend: Backend, dataset_id: str, table: Path) -> Iterator[None]:
    seconds = 4 * backend.settings.lease_seconds + table.stat().st_size / MIN_BYTES_PER_SECOND
    with backend.database.writing() as session:
        leftovers.expect(session, dataset_id, seconds)
    try:
        backend.files.keep(dataset_id, table)
        yield
    except Exception:
        # A commit whose answer was lost may have happened. Then `discard` keeps the file.
        sweeping.discard(backend, dataset_id)
        raise


def get(backend: Backend, dataset_id: str) -> DatasetRecord:
    with backend.database.reading() as session:
        return resources.get(session, DatasetRecord, dataset_id)


def load(backend: Backend, dataset_id: str) -> Labelled:
    description = Description.from_json(get(backend, dataset_id).description)
    return Labelled(backend.files.open(dataset_id, description.rows), description)


def page(backend: Backend, paging: Paging) -> Page[DatasetRecord]:
    with backend.database.reading() as session:
        return resources.page(session, DatasetRecord, paging)


def delete(backend: Backend, dataset_id: str) -> None:
    backend.database.freeing(_disown, dataset_id)
    sweeping.discard(backend, dataset_id)


def _disown(session: Session, dataset_id: str) -> None:
    dataset = resources.get(session, DatasetRecord, dataset_id, lock="update")
    if live := jobs.live(session, dataset_id):
        raise ConflictError(
            "dataset_in_use",
            f"Jobs still need this dataset: {quoted(live)}. Wait for them or cancel them.",
        )
    resources.remove(session, dataset)
    leftovers.disown(session, dataset_id)
