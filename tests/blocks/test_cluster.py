"""Fits on a real Dask cluster, against the same fits in this process."""

import math
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from service.blocks import Source, cluster
from service.blocks.cluster import Cluster, connected
from service.descent.history import CancelledError, History
from service.errors import InvalidInputError, ThetaError
from service.table import StoredTable
from service.training.shapes import choice
from tests.blocks.jobs import assert_same, every_kind_of_job
from tests.elsewhere import Dask
from tests.families.generated import generated
from tests.fitting import fit, synthetic
from tests.running import free_port, kill, until

ENDLESS = {"solver": "gd", "iterations": 10**6, "learning_rate": 1e-6, "validation": "none"}


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with Dask(tmp_path_factory.mktemp("dask")) as shared:
        yield shared


def fit_on(dask, table, history=None, given=None, **options):
    history = history or History()
    with connected(dask.address, history.stop_if_cancelled) as runner:
        given = {"runner": runner, "memory_bytes": math.inf, **(given or {})}
        return fit(table, history, given, **options)


@every_kind_of_job
def test_a_model_is_the_one_that_this_machine_would_fit(dask, tables, table, options):
    assert_same(fit_on(dask, tables[table], **options), fit(tables[table], **options))


@pytest.mark.parametrize("family", ["negative_binomial", "tweedie", "binomial"])
def test_families_are_fitted_on_the_cluster(dask, family):
    table, options = generated(family)
    options["validation"] = {"holdout": 0.2}
    np.testing.assert_allclose(fit_on(dask, table, **options).theta, fit(table, **options).theta)


def test_shapes_are_completed_on_the_cluster(dask, monkeypatch):
    for limit in ("MAX_SEARCH_ROWS", "MIN_SEARCH_ROWS"):
        monkeypatch.setattr(choice, limit, 500)
    table = synthetic(3000, 2).eval("y = y + 3 * sin(2 * (x0 - x0.mean()) / x0.std())")
    there, here = fit_on(dask, table, shape="auto"), fit(table, shape="auto")
    assert there.plan.shapes
    assert there.fit.cost == pytest.approx(here.fit.cost, rel=1e-4)


def test_a_named_validation_dataset_is_scored_on_the_cluster(dask, tables):
    job = {"given": {"validation": tables["two"]}, "validation": {"dataset": "other"}, "l2": 1}
    assert_same(fit_on(dask, tables["two"], **job), fit(tables["two"], **job))


def test_once_the_blocks_are_made_only_theta_and_sums_travel(dask, tables, monkeypatch):
    sent, dumps = [], cluster.cloudpickle.dumps
    monkeypatch.setattr(
        cluster.cloudpickle, "dumps", lambda *a, **k: sent.append(dumps(*a, **k)) or sent[-1]
    )
    before = sum(dask.on_workers(lambda worker: worker.transfer_outgoing_bytes_total))
    fit_on(dask, tables["two"], **ENDLESS | {"iterations": 30})
    after = sum(dask.on_workers(lambda worker: worker.transfer_outgoing_bytes_total))
    # Each row's score goes out once, for the AUC. Its encoded terms take eight times as much.
    assert after - before < 2 * 8 * sum(tables["two"].table.chunk_rows)

    fit_on(dask, tables["two"], l2=1, validation={"folds": 3})
    reading = [work for work in sent if b"StoredTable" in work]
    others = [work for work in sent if work not in reading]
    assert len(reading) <= 2 + 3, "a survey, a count of classes if validating, and the encoding"
    assert len(others) > 60
    assert max(map(len, others)) < 2000


def test_many_results_are_merged_on_the_cluster_in_order(dask):
    with connected(dask.address, lambda: None) as runner:
        wide = Cluster(runner.client, runner.interrupt, threads=300)
        assert Source(range(300), lambda seed: [seed], wide).gather() == list(range(300))


def test_a_fault_in_the_rows_keeps_its_own_message(dask):
    with pytest.raises(InvalidInputError, match="0 or more in every row"):
        fit_on(dask, {"x": [1, 2, 3], "w": [1, np.nan, 1], "y": [2, 4, 7]}, weights="w")


def test_cancelling_ends_the_fit_and_frees_the_workers(dask, tables):
    history = History()
    with ThreadPoolExecutor() as threads:
        fitting = threads.submit(fit_on, dask, tables["two"], history, **ENDLESS)
        until(history.progress)
        history.cancel()
        assert isinstance(fitting.exception(90), CancelledError)
    until(lambda: not any(dask.on_workers(lambda worker: len(worker.state.tasks))))


def test_cancelling_stops_a_task_that_has_begun(dask):
    def slow_pass():
        with connected(dask.address, history.stop_if_cancelled) as runner:
            Source(range(2), lambda _: range(12000), runner).reduce(lambda _: time.sleep(0.05) or 0)

    def busy():
        return sum(dask.on_workers(lambda worker: len(worker.active_keys)))

    history = History()
    with ThreadPoolExecutor() as threads:
        passing = threads.submit(slow_pass)
        until(busy)
        history.cancel()
        assert isinstance(passing.exception(90), CancelledError)
    until(lambda: not busy())


def test_workers_that_cannot_see_the_dataset_say_so(dask, tables, tmp_path, monkeypatch):
    """A relative path stands in for a directory that only this host has."""
    shutil.copy(tables["text"].table.path, tmp_path / "only-here")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ThetaError, match=r"A Dask worker cannot read.*only-here") as refusal:
        fit_on(dask, tables["text"]._replace(table=StoredTable(Path("only-here"))))
    assert refusal.value.code == "dataset_unreachable"


def test_workers_name_a_dataset_that_is_damaged(dask, tables, tmp_path):
    whole = tables["text"].table.path.read_bytes()
    (file := tmp_path / "dataset_one").write_bytes(bytes(4096) + whole[4096:])
    with pytest.raises(ThetaError, match="dataset_one is damaged") as refusal:
        fit_on(dask, tables["text"]._replace(table=StoredTable(file)))
    assert refusal.value.code == "dataset_damaged"


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    address = f"tcp://127.0.0.1:{free_port()}"
    with pytest.raises(ThetaError, match=f"{address} cannot be reached"), connected(address, int):
        pass


class Paused(History):
    """Holds the descent at its fifth step, so that it cannot end before the test has acted."""

    def __init__(self):
        super().__init__()
        self.reached, self.resumed = threading.Event(), threading.Event()

    def record(self, iteration, *rest):
        super().record(iteration, *rest)
        if iteration == 5:
            self.reached.set()
            assert self.resumed.wait(90)


def test_a_lost_worker_changes_nothing_and_a_lost_scheduler_fails_the_fit(tables, tmp_path):
    job = {"learning_rate": 0.5, "iterations": 60, "validation": "none"}
    with Dask(tmp_path) as own, ThreadPoolExecutor() as threads:
        history = Paused()
        fitting = threads.submit(fit_on, own, tables["two"], history, **job)
        assert history.reached.wait(90)
        holding = own.on_workers(lambda worker: (len(worker.data), os.getpid()))
        kill(next(worker for worker in own.workers if worker.pid == max(holding)[1]))
        history.resumed.set()
        assert_same(fitting.result(180), fit(tables["two"], **job))

        history = History()
        fitting = threads.submit(fit_on, own, tables["two"], history, **ENDLESS)
        until(history.progress)
        own.client.close()
        kill(own.scheduler)
        assert "connection to the Dask scheduler was lost" in str(fitting.exception(180))


def test_a_cluster_with_no_worker_or_the_wrong_release_fails_the_fit(tables, tmp_path, monkeypatch):
    other = tmp_path / "theta_service-99.dist-info"
    other.mkdir()
    (other / "METADATA").write_text("Name: theta-service\nVersion: 99\n")
    with Dask(tmp_path, workers=0) as own:
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "PATIENCE_SECONDS", 0.3)
            with pytest.raises(ThetaError, match="showed no worker"):
                fit_on(own, tables["text"])
        own.add_worker(PYTHONPATH=str(tmp_path))
        with pytest.raises(ThetaError, match="has Theta 99, but needs"):
            fit_on(own, tables["text"])
