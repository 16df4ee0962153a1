import threading

import pytest

from service.table.prefetch import prefetched


def test_an_error_comes_after_the_items_before_it():
    items = prefetched(1 / n for n in (1, 2, 0))
    assert [next(items), next(items)] == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_dropping_it_does_not_wait_for_its_thread():
    let_go, finished = threading.Event(), threading.Event()

    def slow():
        yield 1
        let_go.wait(10)
        finished.set()

    assert next(prefetched(slow())) == 1
    assert not finished.is_set()
    let_go.set()
