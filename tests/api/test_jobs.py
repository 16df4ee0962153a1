import pytest
from pytest import approx

from tests.running import LINE, ok, refusal, until

NOISY = "x,y\n1,0\n2,0\n3,1\n4,0\n5,1\n6,1\n"


def test_a_job_gives_a_model_and_its_history(each_api):
    job = each_api.job(each_api.upload(), learning_rate=0.5, iterations=200, validation="none")
    history = ok(each_api.get(f"/v1/jobs/{job['id']}/history"))
    assert each_api.model(job)["theta"] == approx([1, 2])
    assert history["iteration"] == list(range(201))
    assert job["progress"].pop("steps") > 200
    assert job["progress"] == {"iteration": 200, "cost": history["cost"][-1], "stage": "fitting"}


def test_a_failed_job_keeps_its_reason_and_history(each_api):
    job = each_api.job(each_api.upload(), learning_rate=50, validation="none")
    costs = ok(each_api.get(f"/v1/jobs/{job['id']}/history"))["cost"]
    assert (job["state"], job["error"]["code"], job["model"]) == ("failed", "diverged", None)
    assert costs[-1] > costs[0]
    assert "failed" in refusal(each_api.post(f"/v1/jobs/{job['id']}/cancel"), 409)


def test_a_running_job_shows_its_history_holds_its_dataset_and_can_be_cancelled(each_api):
    dataset = each_api.upload(NOISY)
    path = f"/v1/jobs/{each_api.endless_job(dataset)['id']}"
    try:
        until(lambda: ok(each_api.get(f"{path}/history"))["cost"])
        assert ok(each_api.get(f"{path}?wait=0.05"))["state"] == "running"
        assert "cancel" in refusal(each_api.delete(f"/v1/datasets/{dataset}"), 409)
    finally:
        assert ok(each_api.post(f"{path}/cancel"))["state"] == "cancelled"
    assert each_api.fit()["theta"] == approx([1, 2])
    assert ok(each_api.get(path))["model"] is None


def test_a_model_outlives_its_job_and_dataset(each_api):
    model = each_api.fit()
    assert each_api.delete(f"/v1/jobs/{model['job']}").ok
    assert each_api.delete(f"/v1/datasets/{model['dataset']}").ok
    assert each_api.predict(model["id"], [{"x": 5}])["predictions"] == approx([11])


def test_form_fields_are_read_by_their_options_types(api):
    table = "x,a,b,2020\n1,5,1,0\n2,3,1,0\n3,4,2,1\n4,1,2,0\n5,2,1,1\n6,9,1,1\n"
    fields = {"target": "2020", "name": "1", "positive": "0", "exclude": "a,b", "l2": ".5"}
    fields |= {"intercept": "False", "validation": '{"folds": 2}', "iterations": "1e3"}
    reply = api.post("/v1/jobs?wait=60", files={"file": table}, data=fields)
    model = api.model(ok(reply))
    assert reply.status_code == 200
    assert (model["name"], model["target"], model["classes"]) == ("1", "2020", [1, 0])
    assert (model["terms"], model["l2"]) == (["x"], 0.5)


def test_a_validation_dataset_without_a_feature_is_refused_at_once(api):
    validation = {"dataset": api.upload("other,y\n1,2\n2,3\n")}
    reply = api.post(
        "/v1/jobs", json={"dataset": api.upload(), "target": "y", "validation": validation}
    )
    assert "'x'" in refusal(reply, 422)


def test_a_refused_job_leaves_no_dataset(api):
    before = ok(api.get("/v1/datasets?limit=1"))
    reply = api.post("/v1/jobs", files={"file": LINE}, data={"target": "price"})
    assert "price" in refusal(reply, 422)
    assert ok(api.get("/v1/datasets?limit=1")) == before


@pytest.mark.parametrize(
    "option",
    [
        {"learning_rat": 1},
        {"learning_rate": 0},
        {"learning_rate": "0.1"},
        {"learning_rate": True},
        {"iterations": 1.5},
        {"intercept": 1},
        {"l2": "strong"},
        {"name": "a@b"},
        {"name": "model_" + "0" * 24},
        {"features": "x"},
        {"types": {"x": "colour"}},
        {"initial_theta": [1, None]},
        {"validation": {"folds": 1}},
        {"seed": None},
    ],
    ids=str,
)
def test_a_bad_option_is_refused_by_name(api, option):
    reply = api.post("/v1/jobs", json={"dataset": "any", "target": "y", **option})
    assert next(iter(option)) in refusal(reply, 422)


@pytest.mark.parametrize(
    ("body", "status"),
    [("", 400), ("{", 400), ("[" * 100_000, 400), ("[]", 422), ("null", 422)],
    ids=lambda value: str(value)[:5],
)
def test_a_body_that_is_no_json_object_is_refused(api, body, status):
    assert "JSON" in refusal(api.post("/v1/jobs", data=body), status)


@pytest.mark.parametrize("path", ["/v1/jobs?wiat=1", "/v1/jobs/any/history?wiat=1"])
def test_an_unknown_query_option_is_refused(api, path):
    assert "wiat" in refusal(api.get(path), 422)


def test_a_full_queue_refuses_more(start):
    service = start("--no-worker", THETA_MAX_QUEUED_JOBS=1)
    form = {"files": {"file": LINE}, "data": {"target": "y"}}
    assert service.post("/v1/jobs?wait=0.01", **form).status_code == 202
    assert "queued" in refusal(service.post("/v1/jobs", **form), 429)
    assert len(ok(service.get("/v1/datasets"))["items"]) == 1
