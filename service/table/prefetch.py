"""Overlaps the stages of reading a file."""

from collections.abc import Generator, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import TypeVar

_Item = TypeVar("_Item")


@contextmanager
def prefetched(items: Generator[_Item, None, None]) -> Iterator[Iterator[_Item]]:
    """The same items and errors, in order. A thread makes the next while the caller uses one.

    `items` is closed at the end. Left to the garbage collector, its file would keep its disk space.
    """
    with closing(items), ThreadPoolExecutor(1) as thread:
        yield _one_ahead(items, thread)


def _one_ahead(items: Iterator[_Item], thread: Executor) -> Iterator[_Item]:
    item = next(items, None)
    while item is not None:
        following = thread.submit(next, items, None)
        yield item
        item = following.result()
