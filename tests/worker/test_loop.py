from dataclasses import replace

import pytest

from service.actions import datasets, jobs, models, training
from service.store.resources import Paging
from service.table import ReadOptions
from service.worker import loop
from tests.running import ENDLESS, LINE


@pytest.fixture
def submit(backend):
    with backend.files.scratch() as directory:
        (directory / "upload").write_text(LINE)
        dataset = datasets.create(backend, directory / "upload", ReadOptions())
    request = {"dataset": dataset.id, "target": "y", "name": "line"}
    return lambda **options: jobs.submit(backend, request | options, dict).id


def claim_and_lapse(backend):
    settings = backend.settings
    backend.settings = replace(settings, lease_seconds=-1)
    job = training.claim(backend)
    backend.settings = settings
    return job


def test_a_worker_that_thaws_cannot_write(backend, submit):
    job_id = submit()
    frozen, successor = claim_and_lapse(backend), training.claim(backend)
    loop.run(backend, frozen)
    assert jobs.get(backend, job_id).state == "running"
    loop.run(backend, successor)
    assert [model.version for model in models.page(backend, Paging()).items] == [1]


def test_a_job_that_keeps_losing_its_worker_fails(backend, submit):
    job_id = submit()
    for _ in range(training.MAX_LAPSES):
        claim_and_lapse(backend)
    loop.run(backend, training.claim(backend))
    assert jobs.get(backend, job_id).error["code"] == "worker_lost"


def test_a_job_that_runs_too_long_fails(backend, submit):
    backend.settings = replace(backend.settings, max_job_seconds=0.1)
    job_id = submit(**ENDLESS)
    loop.run(backend, training.claim(backend))
    assert jobs.get(backend, job_id).error["code"] == "timeout"


def test_a_job_whose_file_is_gone_still_ends(backend, submit):
    job_id = submit()
    job = training.claim(backend)
    backend.files.remove(job.dataset_id)
    loop.run(backend, job)
    assert jobs.get(backend, job_id).state == "failed"
