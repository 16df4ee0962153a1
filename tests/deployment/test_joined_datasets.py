"""Several datasets in one job, wherever their files and the work may be."""

import shutil
from pathlib import Path

from pytest import approx

from tests.elsewhere import S3, Dask
from tests.months import as_csv, month
from tests.running import Service, ok

MONTHS = [month(seed) for seed in range(3)]


def test_from_a_bucket_on_a_cluster(api, start, tmp_path):
    with S3(tmp_path / "s3") as s3, Dask(tmp_path / "dask", 1, s3.variables) as dask:
        service = start(**s3.settings, THETA_DASK_ADDRESS=dask.address, THETA_WEB_PROCESSES=1)
        ids = [service.upload(as_csv(rows)) for rows in MONTHS]
        model = service.model(service.job(ids, validation="none"))
        assert len(s3.objects()) == 3
        assert service.get(f"/v1/datasets/{ids[0]}/download").text == as_csv(MONTHS[0])
    whole = api.fit(as_csv([row for rows in MONTHS for row in rows]))
    assert model["theta"] == approx(whole["theta"], rel=1e-9)


def test_a_model_of_the_first_release_is_retrained_and_backed_up(start, database, tmp_path):
    data = tmp_path / "data"
    shutil.copytree(Path(__file__).parents[1] / "releases/0.1.0", data)
    old = start(THETA_DATA_DIR=data, THETA_WEB_PROCESSES=1)
    first = ok(old.get("/v1/models/mixed"))
    options = ok(old.get(f"/v1/jobs/{first['job']}"))["options"]
    assert (first["options"], first["datasets"]) == (options, [first["dataset"]])
    assert old.delete(f"/v1/jobs/{first['job']}").ok
    old.upload(old.get(f"/v1/datasets/{first['dataset']}/download").content, name="again")
    job = old.job([first["dataset"], "again"], None, like="mixed")
    assert (job["options"], job["version"]) == (options, 2)
    assert old.model(job)["rows"] == 2 * first["rows"]
    assert old.run("backup", tmp_path / "backup").returncode == 0
    old.kill()

    new = Service(tmp_path / "new", THETA_WEB_PROCESSES=1, **database)
    assert new.run("restore", tmp_path / "backup").returncode == 0
    with new:
        assert ok(new.get(f"/v1/jobs/{job['id']}")) == job
        assert ok(new.get("/v1/datasets/again"))["id"] == job["datasets"][1]
        again = ok(new.post("/v1/jobs?wait=600", json={"like": "mixed"}))
        assert (again["state"], again["datasets"]) == ("succeeded", job["datasets"])
