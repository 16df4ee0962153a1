import threading

import pytest

from service import abandonment
from service.blocks import Source, Threads
from service.blocks.aside import beside


def test_work_is_done_once_and_may_make_passes():
    calls = []

    def total(count):
        calls.append(count)
        return Source.of(range(count)).reduce(int)

    with beside(Threads()) as aside:
        results = [aside.start(total, count) for count in (5, 10, 20)]
        assert [result() for result in [*reversed(results), *results]] == [190, 45, 10, 10, 45, 190]
    assert sorted(calls) == [5, 10, 20]


def test_an_error_reaches_the_thread_that_asks():
    with pytest.raises(ZeroDivisionError), beside(Threads()) as aside:
        aside.start(divmod, 1, 0)()


def test_watched_work_stays_in_its_thread():
    with abandonment.checking(lambda: None), beside(Threads()) as aside:
        assert aside.start(threading.get_ident)() == threading.get_ident()
