import gzip
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pandas as pd
import pytest

from service import abandonment
from service.actions import turns
from service.errors import BusyError
from service.table.formats.expansion import expanded_bytes
from tests.running import until


def take(size):
    with turns.turn(size):
        return size


def leave():
    raise abandonment.AbandonedError


def test_small_work_goes_ahead_while_every_larger_turn_is_held():
    with ExitStack() as held:
        for size in (10**9, 10**6, 10**6):
            held.enter_context(turns.turn(size))
        assert take(100) == 100


def test_small_work_that_proves_long_gives_up_its_turn(monkeypatch):
    monkeypatch.setattr(turns, "SMALL_SECONDS", 0)
    done, began = threading.Event(), []

    def grind():
        with turns.turn(100):
            began.append(True)
            while not done.wait(0.01):
                abandonment.check()

    with ThreadPoolExecutor(9) as pool:
        try:
            for _ in range(8):
                pool.submit(grind)
            until(lambda: len(began) == 8)
            assert pool.submit(take, 100).result(30) == 100
        finally:
            done.set()


def test_work_that_is_abandoned_leaves_the_line():
    with turns.turn(10**9), abandonment.checking(leave), pytest.raises(abandonment.AbandonedError):
        take(10**9)
    assert take(10**9)


def test_a_full_line_refuses():
    with pytest.raises(BusyError):
        turns.TurnQueue(0, bytes_per_second=1, max_waiting=0).enter(1)


@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "xlsx"])
def test_a_packed_file_counts_by_its_unpacked_size(tmp_path, suffix):
    table, path = pd.DataFrame({"x": [1.2345] * 9000}), tmp_path / f"table.{suffix}"
    {"csv.gz": table.to_csv, "parquet": table.to_parquet, "xlsx": table.to_excel}[suffix](path)
    assert expanded_bytes(path, 200_000) > max(70_000, 2 * path.stat().st_size)


def test_a_damaged_file_counts_by_its_own_size(tmp_path):
    (path := tmp_path / "cut").write_bytes(gzip.compress(b"x\n1\n" * 999)[:20])
    assert expanded_bytes(path, 10**6) == 20
