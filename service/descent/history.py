"""The record of a descent: written by the thread that fits, read by the one that reports."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from service.blocks import Floats
from service.errors import ThetaError

WHOLE_STEPS = 10_000
# The path keeps steps at a growing distance, since early ones move θ the most.
PATH_GROWTH = 1.05
MAX_PATH_ENTRIES = 2000


class CancelledError(ThetaError):
    def __init__(self) -> None:
        super().__init__("cancelled", "The job was cancelled.")


class History:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cancelled = False
        self._stage = "fitting"
        # Of all the job's descents, those of searches and validation included.
        self.steps = 0
        self.restart()

    def restart(
        self, report: Callable[[Floats], Floats] = lambda theta: theta, keeps_path: bool = True
    ) -> None:
        """Begins a descent. `report` puts its θ in the user's units."""
        with self._lock:
            self._report, self._keeps_path = report, keeps_path
            self._stride = 1
            self._costs: list[tuple[int, float]] = []
            self._path: list[tuple[int, Floats]] = []
            self._last: tuple[int, float, Floats] | None = None

    def record(self, iteration: int, cost: float, theta: Floats) -> None:
        count_step()
        with self._lock:
            self._last = iteration, cost, theta
            if iteration > WHOLE_STEPS * self._stride:
                self._stride *= 2
                del self._costs[1::2]
            if iteration % self._stride == 0:
                self._costs.append((iteration, cost))
            due = not self._path or iteration >= PATH_GROWTH * self._path[-1][0]
            if due and self._keeps_path and len(theta) <= MAX_PATH_ENTRIES:
                self._path.append((iteration, theta))

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Within it, every descent adds to `steps`."""
        token = _COUNTING.set(self)
        try:
            yield
        finally:
            _COUNTING.reset(token)

    def begin(self, stage: str) -> None:
        self._stage = stage

    def cancel(self) -> None:
        self._cancelled = True

    def stop_if_cancelled(self) -> None:
        if self._cancelled:
            raise CancelledError

    def progress(self) -> dict[str, Any] | None:
        last = self._last
        if last is None:
            return None
        return {"iteration": last[0], "cost": last[1], "stage": self._stage, "steps": self.steps}

    def costs(self) -> dict[str, list[Any]]:
        with self._lock:
            costs = dict(self._costs + ([self._last[:2]] if self._last else []))
        return {"iteration": list(costs), "cost": list(costs.values())}

    def path(self) -> dict[str, list[Any]]:
        with self._lock:
            path = dict(self._path + ([self._last[::2]] if self._last and self._path else []))
        return {"iteration": list(path), "theta": [self._report(t).tolist() for t in path.values()]}


_COUNTING: ContextVar[History | None] = ContextVar("counting", default=None)


def count_step() -> None:
    if history := _COUNTING.get():
        history.steps += 1
