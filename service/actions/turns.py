"""Work on tables takes turns, to bound memory. Small work never waits for large work."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from service import abandonment
from service.errors import BusyError

SMALL_BYTES, LARGE_BYTES = 2**18, 8 * 2**20
# A small table can still be long work, as when it is explained for a hundred classes.
SMALL_SECONDS = 0.5
# In each queue. A small body can unpack to a large table, and such work must not hold every thread.
MAX_WAITING = 150
POLL_SECONDS = 0.2


class TurnQueue:
    """A few turns. The smallest table goes first, unless a larger one has waited much longer."""

    def __init__(
        self, turns: int, bytes_per_second: float, max_waiting: float = MAX_WAITING
    ) -> None:
        self._free, self._pace, self._max_waiting = turns, bytes_per_second, max_waiting
        self._waiting: list[float] = []
        self._changed = threading.Condition()

    def enter(self, size: int) -> None:
        place = time.monotonic() + size / self._pace
        with self._changed:
            if len(self._waiting) >= self._max_waiting:
                raise BusyError("too_busy", "Many large files are waiting already. Retry later.")
            self._waiting.append(place)
            try:
                while not self._free or place > min(self._waiting):
                    self._changed.wait(POLL_SECONDS)
                    abandonment.check()
                self._free -= 1
            finally:
                self._waiting.remove(place)
                self._changed.notify_all()

    def leave(self) -> None:
        with self._changed:
            self._free += 1
            self._changed.notify_all()


_small = TurnQueue(2, bytes_per_second=2**10, max_waiting=math.inf)
_medium = TurnQueue(2, bytes_per_second=2**16)
# Reading a large file takes every core and a few hundred megabytes.
_large = TurnQueue(1, bytes_per_second=2**24)


@contextmanager
def turn(size: int) -> Iterator[None]:
    """For work on a table of that many bytes. The work must call `abandonment.check` often."""
    queue = _small if size <= SMALL_BYTES else _medium if size <= LARGE_BYTES else _large
    queue.enter(size)
    held, deadline = [queue], time.monotonic() + SMALL_SECONDS

    def give_way() -> None:
        if held == [_small] and time.monotonic() > deadline:
            held.pop().leave()
            _medium.enter(size)
            held.append(_medium)

    try:
        with abandonment.checking(give_way):
            yield
    finally:
        for queue in held:
            queue.leave()
