import os
import time

import pytest

from service.store import uploads
from service.store.records import new_id
from service.store.uploads import KeptUploads


@pytest.fixture
def store(tmp_path):
    return KeptUploads(tmp_path / "uploads")


@pytest.fixture
def keep(store, tmp_path):
    def keep(size=10, age=0):
        (file := tmp_path / "file").write_bytes(b"x" * size)
        if kept := store.keep(file, "owner", "a.csv"):
            os.utime(kept.directory, (time.time() - age,) * 2)
        return kept

    return keep


def test_only_its_owner_finds_a_file_from_any_process(keep, tmp_path):
    kept, dataset, other = keep(), new_id("dataset"), KeptUploads(tmp_path / "uploads")
    kept.write(dataset, {"options": {}})
    assert other.find(kept.id, "owner") == other.find(dataset, "owner") == kept
    assert [other.find(id, "another") for id in (kept.id, dataset)] == [None, None]
    assert [other.find(id, "owner") for id in ("*", "..", "")] == [None] * 3


def test_a_file_expires_unless_it_is_used(store, keep):
    old, used = keep(), keep()
    for kept in (old, used):
        os.utime(kept.directory, (time.time() - uploads.KEPT_SECONDS - 1,) * 2)
    used.renew()
    store.sweep()
    assert (old.directory.exists(), used.file.exists()) == (False, True)


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 2500), ("MAX_FILES", 2)])
def test_the_oldest_gives_way(keep, monkeypatch, limit, value):
    monkeypatch.setattr(uploads, limit, value)
    kept = [keep(1000, age) for age in (300, 200, 100)]
    assert [each.file.exists() for each in kept] == [False, True, True]


def test_a_file_too_large_to_keep_pushes_out_no_other(keep, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_BYTES", 500)
    small = keep()
    assert keep(501) is None
    assert small.file.exists()


def test_nothing_is_kept_on_a_disk_that_is_nearly_full(keep, monkeypatch):
    monkeypatch.setattr(uploads, "MIN_FREE_BYTES", 2**80)
    assert keep() is None


def test_a_file_goes_with_its_last_dataset(store, keep):
    kept, (replaced, first, second) = keep(), (new_id("dataset") for _ in range(3))
    kept.write(replaced, {"replaced_by": first})
    for dataset in (first, second):
        kept.write(dataset, {"options": {}})
    store.forget(first)
    assert kept.newest_dataset() == second
    store.forget(second)
    assert not kept.directory.exists()
