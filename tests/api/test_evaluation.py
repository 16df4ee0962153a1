from pathlib import Path

import pytest
from pytest import approx

from tests.running import ok, refusal

CHURN = Path(__file__).parents[2] / "examples/churn.csv"


@pytest.fixture(scope="module")
def churn(api):
    return api.model(api.job(api.upload(CHURN), "churned", threshold={"recall": 0.9}))


def test_a_validated_model_has_a_diagnosis_and_a_table_by_threshold(api, churn):
    path = f"/v1/models/{churn['id']}"
    assert ok(api.get(f"{path}/diagnosis"))["verdict"] == "good"
    assert ok(api.get(f"{path}/thresholds"))["thresholds"][0]["recall"] > 0.9
    assert churn["threshold"] < 0.5


def test_a_model_without_them_says_why(api):
    path = f"/v1/models/{api.fit()['id']}"
    assert "validation" in refusal(api.get(f"{path}/diagnosis"), 404)
    assert "two classes" in refusal(api.get(f"{path}/thresholds"), 404)


def test_a_model_scores_on_its_own_dataset_what_it_did_in_training(api, churn):
    score = ok(api.post(f"/v1/models/{churn['id']}/score", json={"dataset": churn["dataset"]}))
    assert score["metrics"]["log_loss"] == approx(churn["metrics"]["train"]["log_loss"])


def test_a_job_can_be_validated_on_another_dataset(api):
    one_higher = api.upload("x,y\n5,12\n6,14\n7,16\n")
    model = api.fit(l2=0, validation={"dataset": one_higher})
    assert model["metrics"]["validation"]["rmse"] == approx(1)
