import time
from concurrent.futures import ThreadPoolExecutor

from service.store import jobs, resources
from service.store.records import JobRecord, new_id


def write(backend, change, *arguments):
    with backend.database.writing() as session:
        return change(session, *arguments)


def queue(backend):
    job = JobRecord(id=new_id("job"), dataset_id="none", options={})
    return write(backend, resources.add, job).id


def test_racing_workers_claim_each_job_once(backend):
    queued = [queue(backend) for _ in range(20)]
    with ThreadPoolExecutor(5) as pool:
        claims = list(pool.map(lambda _: write(backend, jobs.claim, 60), range(25)))
    assert sorted(job.id for job in claims if job) == sorted(queued)


def test_a_job_is_taken_over_only_once_its_lease_runs_out(backend):
    queue(backend)
    first = write(backend, jobs.claim, 60)
    assert write(backend, jobs.claim, 60) is None
    assert write(backend, jobs.renew, first, 0.01)
    time.sleep(0.03)
    second = write(backend, jobs.claim, 60)
    assert (second.id, second.attempt, second.lapses) == (first.id, 2, 1)
    assert not write(backend, jobs.renew, first, 60)
    assert not write(backend, jobs.finish, first, "succeeded")
    assert not write(backend, jobs.release, first)
    assert write(backend, jobs.finish, second, "succeeded")


def test_a_job_that_is_handed_back_keeps_its_place_and_its_chances(backend):
    oldest, _ = queue(backend), queue(backend)
    write(backend, jobs.release, write(backend, jobs.claim, 60))
    again = write(backend, jobs.claim, 60)
    assert (again.id, again.lapses) == (oldest, 0)
