"""Overlaps the stages of reading a file."""

from collections.abc import Generator, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing, contextmanager


@contextmanager
def prefetched[Item](items: Generator[Item]) -> Iterator[Iterator[Item]]:
    """The same items and errors, in order. A thread makes the next while the caller uses one.

    `items` is closed at the end. Left to the garbage collector, its file would keep its disk space.
    """
    with closing(items), ThreadPoolExecutor(1) as thread:
        yield _one_ahead(items, thread)


def _one_ahead[Item](items: Iterator[Item], thread: Executor) -> Iterator[Item]:
    item = next(items, None)
    while item is not None:
        following = thread.submit(next, items, None)
        yield item
        item = following.result()
