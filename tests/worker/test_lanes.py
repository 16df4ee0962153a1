"""Small jobs behind long ones."""

import random

import pytest
from pytest import approx

from service.settings import Settings
from service.store import jobs, resources
from service.store.records import JobRecord, new_id
from service.table import ColumnProfile, Description
from service.training.effort import expected_seconds
from service.training.options import Options
from service.worker import loop
from service.worker.claims import Claims
from service.worker.lanes import Lane
from service.worker.vitals import Vitals
from tests.running import ok, until

# It might converge, so only running it shows that it is long.
DECEPTIVE = {"learning_rate": 1e-9, "iterations": 10**7, "tolerance": 1e-12, "validation": "none"}


def look(service, job):
    return ok(service.get(f"/v1/jobs/{job['id']}"))


def test_a_small_job_passes_ten_long_ones_which_keep_their_order(start, database):
    service = start(**database)
    dataset = service.upload()
    long = [service.endless_job(dataset) for _ in range(10)]
    until(lambda: look(service, long[0])["progress"])
    assert service.log().count("worker started") == 1
    for _ in range(3):
        assert service.model(service.job(dataset, wait=90, l2=0))["theta"] == approx([1, 2])
    assert service.log().count("worker started") == 2
    assert [look(service, job)["attempts"] for job in long] == [1] + [0] * 9
    ok(service.post(f"/v1/jobs/{long[0]['id']}/cancel"))
    until(lambda: look(service, long[1])["attempts"])
    assert [look(service, job)["state"] for job in long[2:]] == ["queued"] * 8


def test_a_long_job_that_looked_small_makes_way(start):
    service = start("--no-worker")
    service.spawn("worker")
    dataset = service.upload()
    long = [service.job(dataset, wait=0, **DECEPTIVE) for _ in range(10)]
    until(lambda: look(service, long[1])["progress"])
    assert service.job(dataset, wait=90)["state"] == "succeeded"
    assert (look(service, long[0])["state"], look(service, long[0])["attempts"]) == ("running", 1)
    assert look(service, long[1])["state"] == "queued"


@pytest.mark.parametrize("seed", range(2))
def test_the_express_lane_takes_the_shortest_and_leaves_the_rest_in_order(backend, seed):
    lengths = random.Random(seed).choices([None, 0.01, 0.05, 2, 9, 500], k=25)
    with backend.database.writing() as session:
        for seconds in lengths:
            job = JobRecord(id=new_id("job"), dataset_id="", options={}, expected_seconds=seconds)
            resources.add(session, job)

    def drain(express):
        def claim():
            with backend.database.writing() as session:
                return jobs.claim(session, 60, express)

        return [job.expected_seconds for job in iter(claim, None)]

    tiny = [seconds for seconds in lengths if seconds in (0.01, 0.05)]
    assert drain(express=True) == tiny + sorted(s for s in lengths if s in (2, 9))
    assert drain(express=False) == [seconds for seconds in lengths if seconds in (None, 500)]


def test_an_idle_express_worker_ends(backend, monkeypatch):
    monkeypatch.setattr(loop, "EXPRESS_IDLE_SECONDS", 0.01)
    with backend.database.writing() as session:
        job = JobRecord(id=new_id("job"), dataset_id="", options={}, expected_seconds=0.01)
        resources.add(session, job)
    loop.take_jobs(backend, Claims(backend, express=True), Lane(main_vitals=Vitals()))
    with backend.database.reading() as session:
        assert jobs.count(session, "queued") == 1  # The main worker was free to take it.


def test_the_lanes_share_the_memory_budget():
    settings = Settings(fit_memory_bytes=1001)
    shares = [lane.share_of(settings) for lane in (Lane(), Lane(main_vitals=Vitals()))]
    assert sum(share.fit_memory_bytes for share in shares) == 1001


@pytest.mark.parametrize(
    ("rows", "options", "small"),
    [
        (200, {}, True),
        (200, {"solver": "gd"}, True),
        (200, {"solver": "sgd"}, True),
        (200, {"iterations": 10_000_000}, True),
        (200, {"learning_rate": 0.01, "iterations": 1500}, True),
        (200, {"task": "clustering", "target": None}, True),
        (100_000, {"l2": "auto"}, True),
        (1_000_000, {"solver": "gd", "iterations": 100_000}, True),
        (200, {"solver": "gd", "iterations": 10_000_000}, False),
        (200, {"solver": "gd", "iterations": 10_000_000, "tolerance": 0}, False),
        (200, {"solver": "gd", "iterations": 500_000, "validation": {"folds": 100}}, False),
        (100_000, {"solver": "sgd", "batch_size": 1}, False),
        (1_000_000, {"degree": 4}, False),
        (100_000_000, {}, False),
    ],
)
def test_what_counts_as_small(rows, options, small):
    table = Description(rows, [ColumnProfile(name, "number", 0, rows) for name in "abcdefghijy"])
    seconds = expected_seconds(Options(**{"target": "y", **options}), table)
    assert (seconds <= jobs.SMALL_SECONDS) == small
