"""Keeps a running job's lease and history fresh, and stops its fit when it should not go on."""

import threading
import time
from contextlib import suppress

from service.actions import training
from service.actions.backend import Backend
from service.errors import ThetaError
from service.model import History
from service.store.records import JobRecord

BEAT_SECONDS = 0.25


class Heartbeat:
    def __init__(self, backend: Backend, job: JobRecord, history: History) -> None:
        self._backend, self._job, self._history = backend, job, history
        self._deadline = time.monotonic() + backend.settings.max_job_seconds
        self._done = threading.Event()

    def __enter__(self) -> None:
        threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def _keep_beating(self) -> None:
        while not self._done.wait(BEAT_SECONDS):
            # While the database is down the fit goes on: the job may still be ours afterwards.
            with suppress(ThetaError):
                if not self._beat():
                    self._history.cancel()
                    return

    def _beat(self) -> bool:
        """Whether the fit should go on. An overdue job ends here, even if its fit is stuck."""
        if time.monotonic() < self._deadline:
            return training.report(self._backend, self._job, self._history)
        timeout = ThetaError(
            "timeout",
            f"The job ran for more than {self._backend.settings.max_job_seconds:g} s. "
            "Ask for fewer iterations, or raise THETA_MAX_JOB_SECONDS.",
        )
        training.fail(self._backend, self._job, timeout, self._history)
        return False
