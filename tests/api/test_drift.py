"""Drift over HTTP, and predictions for a stored dataset."""

import json

import numpy as np
import pytest

from service.store import drift
from service.store.records import ModelRecord
from service.store.records.drift import DriftCountRecord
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
