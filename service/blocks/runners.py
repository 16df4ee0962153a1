"""Where passes run. A run is a stretch of seeds, and one task works through its blocks."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from typing import Any, Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from service import abandonment

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
RUNS_PER_CORE = 3
THREAD_PREFIX = "theta-pass"
# numpy copies rows shorter than its buffer into it, which is slow for a wide block's.
BUFFER_CELLS = 1024

Load = Callable[[Any], Iterable[Any]]
Task = Callable[[Iterable[Any]], list[Any]]
Runs = list[Sequence[Any]]


class Runner(Protocol):
    @property
    def interrupt(self) -> Callable[[], None]:
        """Called often during a pass, and raises to abandon it."""

    def runs(self, seeds: Sequence[Any], kept: bool, count: int | None = None) -> Runs:
        """Cuts the seeds into runs: `count` of them, where the runner is free to choose."""

    def run(self, load: Load, task: Task, runs: Runs, combine: Task) -> list[Any]:
        """What `combine` makes of the runs' results, in order. It may be applied in stages."""

    def hold(self, load: Load, task: Task, runs: Runs) -> Sequence[Any]:
        """A seed for each run's result, which stays where it was made."""


@dataclass(frozen=True)
class Threads:
    interrupt: Callable[[], None] = lambda: None

    def runs(self, seeds: Sequence[Any], kept: bool, count: int | None = None) -> Runs:
        return stretches(seeds, count or RUNS_PER_CORE * CORES)

    def run(self, load: Load, task: Task, runs: Runs, combine: Task) -> list[Any]:
        def work(seeds: Sequence[Any]) -> list[Any]:
            return task(self._blocks(load, seeds))

        # A pass inside a pass must not wait for the threads that it is itself holding.
        inline = len(runs) < 2 or threading.current_thread().name.startswith(THREAD_PREFIX)
        inline = inline or abandonment.is_watched()
        threads = pool()
        return combine(chain.from_iterable((map if inline else threads.map)(work, runs)))

    def hold(self, load: Load, task: Task, runs: Runs) -> Sequence[Any]:
        return [[block] for block in self.run(load, task, runs, list)]

    def _blocks(self, load: Load, seeds: Sequence[Any]) -> Iterator[Any]:
        for seed in seeds:
            for block in load(seed):
                self.interrupt()
                abandonment.check()
                yield block


def stretches(seeds: Sequence[Any], count: int) -> Runs:
    count = min(count, len(seeds))
    return [seeds[i * len(seeds) // count : (i + 1) * len(seeds) // count] for i in range(count)]


@cache
def pool() -> ThreadPoolExecutor:
    # One block to a core is faster than BLAS's own threads, and the two would fight.
    threadpool_limits(1, user_api="blas")
    return ThreadPoolExecutor(CORES, THREAD_PREFIX, partial(np.setbufsize, BUFFER_CELLS))


os.register_at_fork(after_in_child=pool.cache_clear)
