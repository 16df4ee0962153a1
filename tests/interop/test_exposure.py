"""Every way to predict asks for the exposure, and multiplies by it."""

import pytest
from pytest import approx

from tests.claims import JOBS, claims
from tests.running import ok, refusal

TABLE = claims("poisson")
FRAME = TABLE.drop(columns="y").iloc[[0, 0, 0]].assign(years=[1.0, 2.5, 0.0])
ROWS = FRAME.to_dict("records")


@pytest.fixture(scope="module")
def model(api):
    return api.fit(TABLE.to_csv(index=False), name="claims", **JOBS["poisson"])


def test_every_way_in_agrees(api, model):
    yearly = api.predict("claims", ROWS[:1])["predictions"][0]
    inputs = ok(api.get("/v2/models/claims"))["inputs"]
    assert [each["name"] for each in inputs] == ["age", "area", "years"]
    tensors = [each | {"shape": [3, 1], "data": FRAME[each["name"]].tolist()} for each in inputs]
    [output] = ok(api.post("/v2/models/claims/infer", json={"inputs": tensors}))["outputs"]
    assert output["data"] == approx([yearly, 2.5 * yearly, 0])
    for route, body in [
        ("predict", {"json": ROWS}),  # The model is warm by now, so this takes the shortcut.
        ("predict", {"data": FRAME.to_csv(index=False)}),
        ("invocations", {"json": {"dataframe_records": ROWS}}),
        ("invocations", {"json": {"inputs": FRAME.to_numpy().tolist()}}),
    ]:
        assert ok(api.post(f"/v1/models/claims/{route}", **body))["predictions"] == output["data"]


@pytest.mark.parametrize("cells", [{}, {"years": None}, {"years": -1}])
def test_a_bad_exposure_is_refused(api, model, cells):
    rows = [{"age": 0, "area": "city", **cells}]
    assert "years" in refusal(api.post("/v1/models/claims/predict", json=rows), 422)


def test_a_score_counts_the_exposure(api, model):
    doubled = api.upload(TABLE.assign(years=2 * TABLE.years).to_csv(index=False))
    metrics = ok(api.post("/v1/models/claims/score", json={"dataset": doubled}))["metrics"]
    assert metrics["predicted_total"] == approx(2 * TABLE.y.sum())
