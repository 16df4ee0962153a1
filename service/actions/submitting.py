"""From a request to a queued job. Whatever can be known to be wrong is refused here."""

from dataclasses import dataclass, replace
from pathlib import Path

from service.actions import datasets, orders, retries
from service.actions.backend import Backend
from service.actions.orders import Order, Vet
from service.actions.retries import Ticket
from service.errors import BusyError, invalid_option
from service.evaluation.scoring import Labelled
from service.notices import quoted
from service.store import datasets as stored_datasets
from service.store import jobs, resources
from service.store.database import Session
from service.store.records import Document, JobRecord, new_id
from service.table import JoinedTable, fold
from service.training.effort import expected_seconds
from service.training.options import Options
from service.training.roles import check


@dataclass(frozen=True)
class File:
    """One that comes with a job. `reading` has the options of an upload that were given."""

    path: Path
    reading: Document
    filename: str | None = None
    name: str | None = None


def queue(backend: Backend, request: Document, vet: Vet, ticket: Ticket | None) -> JobRecord:
    order = orders.resolve(backend, request, vet)
    with order.explaining():
        job = _draft(backend, order)
    with backend.database.writing() as session:
        return _add(backend, session, job, ticket)


def queue_with_file(
    backend: Backend, request: Document, file: File, vet: Vet, ticket: Ticket | None
) -> JobRecord:
    """Stores a dataset and queues a job on it: both, or neither."""
    with backend.database.reading() as session:
        _check_room(backend, session)  # Before the work of reading the file.
    order = orders.resolve(backend, request, vet, has_file=True)
    drafts: list[JobRecord] = []
    storing = datasets.storing(
        backend,
        file.path,
        order.reading(file.reading),
        file.filename,
        file.name,
        lambda table: drafts.append(_draft(backend, order, table)),
        order.usual,
    )
    with order.explaining(), storing as (session, dataset):
        [job] = drafts
        _set_datasets(job, [*(job.dataset_ids if order.datasets else ()), dataset.id])
        return _add(backend, session, job, ticket)


def _draft(backend: Backend, order: Order, new: Labelled | None = None) -> JobRecord:
    """Outside the transaction, since joining datasets reads their rows."""
    records = [datasets.get(backend, ref) for ref in order.datasets]
    ids = [record.id for record in records]
    if repeated := [ref for ref, id in zip(order.datasets, ids, strict=True) if ids.count(id) > 1]:
        raise invalid_option(f"A dataset is listed twice: {quoted(repeated)}. List each once.")
    table, description = datasets.together(backend, records, new)
    if records:
        order = order.fitted_to(description)
    job = JobRecord(name=order.name, like_model_id=order.like)
    held_out = None
    if ref := Options(**order.options).split.get("dataset"):
        record = datasets.get(backend, ref)
        job.validation_dataset_id = record.id
        held_out = datasets.opened(backend, record).description
        # A name may come to mean another dataset.
        split = order.options["validation"] | {"dataset": record.id}
        order = replace(order, options=order.options | {"validation": split})
    job.options, chosen = order.options, Options(**order.options)
    if isinstance(table, JoinedTable):
        table.check_joined([name for name in table.clashes if _is_used(name, chosen)])
    check(chosen, description, held_out)
    job.expected_seconds = expected_seconds(chosen, description, held_out.rows if held_out else 0)
    if ids:
        _set_datasets(job, ids)
    return job


def _is_used(column: str, options: Options) -> bool:
    roles = [options.target, options.weights, options.counts, options.exposure, options.trials]
    roles += [options.cluster, options.split.get("group"), options.split.get("order")]
    key = fold(column)
    is_feature = options.features is None or key in map(fold, options.features)
    is_excluded = key in map(fold, options.exclude or ())
    return (is_feature and not is_excluded) or key in map(fold, filter(None, roles))


def _set_datasets(job: JobRecord, ids: list[str]) -> None:
    job.dataset_id, job.later_dataset_ids = ids[0], ids[1:] or None


def _add(backend: Backend, session: Session, job: JobRecord, ticket: Ticket | None) -> JobRecord:
    job.id = new_id("job")
    retries.stamp(session, ticket, job.id)
    # The locks keep the datasets from being deleted until the job that needs them can be seen.
    for dataset_id in filter(None, [*job.dataset_ids, job.validation_dataset_id]):
        stored_datasets.get(session, dataset_id, lock="share")
    _check_room(backend, session)
    return resources.add(session, job)


def _check_room(backend: Backend, session: Session) -> None:
    if (queued := jobs.count(session, "queued")) >= backend.settings.max_queued_jobs:
        raise BusyError("queue_full", f"{queued} jobs are queued. Retry later, or add workers.")
