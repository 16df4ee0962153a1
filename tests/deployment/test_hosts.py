"""Hosts that share nothing but a database, a bucket and a Dask cluster."""

import subprocess
import sys

import pytest
from pytest import approx

from tests.elsewhere import S3, Dask
from tests.fitting import synthetic
from tests.pages.conftest import Visitor
from tests.running import KEY, Service, clean_environment, ok, refusal, until

TABLE = synthetic(3000, 3, classes=2).to_csv(index=False)


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with S3(tmp_path_factory.mktemp("s3")) as server:
        yield server


def test_two_apis_and_a_worker_share_only_postgres_and_a_bucket(api, start, postgres, s3, tmp_path):
    shared = s3.settings | {"THETA_DATABASE_URL": postgres.new_database(), "THETA_WEB_PROCESSES": 1}
    first, second = start("--no-worker", **shared), start("--no-worker", **shared)
    third = Service(tmp_path / "worker", **shared)
    third.spawn("worker")
    try:
        dataset = first.upload(TABLE)
        model = first.model(second.job(dataset, l2=0))
    finally:
        third.kill()
    assert model["theta"] == approx(api.fit(TABLE, l2=0)["theta"], rel=1e-9)
    assert f"theta/datasets/{dataset}" in s3.objects()
    assert not list(tmp_path.rglob(dataset))

    path = f"/v1/models/{model['id']}"
    scores = ok(second.post(f"{path}/score", json={"dataset": dataset}))["metrics"]
    assert scores["log_loss"] == approx(model["metrics"]["train"]["log_loss"])
    assert second.get(f"{path}/plots/boundary.svg").ok

    key = ok(first.post("/v1/keys", json={"scope": "predict"}))
    theirs = {"headers": {"Authorization": f"Bearer {key['key']}"}}
    question = {"json": [{"x0": 1, "x1": 2, "x2": 3}], **theirs}
    assert second.post(f"{path}/predict", **question).ok
    assert first.delete(f"/v1/keys/{key['id']}").ok
    assert second.post(f"{path}/predict", **question).status_code == 401

    visitor = Visitor(first)
    visitor.post("/ui/sign-in", {"key": KEY})
    token, visitor.url = visitor.token(), second.url
    assert visitor.is_signed_in()
    assert visitor.post("/ui/sign-out", {"form_token": token}).ok
    visitor.url = first.url
    assert not visitor.is_signed_in()

    assert second.delete(f"/v1/datasets/{dataset}").ok
    until(lambda: f"theta/datasets/{dataset}" not in s3.objects())


def test_dask_workers_read_the_bucket_and_sgd_says_that_it_stayed_here(api, start, s3, tmp_path):
    with Dask(tmp_path / "dask", workers=1, environment=s3.variables) as dask:
        service = start(**s3.settings, THETA_DASK_ADDRESS=dask.address)
        model = service.fit(TABLE, l2=0)
        assert model["theta"] == approx(api.fit(TABLE, l2=0)["theta"], rel=1e-6)
        (tasks,) = dask.on_workers(lambda worker: worker.state.executed_count)
        assert tasks > 0
        local = service.fit(TABLE, solver="sgd")
        assert "ran_locally" in [warning["code"] for warning in local["warnings"]]
        assert "ran_locally" not in [warning["code"] for warning in model["warnings"]]
        assert dask.on_workers(lambda worker: worker.state.executed_count) == [tasks]


def test_without_its_store_the_service_says_503_and_still_predicts(start, tmp_path):
    with S3(tmp_path / "s3") as s3:
        service = start(**s3.settings)
        model = service.fit(TABLE, l2=0)
    assert "does not answer" in refusal(service.post("/v1/datasets", data=TABLE), 503)
    (dataset,) = ok(service.get("/v1/datasets"))["items"]
    refusal(service.post(f"/v1/models/{model['id']}/score", json={"dataset": dataset["id"]}), 503)
    assert service.predict(model["id"], [{"x0": 1, "x1": 2, "x2": 3}])["predictions"]

    path = f"/v1/jobs/{service.job(dataset['id'], wait=0)['id']}"
    until(lambda: ok(service.get(path))["attempts"])
    assert ok(service.get(f"{path}?wait=2"))["state"] == "running", "it waits for the store"
    assert ok(service.post(f"{path}/cancel"))["state"] == "cancelled"
    assert service.delete(f"/v1/datasets/{dataset['id']}").ok


@pytest.mark.parametrize(
    ("module", "variable", "value"),
    [
        ("s3fs", "THETA_STORAGE_URL", "s3://tables"),
        ("distributed", "THETA_DASK_ADDRESS", "tcp://127.0.0.1:1"),
    ],
)
def test_without_the_extra_a_setting_says_what_to_install(module, variable, value, tmp_path):
    program = f"import sys; sys.modules[{module!r}] = None; from service.cli import main; main()"
    where = {"cwd": tmp_path, "env": clean_environment() | {variable: value}}
    command = [sys.executable, "-c", program, "migrate"]
    ended = subprocess.run(command, capture_output=True, text=True, **where)
    assert ended.returncode == 1
    assert f"{variable} needs the `cluster` extra" in ended.stderr
    assert "pip install '.[cluster]'" in ended.stderr
