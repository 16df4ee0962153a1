"""Takes requests that came together through each step in turn.

A request's whole path does not fit in the processor's caches, but each step does. All but the first
request then find its code warm, which makes them two to three times quicker.
"""

import asyncio
from collections.abc import Generator

# It yields between its steps, and never waits or raises.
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
            running = [steps for steps in running if next(steps, _ENDED) is not _ENDED]


def finish[T](steps: Steps[T]) -> T:
    """Takes all the steps that are left, at once."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        result: T = end.value
        return result
