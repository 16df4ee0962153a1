"""Takes a process's counts of live requests to the database, on a thread of its own."""

import logging
import threading
import time
from contextlib import suppress

from service.actions.watching import Watch
from service.blocks import Floats
from service.errors import ThetaError
from service.evaluation.drift.report import Report
from service.store import drift
from service.store.database import Database

log = logging.getLogger(__name__)

FLUSH_SECONDS = 2
# The gauges are about the requests of this long, and are worked out at most this often.
RECENT_SECONDS, VERDICT_SECONDS = 24 * 3600, 10
# Of a thread's time, verdicts take at most one part in this many, however wide the models.
VERDICT_REST = 100
# While the database is away, the oldest counts beyond this are given up.
MAX_UNSAVED_BYTES = 32 * 2**20


class Recorder:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._enlisted: set[Watch] = set()
        self._unsaved: dict[tuple[int, str], Floats] = {}
        self._unjudged: dict[str, Watch] = {}
        self._next_verdicts = 0.0
        self._flushing, self._started = threading.Lock(), threading.Lock()
        self._has_work = threading.Event()

    def enlist(self, watch: Watch) -> None:
        self._enlisted.add(watch)
        self._has_work.set()
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._keep_flushing, name="recorder", daemon=True).start()

    def flush(self, wait_seconds: float = -1) -> None:
        """Raises if the database does, and keeps the counts for the next try."""
        if not self._flushing.acquire(timeout=wait_seconds):
            return
        try:
            self._collect()
            for hour, model_id in sorted(self._unsaved):
                with self._database.writing() as session:
                    drift.add(session, model_id, hour, self._unsaved[hour, model_id])
                del self._unsaved[hour, model_id]
        except BaseException:
            self._unjudged.clear()  # Or an outage would keep their models in memory.
            raise
        finally:
            self._flushing.release()

    def finish(self, seconds: float) -> None:
        """A last flush, for a process that is stopping and cannot wait for a hung database."""

        def flush() -> None:
            with suppress(ThetaError):
                self.flush()

        thread = threading.Thread(target=flush, daemon=True)
        thread.start()
        thread.join(seconds)

    def _collect(self) -> None:
        for watch in [self._enlisted.pop() for _ in range(len(self._enlisted))]:
            for hour, tally in watch.take().items():
                key = hour, watch.model_id
                self._unsaved[key] = self._unsaved.get(key, 0) + tally
                self._unjudged[watch.model_id] = watch
        size = sum(tally.nbytes for tally in self._unsaved.values())
        for key in sorted(self._unsaved)[:-1]:
            if size > MAX_UNSAVED_BYTES:
                size -= self._unsaved.pop(key).nbytes

    def _keep_flushing(self) -> None:
        is_failing = False
        while self._has_work.wait():
            time.sleep(FLUSH_SECONDS)
            self._has_work.clear()
            try:
                self.flush()
                self._judge()
                is_failing = False
            except Exception as error:
                if not is_failing:
                    is_unexpected = not isinstance(error, ThetaError)
                    log.warning("cannot save counts of requests", exc_info=is_unexpected)
                is_failing = True
            if self._unsaved or self._unjudged:
                self._has_work.set()

    def _judge(self) -> None:
        if time.monotonic() < self._next_verdicts:
            return
        began = time.thread_time()
        with self._flushing:
            watches, self._unjudged = self._unjudged, {}
        for model_id, watch in watches.items():
            first = drift.hour_of((now := time.time()) - RECENT_SECONDS)
            with self._database.snapshot() as session:
                tally = drift.total(session, model_id, first, watch.counter.layout.size)
            report = Report(watch.counter, tally)
            verdict = {"rows": report.rows, "drifted_columns": len(report.drifted)}
            with self._database.writing() as session:
                drift.note_verdict(session, model_id, checked_at=now, **verdict)
        rest = VERDICT_REST * (time.thread_time() - began)
        self._next_verdicts = time.monotonic() + max(VERDICT_SECONDS, rest)
