"""Datasets: from an uploaded file to a stored table."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from service import abandonment, lazy
from service.actions import retries, sweeping, turns
from service.actions.backend import Backend
from service.actions.retries import Ticket
from service.errors import ConflictError, InvalidInputError, UnavailableError
from service.evaluation.scoring import Labelled
from service.notices import quoted
from service.store import datasets as stored
from service.store import jobs, leftovers, lineage, resources, usage
from service.store.database import Session
from service.store.records import ID, DatasetRecord, ModelRecord, new_id
from service.store.resources import Page, Paging
from service.table import ColumnSpec, Description, ReadOptions, StoredTable, ingest, join

# A file that is stored more slowly than this is taken for the leftover of a dead process.
MIN_BYTES_PER_SECOND = 2**17
CELL_BYTES = 8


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
    name: str | None = None,
) -> DatasetRecord:
    def make() -> DatasetRecord:
        with storing(backend, upload, options, filename, name) as (session, dataset):
            retries.stamp(session, ticket, dataset.id)
        return dataset

    return retries.once(backend, ticket, DatasetRecord, make)


@contextmanager
def storing(
    backend: Backend,
    upload: Path,
    options: ReadOptions,
    filename: str | None,
    name: str | None = None,
    check: Callable[[Labelled], None] = lambda _: None,
    usual: Sequence[ColumnSpec] = (),
) -> Iterator[tuple[Session, DatasetRecord]]:
    """The transaction that adds a dataset, whose file is durable by then.

    `upload` lies in a scratch directory. If `check` or the block raises, nothing is stored.
    """
    table = upload.with_name("table")
    with turn_to_read(upload), backend.files.growing(table):
        description = ingest(upload, table, options, backend.settings.max_upload_bytes, usual)
    check(Labelled(StoredTable(table), description))
    record = DatasetRecord(id=new_id("dataset"), filename=filename)
    record.description = description.to_json()
    with _kept(backend, record.id, table), backend.database.writing() as session:
        if not leftovers.adopt(session, record.id):
            backend.files.remove(record.id)  # It may have arrived after the sweep.
            raise UnavailableError("too_slow", "Storing the file took too long. Send it again.")
        yield session, resources.add(session, record)
        # Last, so that a repeated request is known for one before it finds its name taken.
        stored.rename(session, record, name)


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


def get(backend: Backend, ref: str) -> DatasetRecord:
    """`ref` is an id or a name."""
    with backend.database.reading() as session:
        return stored.get(session, ref)


def load(backend: Backend, ref: str) -> Labelled:
    return opened(backend, get(backend, ref))


def opened(backend: Backend, dataset: DatasetRecord) -> Labelled:
    description = Description.from_json(dataset.description)
    return Labelled(backend.files.open(dataset.id, description.rows), description)


def load_all(
    backend: Backend, refs: Sequence[str], check: Callable[[], None] = abandonment.check
) -> Labelled:
    """Their rows as one table. `check` raises to stop the work."""
    return together(backend, [get(backend, ref) for ref in refs], check=check)


def learned_from(backend: Backend, model: ModelRecord) -> Labelled:
    return load_all(backend, lineage.dataset_ids(model))


def together(
    backend: Backend,
    datasets: Sequence[DatasetRecord],
    new: Labelled | None = None,
    check: Callable[[], None] = abandonment.check,
) -> Labelled:
    """`new` is a table that is not stored yet, whose rows come last."""
    parts = {repr(each.name or each.id): opened(backend, each) for each in datasets}
    parts |= {"the file": new} if new else {}
    if len(parts) == 1:
        return parts.popitem()[1]
    with turns.turn(sum(_table_bytes(part.description) for part in parts.values())):
        return Labelled(*join(parts, check))


@contextmanager
def reading_rows(backend: Backend, dataset: DatasetRecord) -> Iterator[Labelled]:
    """A turn in which to read all of it."""
    rows = opened(backend, dataset)
    try:
        with turns.turn(_table_bytes(rows.description)):
            yield rows
    except FileNotFoundError:
        get(backend, dataset.id)  # Not found, if it was deleted just now.
        raise


def _table_bytes(description: Description) -> int:
    return CELL_BYTES * description.rows * len(description.columns)


def page(backend: Backend, paging: Paging, **equal: object) -> Page[DatasetRecord]:
    with backend.database.reading() as session:
        return resources.page(session, DatasetRecord, paging, **equal)


def models_of(backend: Backend, dataset_id: str, limit: int) -> Sequence[ModelRecord]:
    with backend.database.reading() as session:
        return usage.models_of(session, dataset_id, limit)


def rename(backend: Backend, ref: str, name: str | None) -> DatasetRecord:
    with backend.database.writing() as session:
        dataset = stored.get(session, ref, lock="update")
        stored.rename(session, dataset, name)
    return dataset


def delete(backend: Backend, dataset_id: str) -> None:
    if not ID.fullmatch(dataset_id):
        raise InvalidInputError(
            "inexact_reference",
            f"{dataset_id!r} may mean another dataset by the time of a retry. Delete it by its id, "
            f"{get(backend, dataset_id).id}.",
        )
    backend.database.freeing(_disown, dataset_id)
    sweeping.discard(backend, dataset_id)
    with suppress(OSError):  # Then it expires.
        backend.files.uploads.forget(dataset_id)


def _disown(session: Session, dataset_id: str) -> None:
    dataset = resources.get(session, DatasetRecord, dataset_id, lock="update")
    if live := jobs.live(session, dataset_id):
        raise ConflictError(
            "dataset_in_use",
            f"Jobs still need this dataset: {quoted(live)}. Wait for them or cancel them.",
        )
    resources.remove(session, dataset)
    leftovers.disown(session, dataset_id)
