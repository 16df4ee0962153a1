"""Drift over HTTP, and predictions for a stored dataset."""

import json

import numpy as np
import polars as pl
import pytest

from service.api.file_replies import PARQUET
from service.store import drift
from service.store.records import ModelRecord
from service.store.records.drift import DriftCountRecord
from tests.api.test_limited_keys import holder
from tests.fitting import synthetic
from tests.running import ok, refusal, until

TABLE = synthetic(600, 2)
SHIFTED = TABLE.assign(x0=TABLE.x0 * 100 + 1e4)


def test_requests_are_counted_drawn_scraped_and_deleted(each_api):
    api, model = each_api, each_api.fit(TABLE.to_csv(index=False))["id"]
    path = f"/v1/models/{model}"
    assert ok(api.get(f"{path}/drift"))["rows"] == 0
    for row in SHIFTED[:40].to_dict("records"):
        api.predict(model, [row])
    until(lambda: ok(api.get(f"{path}/drift?since=2020-01-01"))["rows"] == 40)
    assert ok(api.get(f"{path}/drift"))["columns"][0]["drifted"]
    assert ok(api.get(f"{path}/drift?since=2999-01-01T00:00:00+01:00"))["rows"] == 0
    assert "has drifted" in api.get(f"{path}/plots/drift.svg").text
    until(lambda: f'theta_drifted_columns{{model="{model}"}} 1.0' in api.get("/metrics").text)
    assert api.delete(path).ok
    assert f'theta_drifted_columns{{model="{model}"}}' not in api.get("/metrics").text


def test_a_stored_dataset_is_predicted_as_its_file_is(api):
    path = f"/v1/models/{api.fit(TABLE.to_csv(index=False))['id']}/predict"
    dataset = api.upload(text := SHIFTED.to_csv(index=False))
    of_file = ok(api.post(path, data=text))
    by_id = ok(api.post(path, json={"dataset": dataset, "keep": ["y"]}))
    assert by_id["predictions"] == of_file["predictions"]
    assert list(map(float, by_id["kept"]["y"])) == TABLE.y.tolist()
    assert by_id["warnings"][0] == of_file["warnings"][0]
    as_csv = api.post(path, params={"dataset": dataset}, headers={"Accept": "text/csv"})
    assert json.loads(as_csv.headers["Theta-Warnings"])[0]["code"] == "drift"
    assert "not both" in refusal(api.post(path, params={"dataset": dataset}, data=text), 422)
    assert "not both" in refusal(api.post(path, json={"dataset": dataset, "rows": []}), 422)


def test_a_named_dataset_is_answered_for_by_its_id(api):
    path = f"/v1/models/{api.fit(TABLE.to_csv(index=False))['id']}"
    dataset = api.upload(SHIFTED.to_csv(index=False), name="drifting")
    found = ok(api.post(f"{path}/drift", json={"dataset": "drifting"}))
    assert found["dataset"] == dataset
    assert found["columns"][0]["plot"].endswith(dataset)
    assert "e+" not in found["columns"][0]["detail"].partition("moves")[2]
    assert len(ok(api.post(f"{path}/predict", json={"dataset": "drifting"}))["predictions"]) == 600


def test_old_hours_become_days_and_then_go(backend):
    with backend.database.writing() as session:
        session.add(ModelRecord(id="m", outline={}, description={}, document={}))
        for hour in [*range(0, 48, 6), 24 * 20]:
            drift.add(session, "m", hour, np.ones(2))
        drift.add(session, "deleted", 0, np.ones(2))
        assert sorted(r.hour for r in session.query(DriftCountRecord)) == [0, 24, 480]
        assert drift.total(session, "m", 24, 2) == pytest.approx(5)
        drift.add(session, "m", 24 * 100, np.ones(2))
        assert drift.total(session, "m", 0, 2) == pytest.approx(2)


def test_a_stored_dataset_is_predicted_as_parquet(api):
    path = f"/v1/models/{api.fit(TABLE.to_csv(index=False))['id']}/predict"
    asked = {"dataset": api.upload(SHIFTED.to_csv(index=False)), "keep": ["x1"]}
    reply = api.post(path, json=asked, headers={"Accept": PARQUET})
    table, as_json = pl.read_parquet(reply.content), ok(api.post(path, json=asked))
    assert table["prediction"].to_list() == as_json["predictions"]
    assert table["x1"].to_list() == as_json["kept"]["x1"]
    assert json.loads(reply.headers["Theta-Warnings"])[0]["code"] == "drift"


def test_scores_and_comparisons_warn_of_drift_and_are_not_counted(api):
    model, other = (api.fit(each.to_csv(index=False))["id"] for each in (TABLE[:300], SHIFTED))
    path = f"/v1/models/{model}"
    usual, shifted = (api.upload(each[300:].to_csv(index=False)) for each in (TABLE, SHIFTED))

    def warned(route, **body):
        warnings = ok(api.post(f"{path}/{route}", json=body))["warnings"]
        return [each for each in warnings if each["code"] == "drift"]

    assert not warned("score", dataset=usual)
    [of_score] = warned("score", dataset=shifted)
    [of_comparison] = warned("compare", dataset=shifted, against=other)
    assert of_comparison["detail"] == f"For {model}: {of_score['detail']}"
    assert ok(api.get(f"{path}/drift"))["rows"] == 0
    assert warned("predict", dataset=shifted) == [of_score]


def test_an_alias_with_a_threshold_counts_into_its_models_bins(api):
    api.fit(TABLE.assign(y=TABLE.y > TABLE.y.median()).to_csv(index=False), name="watched")
    ok(api.put("/v1/models/watched/aliases/live", json={"version": 1, "threshold": 0.1}))
    for row in SHIFTED[:40].to_dict("records"):
        api.predict("watched@live", [row])
    ok(api.post("/v1/models/watched@live/predict", data=SHIFTED.to_csv(index=False)))
    until(lambda: ok(api.get("/v1/models/watched@1/drift"))["rows"] == 640)
    by_version, by_alias = (ok(api.get(f"/v1/models/watched@{at}/drift")) for at in (1, "live"))
    assert by_version["drifted"]
    assert by_alias["columns"] == by_version["columns"]


def test_a_limited_key_sees_the_drift_of_its_own_models_only(api):
    for name in ("drifts-ours", "drifts-theirs"):
        dataset = api.fit(TABLE.to_csv(index=False), name=name)["dataset"]
        api.predict(name, SHIFTED[:40].to_dict("records"))
        gauge = f'theta_drifted_columns{{model="{name}@1"}} 1.0'
        until(lambda gauge=gauge: gauge in api.get("/metrics").text)
    writer, predictor = (holder(api, scope, "drifts-ours") for scope in ("write", "predict"))
    for client in (writer, predictor):
        scraped = client.get("/metrics").text
        assert 'theta_drifted_columns{model="drifts-ours@1"} 1.0' in scraped
        assert 'theta_drift_rows{model="drifts-ours@1"} 40.0' in scraped
        assert "theirs" not in scraped
    ours, theirs = "/v1/models/drifts-ours", {"dataset": dataset}
    assert ok(writer.get(f"{ours}/drift"))["drifted"]
    own = {"dataset": writer.upload(TABLE.to_csv(index=False))}
    assert not ok(writer.post(f"{ours}/drift", json=own))["drifted"]
    refusal(writer.get("/v1/models/drifts-theirs/drift"), 404)
    refusal(writer.get(f"{ours}/plots/drift.svg", params=theirs), 404)
    for route in ("drift", "predict"):
        refusal(writer.post(f"{ours}/{route}", json=theirs), 404)
        refusal(predictor.post(f"{ours}/{route}", json=own), 403)
    refusal(predictor.get(f"{ours}/drift"), 403)
