import gc
from pathlib import Path

import psutil
import pytest

from service.errors import ThetaError
from service.table import ReadOptions, ingest
from service.table.prefetch import prefetched
from service.table.stored.table import TableWriter
from tests.table.tables import LIMIT, saved

ROWS = "1,2\n" * 400_000


def test_an_error_comes_after_the_items_before_it():
    with prefetched(1 / n for n in (1, 2, 0)) as items:
        assert [next(items), next(items)] == [1, 0.5]
        with pytest.raises(ZeroDivisionError):
            next(items)


def full_disk(*_):
    raise OSError("No space left on device")


@pytest.mark.parametrize(
    "line", ["", "1,2,3", "z" * 2**21 + ",2"], ids=["write", "split", "convert"]
)
def test_after_an_error_the_upload_is_closed_so_that_its_space_is_freed(
    line, tmp_path, monkeypatch
):
    upload = saved(tmp_path, f"x,y\n{ROWS}{line}\n{ROWS}")
    if not line:
        monkeypatch.setattr(TableWriter, "add", full_disk)
    gc.disable()
    try:
        with pytest.raises((OSError, ThetaError)):
            ingest(upload, tmp_path / "table", ReadOptions(), LIMIT)
        assert upload not in {Path(file.path) for file in psutil.Process().open_files()}
    finally:
        gc.enable()
