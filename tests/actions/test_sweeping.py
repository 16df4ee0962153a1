import socket
from dataclasses import replace

import pytest

from service.actions import datasets, retries, sweeping
from service.errors import NotFoundError, UnavailableError
from service.store import idempotency, leftovers
from service.store.records import new_id
from service.store.resources import Paging
from service.table import ReadOptions
from tests.running import KEY, LINE, until


class Killed(BaseException):
    """Passes every handler, as a kill does."""


def upload(backend):
    with backend.files.scratch() as directory:
        (directory / "upload").write_text(LINE)
        return datasets.create(backend, directory / "upload", ReadOptions()).id


def files(backend):
    return {file.name for file in (backend.settings.data_dir / "datasets").iterdir()}


def after_keeping(backend, happening):
    keep = backend.files.keep
    backend.files.keep = lambda *arguments: (keep(*arguments), happening())


def raising(error):
    def fail(*_):
        raise error

    return fail


def without_patience(backend):
    backend.settings = replace(backend.settings, lease_seconds=-1)


def test_the_file_of_an_upload_that_was_killed_is_swept(backend):
    kept = upload(backend)
    without_patience(backend)
    after_keeping(backend, raising(Killed))
    with pytest.raises(Killed):
        upload(backend)
    assert len(files(backend)) == 2
    sweeping.sweep(backend)
    assert files(backend) == {kept}


def test_a_file_that_awaits_its_commit_is_left_alone(backend):
    after_keeping(backend, lambda: sweeping.sweep(backend))
    assert {upload(backend)} == files(backend)


def test_an_upload_whose_file_was_swept_cannot_commit(backend):
    without_patience(backend)
    after_keeping(backend, lambda: sweeping.sweep(backend))
    with pytest.raises(UnavailableError, match="again"):
        upload(backend)
    assert (files(backend), datasets.page(backend, Paging()).items) == (set(), [])


def test_a_file_stays_if_its_commit_happened_but_seemed_to_fail(backend):
    dataset = upload(backend)
    sweeping.discard(backend, dataset)
    assert files(backend) == {dataset}


def test_a_file_that_a_delete_could_not_remove_is_swept(backend, monkeypatch):
    dataset = upload(backend)
    with monkeypatch.context() as patch:
        patch.setattr(backend.files, "remove", raising(OSError))
        datasets.delete(backend, dataset)
        sweeping.sweep(backend)
    with pytest.raises(NotFoundError):
        datasets.get(backend, dataset)
    sweeping.sweep(backend)
    assert files(backend) == set()


def test_a_file_that_cannot_be_removed_does_not_hold_up_the_others(backend, monkeypatch):
    doomed, remove = [upload(backend) for _ in range(3)], backend.files.remove
    monkeypatch.setattr(backend.files, "remove", raising(OSError))
    for dataset in doomed:
        datasets.delete(backend, dataset)
    removers = iter([raising(OSError), remove, remove])
    monkeypatch.setattr(backend.files, "remove", lambda dataset: next(removers)(dataset))
    sweeping.sweep(backend)
    assert len(files(backend)) == 1


def test_a_file_that_this_database_never_knew_is_left_alone(backend):
    without_patience(backend)
    (backend.settings.data_dir / "datasets" / (foreign := new_id("dataset"))).touch()
    sweeping.sweep(backend)
    assert files(backend) == {foreign}


def test_a_dead_backup_holds_files_only_for_its_lease(backend):
    dataset = upload(backend)
    for seconds, left in ((60, {dataset}), (-1, set())):
        with backend.database.writing() as session:
            leftovers.hold(session, "backup", seconds)
        if left:
            datasets.delete(backend, dataset)
        sweeping.sweep(backend)
        assert files(backend) == left


def test_receipts_are_kept_for_their_time_and_no_longer(backend, monkeypatch):
    with backend.database.writing() as session:
        idempotency.add(session, "digest", "fingerprint", "id")
    for seconds in (retries.KEPT_SECONDS, -1):
        monkeypatch.setattr(retries, "KEPT_SECONDS", seconds)
        sweeping.sweep(backend)
        with backend.database.reading() as session:
            assert bool(idempotency.find(session, "digest")) == (seconds > 0)


def test_a_killed_processs_scratch_is_swept_but_not_a_slow_uploads(start):
    service = start("--no-worker", THETA_LEASE_SECONDS=0.5)
    scratch = service.home / "theta-data/scratch"
    head = f"POST /v1/datasets HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {KEY}\r\n"
    with socket.create_connection(("127.0.0.1", service.port)) as connection:
        connection.sendall(f"{head}Content-Length: 9999999\r\n\r\n{LINE}".encode())
        [slow] = until(lambda: list(scratch.glob("*/upload")))
        (younger := scratch / "abandoned").mkdir()
        until(lambda: not younger.exists())
        assert slow.exists()
        service.kill()
    service.start()
    until(lambda: not any(scratch.iterdir()))
