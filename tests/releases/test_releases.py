"""What each release stored must open in this one, and give the answers that it gave then."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from tests.running import Service, ok, refusal

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/expected.json"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


def expected(release):
    return json.loads((release / "expected.json").read_text())


def check_answer(service, ref, release, name):
    then = expected(release)
    answer = service.predict(ref, then["rows"])
    for figure, values in then["answers"][name].items():
        are_labels = isinstance(values[0], str)
        assert answer[figure] == (values if are_labels else approx(np.array(values), rel=1e-9))


def check_later_life(service, then):
    assert ok(service.get("/v1/datasets/flats"))["id"] == then["dataset"]
    assert service.predict("mixed@keen", then["rows"])["threshold"] == 0.2
    assert len(ok(service.get("/v1/models/mixed/aliases/keen/history"))["items"]) == 1
    [kept] = ok(service.get("/v1/models/mixed/scores"))["items"]
    assert kept["metrics"]["log_loss"] == then["log_loss"]
    assert not ok(service.post("/v1/models/mixed/drift", json={"dataset": "flats"}))["drifted"]


def test_there_is_a_release_to_open():
    assert RELEASES


def test_its_database_and_dataset_file_open(release, database, start, tmp_path):
    data = tmp_path / "data"
    if database:
        restorer = Service(tmp_path, THETA_DATA_DIR=data, **database)
        assert restorer.run("restore", release).returncode == 0
    else:
        shutil.copytree(release, data)
    service, then = start(THETA_DATA_DIR=data, THETA_API_KEY=None, **database), expected(release)
    for name in then["answers"]:
        check_answer(service, f"{name}@live", release, name)
        job = ok(service.get(f"/v1/models/{name}"))["job"]
        assert ok(service.get(f"/v1/jobs/{job}/history"))["cost"]
    assert ok(service.get("/v1/models/numeric/summary"))["terms"]
    assert service.get("/v1/models/numeric/plots/residuals.svg").ok
    if release.name != "0.1.0":
        check_later_life(service, then)
    score = ok(service.post("/v1/models/mixed/score", json={"dataset": then["dataset"]}))
    assert score["metrics"]["log_loss"] == approx(then["log_loss"], rel=1e-9)
    assert service.model(service.job(then["dataset"], "price", name="numeric"))["version"] == 2


def test_its_model_documents_import(release, api):
    for name in expected(release)["answers"]:
        document = (release / f"documents/{name}.json").read_bytes()
        check_answer(api, ok(api.post("/v1/models", data=document))["id"], release, name)


def test_a_model_without_a_profile_says_how_to_get_one(api):
    document = (RELEASES[0] / "documents/numeric.json").read_bytes()
    model = ok(api.post("/v1/models", data=document))["id"]
    assert "Train it again" in refusal(api.get(f"/v1/models/{model}/drift"), 404)
