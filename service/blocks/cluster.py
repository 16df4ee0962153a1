"""Passes on a Dask cluster. Needs the `cluster` extra.

Dask remembers how it made each kept block, and makes it again if its worker is lost.
"""

import asyncio
import concurrent.futures
import math
import pickle
import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import chain
from typing import Any, cast

import cloudpickle
from distributed import Client, Future, KilledWorker, Reschedule, get_worker
from tornado.platform.asyncio import BaseAsyncIOLoop

from service.blocks.runners import Load, Runs, Task, pool, stretches
from service.errors import ThetaError

DISTRIBUTION = "theta-service"
CONNECT_SECONDS = 10
# How long a job waits for a cluster that has no worker, or has fallen silent.
PATIENCE_SECONDS = 60.0
POLL_SECONDS = 0.1
# A run is what Dask spills, moves or makes again in one piece: some hundreds of megabytes.
MAX_SEEDS_PER_RUN = 64
# More results than this are first merged on the cluster, so that no process holds them all.
MAX_MERGED = 16

LOST = "The connection to the Dask scheduler was lost."


@dataclass(frozen=True)
class Cluster:
    client: Client
    interrupt: Callable[[], None]
    threads: int = 1

    def runs(self, seeds: Sequence[Any], kept: bool, count: int | None = None) -> Runs:
        # Kept seeds lie on different workers, and a task that needed two would move one.
        rounds = math.ceil(len(seeds) / (self.threads * MAX_SEEDS_PER_RUN))
        return stretches(seeds, len(seeds) if kept else self.threads * rounds)

    def run(self, load: Load, task: Task, runs: Runs, combine: Task) -> list[Any]:
        futures = self._submit("pass", load, task, runs)
        while len(futures) > MAX_MERGED:
            groups = stretches(futures, math.ceil(len(futures) / MAX_MERGED))
            futures = self._submit("merge", iter, combine, groups)
        results = self.ask(lambda: self.client.gather(futures, asynchronous=True))
        return combine(chain.from_iterable(results))

    def hold(self, load: Load, task: Task, runs: Runs) -> list[Future[Any]]:
        return self._submit("blocks", load, task, runs)

    def ask[T](self, question: Callable[[], Awaitable[T]]) -> T:
        """Waits for the cluster's answer, for as long as the job is wanted and it has workers."""
        loop = cast(BaseAsyncIOLoop, self.client.loop).asyncio_loop
        answer = asyncio.run_coroutine_threadsafe(_unless(self._deserted(), question), loop)
        try:
            while concurrent.futures.wait([answer], POLL_SECONDS).not_done:
                self.interrupt()
            with _explained():
                return cast(T, answer.result())
        finally:
            answer.cancel()

    def _submit(self, kind: str, load: Load, task: Task, runs: Runs) -> list[Future[Any]]:
        self.interrupt()
        if self.client.status != "running":
            raise _failure(LOST)
        # Each pass is a group of its own. Dask ignores where the inputs of a large group lie.
        group = f"theta_{kind}-{uuid.uuid4().hex}"
        keys = [(group, index) for index in range(len(runs))]
        # Pickled once here, rather than for each task by the scheduler.
        work = [cloudpickle.dumps((load, task))] * len(runs)
        return self.client.map(_perform, work, [list(run) for run in runs], key=keys, pure=False)

    async def _deserted(self) -> Any:
        """Raises once the cluster has gone too long without showing a worker."""
        while True:
            await asyncio.sleep(1)
            await _staffed(self.client)


@contextmanager
def connected(address: str, interrupt: Callable[[], None]) -> Iterator[Cluster]:
    """Leaving it stops the tasks that are left, and frees the blocks that the workers hold."""
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False, name="theta")
    except (OSError, ValueError) as error:
        raise _failure(f"The Dask scheduler at {address} cannot be reached.") from error
    try:
        cluster = Cluster(client, interrupt)
        yield replace(cluster, threads=cluster.ask(lambda: _inspect(client)))
    finally:
        client.close()


def _perform(work: bytes, seeds: Sequence[Any]) -> list[Any]:
    """A task, on a Dask worker."""
    pool()  # Holds BLAS to one thread here too.
    load, task = pickle.loads(work)
    try:
        results: list[Any] = task(_while_wanted(load, seeds))
    except (OSError, ThetaError) as error:
        if isinstance(error, ThetaError) and error.status != 503:
            raise
        raise ThetaError(
            "dataset_unreachable",
            "A Dask worker cannot read the dataset. Every one needs the data directory at the same "
            f"path, or the bucket's AWS_* variables. It says: {error}",
        ) from None
    return results


def _while_wanted(load: Load, seeds: Sequence[Any]) -> Iterator[Any]:
    """Dask never stops a task that has begun, so the task looks for itself."""
    worker = get_worker()
    own = worker.state.tasks[worker.get_current_task()]
    for seed in seeds:
        for block in load(seed):
            if own.state == "cancelled":
                raise Reschedule
            yield block


async def _inspect(client: Client) -> int:
    """The cluster's threads. Another release could sum something else, and so is refused."""
    await _staffed(client)
    found = await client.run(version, DISTRIBUTION, on_error="return")
    for worker, theirs in found.items():
        # A worker that is leaving does not answer.
        if theirs != version(DISTRIBUTION) and not isinstance(theirs, OSError):
            has = f"Theta {theirs}" if isinstance(theirs, str) else "no Theta"
            raise _failure(
                f"The Dask worker {worker} has {has}, but needs {version(DISTRIBUTION)}."
            )
    return max(sum((await client.nthreads()).values()), 1)


async def _staffed(client: Client) -> None:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not await client.nthreads():
                await asyncio.sleep(POLL_SECONDS)
    except TimeoutError:
        raise _failure(f"The Dask cluster showed no worker for {PATIENCE_SECONDS:g} s.") from None


async def _unless[T](alarm: Awaitable[T], question: Callable[[], Awaitable[T]]) -> T:
    """The answer, unless `alarm` raises first."""
    answer, ringing = asyncio.ensure_future(question()), asyncio.ensure_future(alarm)
    try:
        await asyncio.wait([answer, ringing], return_when=asyncio.FIRST_COMPLETED)
        return await (answer if answer.done() else ringing)
    finally:
        answer.cancel()
        ringing.cancel()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        cause = (
            "Several Dask workers in turn died on the same rows, most likely for lack of memory."
        )
        raise _failure(cause) from error
    except (concurrent.futures.CancelledError, OSError) as error:
        raise _failure(LOST) from error


def _failure(cause: str) -> ThetaError:
    return ThetaError(
        "cluster_unavailable",
        f"{cause} Check the cluster and THETA_DASK_ADDRESS, then submit the job again.",
    )
