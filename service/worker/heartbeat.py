"""Keeps a running job's lease and history fresh, and stops its fit when it should not go on."""

import logging
import threading
import time

from service.actions import training
from service.actions.backend import Backend
from service.descent.history import History
from service.errors import ThetaError
from service.store.records import JobRecord
from service.worker.lanes import Lane

log = logging.getLogger(__name__)

BEAT_SECONDS = 0.25
# A job that takes longer, or is expected to, is not waited for by small ones.
BRIEF_SECONDS = 1
# A fit that has not stopped this long after it was told to is stuck.
STOPPING_SECONDS = 5


class Heartbeat:
    def __init__(self, backend: Backend, job: JobRecord, history: History, lane: Lane) -> None:
        self._backend, self._job, self._history, self._lane = backend, job, history, lane
        self._began = time.monotonic()
        self._done = threading.Event()
        # Held during the fit, which alone can be stuck: to wait for the database is healthy.
        self.fitting = threading.Lock()
        # Or a late beat would mark the vitals after the job has ended.
        self._marking = threading.Lock()

    def __enter__(self) -> None:
        threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True).start()

    def __exit__(self, *_: object) -> None:
        with self._marking:
            self._done.set()
            self._lane.vitals.rest()

    def _keep_beating(self) -> None:
        while not self._done.wait(BEAT_SECONDS):
            try:
                if not self._beat(time.monotonic() - self._began):
                    self._stop_fit()
                    return
            except ThetaError:
                pass  # While the database is down the fit goes on: the job may still be ours.
            except Exception:
                log.exception("heartbeat failed", extra={"fields": {"job": self._job.id}})

    def _beat(self, seconds: float) -> bool:
        """Whether the fit should go on. An overdue job ends here, even if its fit is stuck."""
        if seconds > self._backend.settings.max_job_seconds:
            training.fail(self._backend, self._job, self._timeout(), self._history)
            return False
        if not training.report(self._backend, self._job, self._history):
            return False
        if self._lane.express:
            return not training.yield_to_shorter_job(self._backend, self._job, seconds)
        if max(seconds, self._job.expected_seconds or 0) > BRIEF_SECONDS:
            self._mark(occupied=True, needs_help=training.small_job_waits(self._backend))
        return True

    def _stop_fit(self) -> None:
        self._history.cancel()
        if self.fitting.acquire(timeout=STOPPING_SECONDS):
            self.fitting.release()
        else:
            self._mark(stuck=True)

    def _mark(self, **signs: bool) -> None:
        with self._marking:
            if not self._done.is_set():
                for name, value in signs.items():
                    setattr(self._lane.vitals, name, value)

    def _timeout(self) -> ThetaError:
        return ThetaError(
            "timeout",
            f"The job ran for more than {self._backend.settings.max_job_seconds:g} s. "
            "Ask for fewer iterations, or raise THETA_MAX_JOB_SECONDS.",
        )
