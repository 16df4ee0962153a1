"""Jobs, as their users see them. `training` is the worker's side."""

import time
from collections.abc import Callable, Iterable
from functools import partial

from service.actions import cache, retries, submitting
from service.actions.backend import Backend
from service.actions.orders import Vet
from service.actions.retries import Ticket
from service.actions.submitting import File
from service.errors import ConflictError
from service.store import jobs, lineage, resources
from service.store.records import LIVE_STATES, Document, JobRecord
from service.store.resources import Page, Paging

QUEUED = "queued"
POLL_SECONDS = 1


def submit(
    backend: Backend,
    request: Document,
    vet: Vet,
    ticket: Ticket | None = None,
    file: File | None = None,
) -> JobRecord:
    """`request` has the options, with `dataset`, `name` and `like`."""
    if file:
        make = partial(submitting.queue_with_file, backend, request, file, vet, ticket)
    else:
        make = partial(submitting.queue, backend, request, vet, ticket)
    return _announce(backend, retries.once(backend, ticket, JobRecord, make))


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


def convergence(backend: Backend, shown: Iterable[JobRecord]) -> dict[str, bool]:
    """By the id of each model of theirs that is still there."""
    with backend.database.reading() as session:
        return lineage.convergence(session, [job.model_id for job in shown if job.model_id])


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
