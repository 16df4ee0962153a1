"""Jobs, as their users see them. `training` is the worker's side."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from service.actions import cache, datasets, retries
from service.actions.backend import Backend
from service.actions.retries import Ticket
from service.errors import BusyError, ConflictError
from service.store import jobs, resources
from service.store.database import Session
from service.store.records import LIVE_STATES, DatasetRecord, Document, JobRecord, new_id
from service.store.resources import Page, Paging
from service.table import Description, ReadOptions
from service.training.effort import expected_seconds
from service.training.options import Options
from service.training.roles import check

QUEUED = "queued"
POLL_SECONDS = 1


def submit(
    backend: Backend,
    dataset_id: str,
    options: Document,
    name: str | None,
    ticket: Ticket | None = None,
) -> JobRecord:
    def make() -> JobRecord:
        with backend.database.writing() as session:
            job = JobRecord(dataset_id=dataset_id, options=options, name=name)
            return _queue(backend, session, job, ticket)

    return _announce(backend, retries.once(backend, ticket, JobRecord, make))


def submit_file(
    backend: Backend,
    upload: Path,
    reading: ReadOptions,
    filename: str | None,
    options: Document,
    name: str | None,
    ticket: Ticket | None = None,
) -> JobRecord:
    """Stores a dataset and queues a job on it: both, or neither."""

    def make() -> JobRecord:
        with backend.database.reading() as session:
            _check_room(backend, session)  # Before the work of reading the file.
        checked = partial(check, Options(**options))
        with datasets.storing(backend, upload, reading, filename, checked) as (session, dataset):
            job = JobRecord(dataset_id=dataset.id, options=options, name=name)
            return _queue(backend, session, job, ticket)

    return _announce(backend, retries.once(backend, ticket, JobRecord, make))


def _queue(backend: Backend, session: Session, job: JobRecord, ticket: Ticket | None) -> JobRecord:
    job.id, chosen = new_id("job"), Options(**job.options)
    retries.stamp(session, ticket, job.id)
    job.validation_dataset_id = chosen.split.get("dataset")
    held_out = _hold(session, job.validation_dataset_id) if job.validation_dataset_id else None
    table = _hold(session, job.dataset_id)
    check(chosen, table, held_out)
    job.expected_seconds = expected_seconds(chosen, table, held_out.rows if held_out else 0)
    _check_room(backend, session)
    return resources.add(session, job)


def _check_room(backend: Backend, session: Session) -> None:
    if (queued := jobs.count(session, "queued")) >= backend.settings.max_queued_jobs:
        raise BusyError("queue_full", f"{queued} jobs are queued. Retry later, or add workers.")


def _hold(session: Session, dataset_id: str) -> Description:
    """Keeps a dataset from being deleted until the job that needs it can be seen."""
    dataset = resources.get(session, DatasetRecord, dataset_id, lock="share")
    return Description.from_json(dataset.description)


def _announce(backend: Backend, job: JobRecord) -> JobRecord:
    backend.signals.send(QUEUED)
    _wait_for_new_versions([job])  # A retry may find its job finished.
    return job


def get(backend: Backend, job_id: str) -> JobRecord:
    with backend.database.reading() as session:
        job = resources.get(session, JobRecord, job_id)
    _wait_for_new_versions([job])
    return job


def wait(backend: Backend, job_id: str, seconds: float, give_up: Callable[[], bool]) -> JobRecord:
    """The job as soon as it has ended, or as it stands when the time is up."""
    deadline = time.monotonic() + seconds
    with backend.signals.watch(job_id) as ended:
        while (job := get(backend, job_id)).state in LIVE_STATES:
            if (left := deadline - time.monotonic()) <= 0 or give_up():
                break
            ended.wait(min(left, POLL_SECONDS))
            ended.clear()
    return job


def page(backend: Backend, paging: Paging, **equal: object) -> Page[JobRecord]:
    with backend.database.reading() as session:
        found = resources.page(session, JobRecord, paging, **equal)
    _wait_for_new_versions(found.items)
    return found


def _wait_for_new_versions(shown: Iterable[JobRecord]) -> None:
    """Whoever sees that a job made a name's next version must not be served the one before."""
    if any((job.model_version or 0) > 1 for job in shown):
        cache.wait_for_caches()


def history(backend: Backend, job_id: str) -> Document:
    with backend.database.reading() as session:
        costs: Document | None = resources.read(session, JobRecord, job_id, JobRecord.history)
    return costs or {"iteration": [], "cost": []}


def cancel(backend: Backend, job_id: str) -> JobRecord:
    with backend.database.writing() as session:
        job = resources.get(session, JobRecord, job_id, lock="update")
        if job.state in LIVE_STATES:
            jobs.cancel(session, job)
    if job.state != "cancelled":
        _wait_for_new_versions([job])
        raise ConflictError("job_ended", f"This job has {job.state}, so it cannot be cancelled.")
    backend.signals.send(job_id)
    return job


def delete(backend: Backend, job_id: str) -> None:
    """Forgets a job, and stops it if it runs. Its model stays."""
    with backend.database.writing() as session:
        resources.remove(session, resources.get(session, JobRecord, job_id))
    backend.signals.send(job_id)
