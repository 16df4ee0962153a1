"""Fits past the memory budget: from blocks on disk, or with none kept at all."""

import tracemalloc

import numpy as np
import psutil
import pytest

from service.blocks import Source, spill
from service.blocks.spill import Spilling
from service.descent.history import CancelledError, History
from tests.blocks.jobs import assert_same, every_kind_of_job
from tests.fitting import fit, synthetic
from tests.running import until


def mapped_files(directory):
    return [m.path for m in psutil.Process().memory_maps() if m.path.startswith(str(directory))]


@every_kind_of_job
def test_a_model_is_the_one_that_memory_would_give(tables, table, options, tmp_path):
    expected = fit(tables[table], **options)
    for directory in (tmp_path, None):
        given = {"memory_bytes": 1, "spill_to": directory}
        assert_same(fit(tables[table], given=given, **options), expected)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("two", {"solver": "sgd", "iterations": 1, "batch_size": 4096}),
        ("text", {"l1": 2}),
        ("text", {"solver": "sgd", "iterations": 2, "l2": 1}),
        ("text", {"target": None, "task": "clustering", "exclude": ["y"], "clusters": 3}),
    ],
)
def test_no_solver_writes_to_a_block(tables, table, options, tmp_path):
    options = {"validation": "none", **options} if "task" not in options else options
    given = {"memory_bytes": 1, "spill_to": tmp_path}
    assert_same(fit(tables[table], given=given, **options), fit(tables[table], **options))


def test_kept_blocks_take_no_memory_and_leave_no_file(tmp_path):
    source = Source(range(200), lambda n: [np.full(2**15, n)], Spilling(directory=tmp_path))
    tracemalloc.start()
    kept = source.keep()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 200 * 2**18 / 20
    assert kept.map(lambda block: block[-1]).gather() == list(range(200))
    assert mapped_files(tmp_path)
    assert not list(tmp_path.iterdir())
    del kept
    assert not mapped_files(tmp_path)


def test_a_disk_without_room_is_left_alone(tables, tmp_path, monkeypatch):
    monkeypatch.setattr(spill, "MAX_SHARE", 0)
    given = {"memory_bytes": 1, "spill_to": tmp_path}
    monkeypatch.setattr(spill, "_mapped", lambda *_: pytest.fail("blocks were written"))
    assert fit(tables["numbers"], given=given).fit.converged


def test_spilling_can_be_cancelled(tmp_path):
    history = History()
    runner = Spilling(history.stop_if_cancelled, directory=tmp_path)
    with pytest.raises(CancelledError):
        Source(range(50), lambda n: [history.cancel()], runner).keep()


@pytest.mark.parametrize("options", [{}, {"learning_rate": 1e6}], ids=["succeeded", "failed"])
def test_a_worker_frees_the_disk_when_the_job_ends(start, options):
    service = start("--no-worker", THETA_FIT_MEMORY_BYTES=1)
    supervisor = service.spawn("worker")
    job = service.job(service.upload(synthetic(500, 3).to_csv(index=False)), **options)
    assert job["state"] == ("failed" if options else "succeeded")
    [worker] = supervisor.children()
    until(lambda: not [m for m in worker.memory_maps() if "theta-data/#" in m.path])
