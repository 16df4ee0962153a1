import errno
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from pytest import approx

from service.actions import backups, datasets, sweeping
from service.errors import SetupError
from service.store import copying
from service.table import ReadOptions
from tests.elsewhere import S3
from tests.running import LINE, Service, ok, until


def upload(backend):
    with backend.files.scratch() as directory:
        (directory / "upload").write_text(LINE)
        return datasets.create(backend, directory / "upload", ReadOptions()).id


def everything(service):
    paths = ("datasets", "models", "keys", "jobs?state=succeeded", "models/line/aliases")
    return [ok(service.get(f"/v1/{path}")) for path in paths]


def test_a_running_service_is_backed_up_and_restored_on_the_other_database(
    start, database, postgres, tmp_path
):
    old = start(**database)
    model, _ = old.fit(name="line"), old.fit(name="line", l2=1)
    ok(old.put("/v1/models/line/aliases/live", json={"version": 1}))
    bearer = {"Authorization": f"Bearer {ok(old.post('/v1/keys', json={'scope': 'write'}))['key']}"}
    job = f"/v1/jobs/{old.endless_job(model['dataset'])['id']}"
    until(lambda: ok(old.get(job))["progress"])
    assert old.run("backup", tmp_path / "backup").returncode == 0
    expected = everything(old)
    old.kill()

    new = start(THETA_DATABASE_URL=None if database else postgres.new_database())
    assert new.run("restore", tmp_path / "backup").returncode == 0
    assert everything(new) == expected
    answer = new.post("/v1/models/line@live/predict", json=[{"x": 5}], headers=bearer)
    assert ok(answer)["predictions"] == approx([11])
    until(lambda: ok(new.get(job))["attempts"] == 2)
    ok(new.post(f"{job}/cancel"))
    assert new.model(new.job(model["dataset"], name="line"))["version"] == 3


def test_a_backup_goes_into_a_bucket_and_comes_out_the_same(tmp_path):
    original = Path(__file__).parents[1] / "releases/0.1.0"
    with S3(tmp_path / "s3") as s3:
        service = Service(tmp_path, **s3.settings)
        assert service.run("restore", original).returncode == 0
        assert len(s3.objects()) == 1
        assert service.run("backup", "again").returncode == 0
    [file] = (original / "datasets").iterdir()
    assert (tmp_path / "again/datasets" / file.name).read_bytes() == file.read_bytes()


def test_a_dataset_deleted_during_a_backup_is_in_it_whole(backend, tmp_path):
    dataset, copy = upload(backend), backend.files.copy
    content = (file := tmp_path / "datasets" / dataset).read_bytes()
    backend.files.copy = lambda *both: (datasets.delete(backend, dataset), copy(*both))
    backups.back_up(backend, tmp_path / "backup")
    assert (tmp_path / "backup/datasets" / dataset).read_bytes() == content
    backups.back_up(backend, tmp_path / "later")
    later = {path.name for path in (tmp_path / "later").rglob("*")}
    assert later == {"datasets", "theta.db", "SHA256SUMS"}
    sweeping.sweep(backend)
    assert not file.exists()


def test_a_delete_that_was_left_unfinished_does_not_take_a_restored_file(backend, tmp_path):
    dataset = upload(backend)
    backups.back_up(backend, tmp_path / "backup")
    with backups._files_held(backend):
        datasets.delete(backend, dataset)
    backups.restore(backend, tmp_path / "backup")
    sweeping.sweep(backend)
    assert datasets.load(backend, dataset).table.chunk_rows == [4]


def test_a_snapshot_does_not_see_later_commits(backend):
    with backend.database.snapshot() as session:
        assert not copying.holds_work(session)
        upload(backend)
        assert not copying.holds_work(session)


def test_a_backup_that_fails_leaves_nothing(backend, tmp_path):
    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    upload(backend)
    backend.files.copy = fill_the_disk
    with pytest.raises(OSError, match="No space"):
        backups.back_up(backend, tmp_path / "backups/today")
    assert list((tmp_path / "backups").iterdir()) == []


def flip(file):
    file.write_bytes(bytes([file.read_bytes()[0] ^ 1]) + file.read_bytes()[1:])


def losses(refusal):
    return dict(re.findall(r"(dataset_\w+): (\w+)", refusal.value.detail))


def test_all_that_is_sound_is_saved_and_restored_and_the_rest_is_listed(backend, tmp_path):
    missing, damaged, unreadable, rotten, sound = ids = [upload(backend) for _ in range(5)]
    shelf, saved = tmp_path / "datasets", tmp_path / "backup/datasets"
    (shelf / missing).unlink()
    flip(shelf / damaged)
    (shelf / unreadable).unlink()
    (shelf / unreadable).mkdir()
    with pytest.raises(SetupError, match="has everything but") as refusal:
        backups.back_up(backend, saved.parent)
    assert losses(refusal) == {missing: "missing", damaged: "damaged", unreadable: "unreadable"}
    assert {file.name for file in saved.iterdir()} == {rotten, sound}

    (shelf / unreadable).rmdir()
    for dataset in ids:
        datasets.delete(backend, dataset)
    flip(saved / rotten)
    with pytest.raises(SetupError, match="is restored but") as refusal:
        backups.restore(backend, saved.parent)
    assert losses(refusal) == dict.fromkeys(ids[:3], "missing") | {rotten: "damaged"}
    assert [file.name for file in shelf.iterdir()] == [sound]
    assert all(datasets.get(backend, dataset) for dataset in ids)
    datasets.load(backend, sound).table.verify()


def test_a_backup_vouches_for_its_files_of_version_1(tmp_path):
    old, new = Service(tmp_path / "old"), Service(tmp_path / "new")
    assert old.run("restore", Path(__file__).parents[1] / "releases/0.1.0").returncode == 0
    assert old.run("backup", tmp_path / "backup").returncode == 0
    [file] = (tmp_path / "backup/datasets").iterdir()
    flip(file)
    restored = new.run("restore", tmp_path / "backup")
    assert (restored.returncode, f"{file.name}: damaged" in restored.stderr) == (1, True)


def test_nothing_is_overwritten(backend, tmp_path):
    backups.back_up(backend, tmp_path / "backup")
    with pytest.raises(SetupError, match="exists"):
        backups.back_up(backend, tmp_path / "backup")
    dataset = upload(backend)
    with pytest.raises(SetupError, match="new one"):
        backups.restore(backend, tmp_path / "backup")
    assert datasets.get(backend, dataset)


def test_a_backup_that_is_damaged_or_from_a_newer_release_is_refused(backend, tmp_path):
    backups.back_up(backend, backup := tmp_path / "backup")
    with closing(sqlite3.connect(backup / "theta.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="does not match SHA256SUMS"):
        backups.restore(backend, backup)
    (backup / "SHA256SUMS").unlink()
    with pytest.raises(SetupError, match="newer release"):
        backups.restore(backend, backup)
    for content in ("not a database" * 100, ""):
        (backup / "theta.db").write_text(content)
        with pytest.raises(SetupError, match="damaged"):
            backups.restore(backend, backup)
