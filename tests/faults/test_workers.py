"""Workers that are killed, frozen and stopped, as real processes."""

import os
import re
import sqlite3
from contextlib import closing, contextmanager

import pytest
from pytest import approx

from service.server.workers import RESTART_SECONDS
from service.settings import Settings
from service.worker.loop import POLL_SECONDS
from tests.running import family, is_alive, ok, until


def look(service, job):
    return ok(service.get(f"/v1/jobs/{job['id']}"))


def await_attempt(service, job, attempt):
    until(lambda: (now := look(service, job))["attempts"] >= attempt and now["progress"])


def latest_worker(service):
    pid = int(until(lambda: re.findall(r'"worker started","pid":(\d+)', service.log()))[-1])
    [worker] = [process for process in service.processes() if process.pid == pid]
    return worker


def kill_latest_worker(service):
    latest_worker(service).kill()


@contextmanager
def outside_a_commit(service):
    """SQLite has one write lock, which nothing can take from a process that is frozen with it."""
    if "THETA_DATABASE_URL" in service.environment:
        yield
        return
    with closing(sqlite3.connect(service.home / "theta-data/theta.db", timeout=30)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


def test_a_frozen_workers_job_is_taken_over_and_it_cannot_write_when_it_thaws(start, database):
    service = start("--no-worker", THETA_LEASE_SECONDS=2, **database)
    first = service.spawn("worker")
    job = service.endless_job()
    await_attempt(service, job, 1)
    frozen = family(first)  # With its supervisor, which would replace it.
    with outside_a_commit(service):
        for process in frozen:
            process.suspend()
        until(lambda: all(process.status() == "stopped" for process in frozen))
    second = service.spawn("worker")
    await_attempt(service, job, 2)
    second.terminate()
    assert second.wait(90) == 0
    earlier = len(service.log())  # The second may have seen its own job withdrawn as it stopped.
    # While the job is queued, the thawed worker's heartbeat is the only thing that could write.
    for process in frozen:
        process.resume()
    await_attempt(service, job, 3)
    assert service.log()[earlier:].count('"outcome":"withdrawn"') == 1
    assert ok(service.get("/v1/models"))["items"] == []


@pytest.mark.parametrize("alone", [False, True], ids=["serve", "worker"])
def test_a_frozen_worker_is_killed_and_replaced(start, alone):
    service = start(*["--no-worker"] * alone, THETA_LEASE_SECONDS=2)
    if alone:
        service.spawn("worker")
    job = service.endless_job()
    await_attempt(service, job, 1)
    (worker := latest_worker(service)).suspend()
    await_attempt(service, job, 2)
    assert not is_alive(worker)
    assert '"as":"frozen"' in service.log()


@pytest.mark.parametrize("end", ["cancelled", "failed"])
def test_a_worker_whose_fit_does_not_stop_is_replaced(start, end):
    service = start(THETA_MAX_JOB_SECONDS=2 if end == "failed" else None)
    worker, dataset = latest_worker(service), service.upload()
    # Opening a pipe that nobody writes to hangs, as a read from a dead disk does.
    (file := service.home / "theta-data/datasets" / dataset).unlink()
    os.mkfifo(file)
    job = service.job(dataset, wait=0)
    until(lambda: look(service, job)["attempts"])
    if end == "cancelled":
        ok(service.post(f"/v1/jobs/{job['id']}/cancel"))
    until(lambda: not is_alive(worker))
    assert '"as":"stuck"' in service.log()
    assert look(service, job)["state"] == end
    following = service.job(service.upload(), validation="none")
    # The short limit holds for this job too. Running out of it also takes a new worker.
    if end == "cancelled" or following["state"] == "succeeded":
        assert service.model(following)["theta"] == approx([1, 2])
    else:
        assert following["error"]["code"] == "timeout"


def test_a_job_that_keeps_killing_its_worker_fails_and_the_next_one_runs(start, database):
    service = start(THETA_LEASE_SECONDS=1.5, **database)
    job = service.endless_job()
    for attempt in (1, 2, 3):
        until(lambda n=attempt: look(service, job)["attempts"] == n)
        kill_latest_worker(service)
    error = ok(service.get(f"/v1/jobs/{job['id']}?wait=60"))["error"]
    assert error["code"] == "worker_lost"
    assert "memory" in error["detail"]
    assert service.fit()["theta"] == approx([1, 2])


def test_a_stopped_worker_hands_its_job_back_without_waiting_for_the_lease(start, database):
    service = start("--no-worker", THETA_LEASE_SECONDS=3600, **database)
    worker = service.spawn("worker")
    job = service.endless_job()
    await_attempt(service, job, 1)
    worker.terminate()
    assert worker.wait(90) == 0
    assert look(service, job)["state"] == "queued"


def test_the_defaults_leave_time_to_take_a_killed_workers_job_over_within_30_seconds():
    assert Settings().lease_seconds + RESTART_SECONDS + POLL_SECONDS <= 20


def test_a_killed_workers_job_is_taken_over(start, database):
    service = start(THETA_LEASE_SECONDS=3, **database)
    job = service.endless_job()
    await_attempt(service, job, 1)
    kill_latest_worker(service)
    until(lambda: look(service, job)["attempts"] >= 2)


@pytest.mark.parametrize("way", ["POST /cancel", "DELETE "])
def test_a_job_that_is_called_off_frees_its_worker(each_api, way):
    job = each_api.endless_job()
    await_attempt(each_api, job, 1)
    method, suffix = way.split(" ")
    assert each_api.call(method, f"/v1/jobs/{job['id']}{suffix}").ok
    until(lambda: f'"job":"{job["id"]}","outcome":"withdrawn"' in each_api.log())
