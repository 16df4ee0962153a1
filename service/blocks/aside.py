"""Work that runs beside a job's own thread. A small table's passes leave the other cores idle."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache, partial
from typing import Any

from service import abandonment
from service.blocks.runners import CORES, Runner, Threads


class Aside:
    """Work that has not begun when its result is asked for is done by the thread that asks."""

    def __init__(self, thread: ThreadPoolExecutor | None = None) -> None:
        self._thread = thread

    def start[T](self, work: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        """Gives the function that waits for the result."""
        here = cache(partial(work, *arguments))
        if self._thread is None:
            return here
        # The context holds numpy's settings.
        future = self._thread.submit(copy_context().run, here)
        return lambda: here() if future.cancel() else future.result()


@contextmanager
def beside(runner: Runner) -> Iterator[Aside]:
    """No work outlives the block."""
    if CORES < 2 or not isinstance(runner, Threads) or abandonment.is_watched():
        yield Aside()
        return
    # Not one of the pool's threads, since the work makes passes of its own.
    thread = ThreadPoolExecutor(1, "theta-aside")
    try:
        yield Aside(thread)
    finally:
        thread.shutdown(cancel_futures=True)
