"""Starts each lane's worker when it is needed, and replaces one that dies, freezes or is stuck."""

import logging
from functools import partial
from multiprocessing.process import BaseProcess

from service.server import children
from service.settings import Settings
from service.worker.lanes import Lane
from service.worker.vitals import Vitals

log = logging.getLogger(__name__)

# Time is counted in these, so that a pause of the whole machine makes nobody look frozen.
TICK_SECONDS = 0.25
RESTART_SECONDS = 1
# Under a very short lease, a busy machine would look like a freeze.
MIN_SILENCE_SECONDS = 5


class WorkerSlot:
    """Holds the current worker process of one lane."""

    def __init__(self, settings: Settings, lane: Lane) -> None:
        self._settings, self._lane = settings, lane
        self.process: BaseProcess | None = None
        self._pulses = 0
        self._silent_seconds = self._restart_in_seconds = 0.0

    def tick(self) -> None:
        if self.process is None:
            self._start_if_needed()
        elif not self.process.is_alive():
            self._note_exit(self.process)
        elif fault := self._fault():
            log.warning("worker killed", extra={"fields": {"pid": self.process.pid, "as": fault}})
            self.process.kill()

    def _start_if_needed(self) -> None:
        self._restart_in_seconds -= TICK_SECONDS
        main = self._lane.main_vitals
        if self._restart_in_seconds <= 0 and (main is None or main.needs_help):
            self._silent_seconds = 0
            self.process = children.start(partial(_work, self._settings, self._lane))

    def _note_exit(self, process: BaseProcess) -> None:
        if process.exitcode:
            fields = {"pid": process.pid, "exit": process.exitcode}
            log.warning("worker ended", extra={"fields": fields})
        self._lane.vitals.rest()
        self.process, self._restart_in_seconds = None, RESTART_SECONDS

    def _fault(self) -> str | None:
        vitals = self._lane.vitals
        if (pulses := vitals.pulses) != self._pulses:
            self._pulses, self._silent_seconds = pulses, 0
        self._silent_seconds += TICK_SECONDS
        if self._silent_seconds > max(self._settings.lease_seconds, MIN_SILENCE_SECONDS):
            return "frozen"
        return "stuck" if vitals.stuck else None


def slots(settings: Settings) -> list[WorkerSlot]:
    main = Lane(Vitals.shared())
    express = Lane(Vitals.shared(), main_vitals=main.vitals)
    return [WorkerSlot(settings, main), WorkerSlot(settings, express)]


def _work(settings: Settings, lane: Lane) -> None:
    lane.vitals.start_pulse()  # Before the imports, which are slow on a busy machine.
    from service.worker.loop import work

    work(settings, lane)
