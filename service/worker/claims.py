"""Takes jobs, and gives the last one back when the process is told to stop.

A thread of its own hears the signal. An exception raised in the main thread would wait for the
arithmetic in hand, and could land between a claim's commit and the note of it.
"""

import logging
import os
import signal
import threading
from contextlib import suppress

from service.actions import training
from service.actions.backend import Backend
from service.errors import ThetaError
from service.store.records import JobRecord

log = logging.getLogger(__name__)

STOPS = (signal.SIGINT, signal.SIGTERM)


class Claims:
    def __init__(self, backend: Backend, express: bool) -> None:
        self._backend, self._express = backend, express
        self._latest: JobRecord | None = None
        self._claiming = threading.Lock()

    def take(self) -> JobRecord | None:
        with self._claiming:
            self._latest = training.claim(self._backend, self._express)
            return self._latest

    def hand_back_on_stop(self) -> None:
        heard, told = os.pipe()
        os.set_blocking(told, False)
        signal.set_wakeup_fd(told)
        for stop in STOPS:
            signal.signal(stop, lambda *_: None)
        threading.Thread(target=self._await_stop, args=[heard], name="stop", daemon=True).start()

    def _await_stop(self, heard: int) -> None:
        while os.read(heard, 1)[0] not in STOPS:
            pass
        self._claiming.acquire()
        try:
            with suppress(ThetaError):  # Its lease will run out instead.
                if self._latest:
                    training.hand_back(self._backend, self._latest)
            log.info("worker stopped")
        finally:
            os._exit(0)  # The fit has nothing to save, and none of its writes would count.
