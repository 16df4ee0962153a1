"""The threads that passes run on."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from threadpoolctl import threadpool_limits

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
PREFIX = "theta-pass"


@cache
def pool() -> ThreadPoolExecutor:
    # One block to a core is faster than BLAS's own threads, and the two would fight.
    threadpool_limits(1, user_api="blas")
    return ThreadPoolExecutor(CORES, thread_name_prefix=PREFIX)


def on_pool() -> bool:
    """A pass that starts another must not wait for the threads that it is itself holding."""
    return threading.current_thread().name.startswith(PREFIX)


os.register_at_fork(after_in_child=pool.cache_clear)
