"""Passes on a Dask cluster. Needs the `cluster` extra."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from distributed import Client, Future, KilledWorker, wait

from service.blocks.runners import Load, Runs, Task, pool, stretches
from service.errors import ThetaError

CONNECT_SECONDS = 10
# How long a job waits for a cluster that has no worker.
WORKER_SECONDS = 60
POLL_SECONDS = 0.25
# A cancelled task cannot be stopped, only not started, so loading is cut into short ones.
MOST_SEEDS_PER_RUN = 64


@dataclass(frozen=True)
class Cluster:
    """Dask remembers how it made a kept block, and makes it again if its worker is lost."""

    client: Client
    threads: int
    interrupt: Callable[[], None]

    def runs(self, seeds: Sequence[Any], kept: bool, count: int | None = None) -> Runs:
        # Kept seeds lie on different workers, and a task that needed two would move one.
        rounds = -(-len(seeds) // (self.threads * MOST_SEEDS_PER_RUN))
        return stretches(seeds, len(seeds) if kept else self.threads * rounds)

    def run(self, load: Load, task: Task, runs: Runs) -> list[list[Any]]:
        futures = self.hold(load, task, runs)
        try:
            self._await(futures)
            results: list[list[Any]] = self.client.gather(futures)
        except (CancelledError, KilledWorker, OSError) as error:
            raise _failure(f"The Dask cluster failed during the fit: {error!r}.") from error
        return results

    def hold(self, load: Load, task: Task, runs: Runs) -> list[Future]:
        work = _Work(load, task)
        return self.client.map(
            work, [list(run) for run in runs], pure=False, key=f"pass-{time.time_ns()}"
        )

    def _await(self, futures: list[Future]) -> None:
        staffed = time.monotonic()
        while True:
            self.interrupt()
            with suppress(TimeoutError):
                wait(futures, POLL_SECONDS)
                return
            if self.client.status != "running":
                raise _failure("The connection to the Dask scheduler was lost.")
            if self.client.nthreads():
                staffed = time.monotonic()
            elif time.monotonic() - staffed > WORKER_SECONDS:
                raise _failure(f"The Dask cluster has had no worker for {WORKER_SECONDS} seconds.")


@dataclass(frozen=True)
class _Work:
    load: Load
    task: Task

    def __call__(self, seeds: Sequence[Any]) -> list[Any]:
        pool()  # Holds BLAS to one thread here too.
        return self.task(block for seed in seeds for block in self.load(seed))


@contextmanager
def connected(address: str, interrupt: Callable[[], None]) -> Iterator[Cluster]:
    """Leaving it cancels the tasks that are left, and frees the blocks that the workers hold."""
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise _failure(f"The Dask scheduler at {address} cannot be reached.") from error
    with client:
        yield Cluster(client, max(sum(client.nthreads().values()), 2), interrupt)


def _failure(cause: str) -> ThetaError:
    return ThetaError(
        "cluster_unavailable",
        f"{cause} Check it and THETA_DASK_ADDRESS, then submit the job again.",
    )
