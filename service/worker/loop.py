"""The worker's loop: one job after another, until it is told to stop."""

import gc
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress

from service.actions import sweeping, training
from service.actions.backend import Backend
from service.actions.jobs import QUEUED
from service.blocks import heap
from service.blocks.runners import pool
from service.descent.history import History
from service.errors import StorageFullError, ThetaError, UnavailableError
from service.model import Model
from service.settings import Settings
from service.store.records import JobRecord
from service.worker.claims import Claims
from service.worker.heartbeat import BEAT_SECONDS, Heartbeat
from service.worker.lanes import Lane

log = logging.getLogger(__name__)

# Finds the jobs whose lease ran out, and any whose signal was lost.
POLL_SECONDS = 1
NICENESS = 10
# An express worker that has had no job for this long ends, and frees its memory.
EXPRESS_IDLE_SECONDS = 60


def work(settings: Settings, lane: Lane) -> None:
    os.nice(NICENESS)  # Predictions come first on a shared machine.
    heap.keep_freed_memory(heap.BUSY_SPARE_BYTES)
    backend = Backend(lane.share_of(settings))
    claims = Claims(backend, lane.express)
    claims.hand_back_on_stop()
    if not lane.express:
        sweeping.start(backend)
    pool()  # Or the first job would wait while it looks for BLAS.
    gc.freeze()
    gc.set_threshold(100_000)  # Collections would take a fifth of a job on text.
    log.info("worker started", extra={"fields": {"pid": os.getpid(), "lane": lane.name}})
    take_jobs(backend, claims, lane)


def take_jobs(backend: Backend, claims: Claims, lane: Lane) -> None:
    idle_since = time.monotonic()
    with backend.signals.watch(QUEUED) as queued:
        while True:
            queued.clear()
            if lane.is_open and (job := _claim(backend, claims)):
                run(backend, job, lane)
                gc.collect()  # Cycles would keep the job's blocks, in memory or on disk.
                idle_since = time.monotonic()
            elif lane.express and time.monotonic() > idle_since + EXPRESS_IDLE_SECONDS:
                return
            elif not queued.wait(POLL_SECONDS if lane.is_open else BEAT_SECONDS):
                heap.give_back_spare()


def _claim(backend: Backend, claims: Claims) -> JobRecord | None:
    try:
        return claims.take()
    except ThetaError as error:
        log.warning("cannot claim a job", extra={"fields": {"code": error.code}})
    _retry_during_outage(backend.database.check_writable, StorageFullError)
    # Leases ran out during the outage. The workers that are alive get to renew theirs first.
    time.sleep(POLL_SECONDS)
    return None


def run(backend: Backend, job: JobRecord, lane: Lane | None = None) -> None:
    began, history = time.monotonic(), History()
    heartbeat = Heartbeat(backend, job, history, lane or Lane())

    def fit() -> Model:
        with heartbeat.fitting:
            history.stop_if_cancelled()  # Or a store that stays down would hold this worker.
            return training.fit(backend, job, history)

    with heartbeat:
        outcome = _attempt(backend, job, history, fit)
    seconds = round(time.monotonic() - began, 4)
    log.info("job", extra={"fields": {"job": job.id, "outcome": outcome, "seconds": seconds}})


def _attempt(backend: Backend, job: JobRecord, history: History, fit: Callable[[], Model]) -> str:
    try:
        model = _retry_during_outage(fit)
        held = _retry_during_outage(lambda: training.succeed(backend, job, model, history))
        return "succeeded" if held else "withdrawn"
    except Exception as cause:
        error = _explain(job, cause)
    held = _retry_during_outage(
        lambda: training.fail(backend, job, error, history), StorageFullError
    )
    return error.code if held else "withdrawn"


def _retry_during_outage[T](action: Callable[[], T], *also: type[ThetaError]) -> T:
    """Retries for as long as the database is down, so that finished work is not thrown away."""
    while True:
        with suppress(UnavailableError, *also):
            return action()
        time.sleep(POLL_SECONDS)


def _explain(job: JobRecord, cause: Exception) -> ThetaError:
    if isinstance(cause, ThetaError):
        return cause
    if isinstance(cause, MemoryError):
        return ThetaError("out_of_memory", "The worker ran out of memory. Train on fewer terms.")
    log.error("job crashed", exc_info=cause, extra={"fields": {"job": job.id}})
    return ThetaError("internal_error", "Theta failed. The worker's log has this job's id.")
