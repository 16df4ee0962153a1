"""Counts the rows that a loaded model predicts. A request only adds its arrays to a queue."""

import threading
import time
from collections import deque
from collections.abc import Callable
from functools import cached_property

import numpy as np

from service.blocks import Floats
from service.evaluation.drift.counting import Counter
from service.evaluation.drift.report import Report
from service.evaluation.drift.rows import joined
from service.model import Model
from service.model.prediction import Piece
from service.notices import Notice
from service.store.drift import hour_of

# A queue that holds this many numbers is counted at once, by the request that filled it.
MAX_QUEUED_CELLS = 2**18
# The objects around a request's arrays, and a text's sparse row, as so many numbers.
CELLS_PER_REQUEST, CELLS_PER_TEXT = 100, 300


class Watch:
    """One for each loaded model, shared by its copies. Any thread may use it."""

    def __init__(self, model_id: str, model: Model, enlist: Callable[[Watch], None]) -> None:
        """`enlist` is told when there are new counts to `take`."""
        self.model_id, self._model, self._enlist = model_id, model, enlist
        self._row_cells = model.plan.cells_per_row + CELLS_PER_TEXT * len(model.plan.texts)
        self._queue: deque[Piece] = deque()
        self._queued_cells = 0
        self._hours: dict[int, Floats] = {}
        self._is_enlisted = False
        self._adding = threading.Lock()

    @cached_property
    def counter(self) -> Counter:
        return Counter.of(self._model)

    def see(self, piece: Piece) -> None:
        self._queue.append(piece)
        self._queued_cells += CELLS_PER_REQUEST + self._row_cells * piece[0].dense.shape[1]
        if self._queued_cells > MAX_QUEUED_CELLS:
            self._count_queue()
        if not self._is_enlisted:
            self._announce()

    def count(self, pieces: list[Piece]) -> Floats:
        tally = self.counter.tally(joined(self.counter.layout, pieces, exact=False))
        with self._adding:
            hour = hour_of(time.time())
            self._hours[hour] = self._hours.get(hour, 0) + tally
        self._announce()
        return tally

    def take(self) -> dict[int, Floats]:
        """The tallies, by hour, of all that it has seen since the last call."""
        self._count_queue()
        self._is_enlisted = False
        with self._adding:
            hours, self._hours = self._hours, {}
        if self._queue:  # These came while the others were being counted.
            self._announce()
        return hours

    def _announce(self) -> None:
        self._is_enlisted = True
        self._enlist(self)

    def _count_queue(self) -> None:
        with self._adding:
            self._queued_cells, take = 0, self._queue.popleft
            pieces = [take() for _ in range(len(self._queue))]
        if pieces:
            self.count(pieces)


class FileWatch:
    """Also keeps the tally of one file, for its warning."""

    def __init__(self, watch: Watch) -> None:
        self._watch, self._tally = watch, np.zeros(watch.counter.layout.size)

    def see(self, piece: Piece) -> None:
        self._tally += self._watch.count([piece])

    def notice(self) -> Notice | None:
        return Report(self._watch.counter, self._tally).notice()
