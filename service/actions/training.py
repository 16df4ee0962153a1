"""Jobs, as a worker sees them. Once it no longer holds a job, none of its writes has any effect."""

from functools import partial

from service.actions import datasets, models, versions
from service.actions.backend import Backend
from service.actions.jobs import QUEUED
from service.actions.runners import run_fit
from service.descent.history import History
from service.errors import ThetaError
from service.families import Label
from service.model import Model
from service.store import jobs, lineage
from service.store import models as stored_models
from service.store.records import Document, JobRecord
from service.training.options import Options
from service.training.train import train

MAX_LAPSES = 3
# In the express lane, a job has this long before one this many times shorter may preempt it.
TURN_SECONDS = 3
SHORTER_BY = 3


def claim(backend: Backend, express: bool = False) -> JobRecord | None:
    with backend.database.writing() as session:
        return jobs.claim(session, backend.settings.lease_seconds, express)


def small_job_waits(backend: Backend) -> bool:
    with backend.database.reading() as session:
        return jobs.small_job_waits(session)


def yield_to_shorter_job(backend: Backend, job: JobRecord, ran_seconds: float) -> bool:
    """Puts an express job back if it is in the way of a much shorter one, and says whether it did.

    Its estimate at least doubles, so that after a few times it is left to the main lane.
    """
    if ran_seconds < TURN_SECONDS:
        return False
    expected = 2 * max(ran_seconds, job.expected_seconds or 0)
    with backend.database.writing() as session:
        if not jobs.small_job_waits(session, ran_seconds / SHORTER_BY):
            return False
        jobs.release(session, job, expected_seconds=expected)
    backend.signals.send(QUEUED)
    return True


def fit(backend: Backend, job: JobRecord, history: History) -> Model:
    if job.lapses >= MAX_LAPSES:
        raise ThetaError(
            "worker_lost",
            f"{job.lapses} workers in turn died or froze during this job, most likely for lack of "
            "memory. Give the workers more, or train on fewer terms.",
        )
    held_out = job.validation_dataset_id
    options = Options(**job.options)
    run = partial(
        train,
        *datasets.load_all(backend, job.dataset_ids, history.stop_if_cancelled),
        options,
        history,
        previous_classes=_previous_classes(backend, job),
        validation=datasets.load(backend, held_out) if held_out else None,
    )
    return run_fit(backend.settings, options, history, run)


def _previous_classes(backend: Backend, job: JobRecord) -> list[Label] | None:
    """Those of the model that it is like, to which its threshold belongs, else of its name."""
    with backend.database.reading() as session:
        for ref in filter(None, [job.like_model_id, job.name]):
            if previous := stored_models.find(session, ref):
                return previous.outline.get("classes")
    return None


def report(backend: Backend, job: JobRecord, history: History) -> bool:
    """The heartbeat. False means that the job was cancelled or has gone to another worker."""
    trace = _trace(history)
    with backend.database.writing() as session:
        return jobs.renew(session, job, backend.settings.lease_seconds, **trace)


def succeed(backend: Backend, job: JobRecord, model: Model, history: History) -> bool:
    model = versions.with_changes(backend, model, job.name)
    trace, record = _trace(history), models.draft(model, job.name)
    record.job_id = job.id
    lineage.note_datasets(record, job.dataset_ids)
    record.history = {"costs": trace["history"], "path": history.path(), "options": job.options}
    with backend.database.writing() as session:
        # The job's row first, so that no version number is spent unless the job is still held.
        if held := jobs.renew(session, job, backend.settings.lease_seconds):
            models.add(session, record)
            made = {"model_id": record.id, "model_version": record.version}
            jobs.finish(session, job, "succeeded", **made, **trace)
    backend.signals.send(job.id)
    return held


def fail(backend: Backend, job: JobRecord, error: ThetaError, history: History) -> bool:
    trace, reason = _trace(history), error.to_json()
    with backend.database.writing() as session:
        held = jobs.finish(session, job, "failed", error=reason, **trace)
    backend.signals.send(job.id)
    return held


def hand_back(backend: Backend, job: JobRecord) -> None:
    with backend.database.writing() as session:
        jobs.release(session, job)
    backend.signals.send(QUEUED)


def _trace(history: History) -> Document:
    return {"progress": history.progress(), "history": history.costs()}
