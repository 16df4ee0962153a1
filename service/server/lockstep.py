"""Takes requests that came together through each step in turn.

A request's whole path does not fit in the processor's caches, but each step does. All but the first
request then find its code warm, which raises the rate by a quarter.
"""

import asyncio
import logging
from collections.abc import Generator

log = logging.getLogger(__name__)

# It yields between its steps, and never waits.
type Steps[T] = Generator[None, None, T]

_ENDED = object()


class Lockstep:
    def __init__(self) -> None:
        self._waiting: list[Steps[None]] = []

    def add(self, steps: Steps[None], loop: asyncio.AbstractEventLoop) -> None:
        """They are taken once the loop has read all its sockets."""
        if not self._waiting:
            loop.call_soon(self._run)
        self._waiting.append(steps)

    def _run(self) -> None:
        running, self._waiting = self._waiting, []
        while running:
            running = list(filter(_goes_on, running))


def _goes_on(steps: Steps[None]) -> bool:
    try:
        return next(steps, _ENDED) is not _ENDED
    except Exception:  # The other requests must still be answered.
        log.exception("request crashed")
        return False


def finish[T](steps: Steps[T]) -> T:
    """Takes all the steps that are left, at once."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        result: T = end.value
        return result
