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

    def __enter__(self) -> "Heartbeat":
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    @property
    def is_overdue(self) -> bool:
        return time.monotonic() > self._deadline

    def _beat(self) -> None:
        while not self._done.wait(BEAT_SECONDS):
            # While the database is down the fit goes on: the job may still be ours afterwards.
            with suppress(ThetaError):
                if not training.report(self._backend, self._job, self._history) or self.is_overdue:
                    self._history.cancel()
