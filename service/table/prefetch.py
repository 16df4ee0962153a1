"""Overlaps the stages of reading a file."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")


def prefetched(items: Iterator[_Item]) -> Iterator[_Item]:
    """The same items and errors, in order. A thread makes the next while the caller uses one."""
    thread = ThreadPoolExecutor(1)
    try:
        item = next(items, None)
        while item is not None:
            following = thread.submit(next, items, None)
            yield item
            item = following.result()
    finally:
        # The garbage collector may run this on any thread, where waiting could deadlock.
        thread.shutdown(wait=False)
