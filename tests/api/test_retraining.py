import pytest
from pytest import approx

from tests.months import as_csv, month
from tests.running import ok, refusal

OPTIONS = {"target": "y", "exclude": ["region"], "threshold": 0.3, "validation": "none"}


def submit(api, **body):
    return api.post("/v1/jobs?wait=600", json=body)


def send(api, table, **fields):
    return api.post("/v1/jobs?wait=600", files={"file": table}, data=fields)


def changes(model):
    return {w["code"]: w["detail"] for w in model["warnings"] if w["code"].endswith("_changed")}


@pytest.fixture(scope="module")
def dataset(api):
    return api.upload(as_csv(month(0)))


def test_like_takes_the_options_and_the_name_in_its_ref(each_api):
    january, february = (each_api.upload(as_csv(month(seed))) for seed in (0, 1))
    first = ok(submit(each_api, dataset=january, name="monthly", **OPTIONS))
    assert each_api.delete(f"/v1/jobs/{first['id']}").ok
    job = ok(submit(each_api, dataset=[january, february], like="monthly"))
    assert (job["options"], job["like"]) == (OPTIONS, first["model"])
    assert (job["name"], job["version"], job["datasets"]) == ("monthly", 2, [january, february])
    model = each_api.model(job)
    assert (model["threshold"], model["rows"], changes(model)) == (0.3, 400, {})
    assert ok(each_api.get("/v1/models?name=monthly"))["items"][0]["datasets"] == job["datasets"]
    for body in ({"like": job["model"]}, {"like": "monthly", "name": None}):
        trial = ok(submit(each_api, **body))
        assert (trial["name"], trial["datasets"]) == (None, job["datasets"])


def test_given_options_replace_and_null_removes(api, dataset):
    like = ok(submit(api, dataset=dataset, **OPTIONS))["model"]
    expected = {"target": "y", "validation": "none", "threshold": 0.4}
    assert ok(submit(api, like=like, exclude=None, threshold=0.4))["options"] == expected
    sent = send(api, as_csv(month(1)), like=like, exclude="null", threshold="0.4")
    assert ok(sent)["options"] == expected
    assert api.model(ok(submit(api, like=like, features=["region"])))["features"] == ["region"]
    assert "null" in refusal(submit(api, dataset=dataset, target="y", l2=None), 422)
    assert "not an option" in refusal(submit(api, like=like, thresold=None), 422)
    assert "no model" in refusal(submit(api, like="nobody"), 404)
    assert "dataset" in refusal(submit(api, target="y"), 422)


def test_a_conflict_names_the_inherited_option(api, dataset):
    slow = {"solver": "gd", "learning_rate": 0.1, "l2": 1}
    like = ok(submit(api, dataset=dataset, **OPTIONS, **slow))["model"]
    assert "learning_rate" not in ok(submit(api, like=like, solver="auto"))["options"]
    assert "From like came 'threshold'" in refusal(submit(api, like=like, target="x"), 422)
    without = api.upload(as_csv(month(1), ["x", "plan", "y"]))
    assert "From like came 'exclude'" in refusal(submit(api, like=like, dataset=without), 422)


def test_an_inherited_validation_dataset_must_still_be_held_out(api, dataset):
    held_out = api.upload(as_csv(month(1)), name="held-out")
    job = ok(submit(api, dataset=dataset, target="y", validation={"dataset": "held-out"}))
    assert job["options"]["validation"] == {"dataset": held_out}
    both = submit(api, like=job["model"], dataset=[dataset, "held-out"])
    assert "trained on as well" in refusal(both, 422)
    assert api.delete(f"/v1/datasets/{held_out}").ok
    assert "no longer here" in refusal(submit(api, like=job["model"]), 422)
    assert ok(submit(api, like=job["model"], validation=None))["state"] == "succeeded"


def test_the_next_file_is_read_like_the_last(api):
    def table(days):
        rows = (f"{n % 3},{days[n % 3]}/02/2024,{n if n % 5 else -999},{n % 7}" for n in range(30))
        return "\n".join(["shop,sold,size,y", *rows])

    january = api.upload(table([13, 20, 28]), types="shop:category", na="-999")
    like, doubtful = api.job(january, validation="none")["model"], table(["01", "05", "09"])
    job = ok(send(api, doubtful, like=like))
    shop, sold, size, _ = ok(api.get(f"/v1/datasets/{job['dataset']}"))["columns"]
    assert (shop["type"], sold["max"], size["missing"]) == ("category", "2024-02-09", 6)
    added = ok(send(api, doubtful, like=like, dataset=january, dataset_name="added"))
    assert added["datasets"] == [january, ok(api.get("/v1/datasets/added"))["id"]]
    assert api.model(added)["rows"] == 60

    untold = api.upload(doubtful, dates="dmy")
    assert "?na=-999" in refusal(submit(api, like=like, dataset=untold), 422)
    told = api.upload(doubtful, dates="dmy", na="-999")
    assert ok(submit(api, like=like, dataset=told))["options"]["types"] == {"shop": "category"}


def test_a_retry_gets_its_job_even_once_the_model_is_gone(api, dataset):
    like = ok(submit(api, dataset=dataset, **OPTIONS))["model"]
    request = {"json": {"like": like}, "headers": {"Idempotency-Key": like}}
    first = ok(api.post("/v1/jobs?wait=600", **request))
    assert api.delete(f"/v1/models/{like}").ok
    assert ok(api.post("/v1/jobs", **request))["id"] == first["id"]


def test_like_an_imported_model(api, dataset):
    model = api.model(ok(submit(api, dataset=dataset, **OPTIONS)))
    document = ok(api.get(f"/v1/models/{model['id']}/export?format=json"))

    def like(options):
        imported = ok(api.post("/v1/models", json=document | {"options": options}))
        return submit(api, like=imported["id"], dataset=dataset)

    assert api.model(ok(like(document["options"])))["theta"] == approx(model["theta"])
    assert "does not record" in refusal(like(None), 422)
    assert "'degree'" in refusal(like({"target": "y", "degree": "high"}), 422)


def test_a_version_says_how_it_differs_from_the_last(each_api):
    dataset = each_api.upload(as_csv(month(0)))

    def version(**options):
        return each_api.model(ok(submit(each_api, dataset=dataset, name="changing", **options)))

    first, second = version(**OPTIONS), version(target="y", exclude=["plan"])
    assert changes(first) == {}
    assert changes(second) == {
        "features_changed": "The features differ from those of changing@1: this version adds "
        "'region' and drops 'plan'.",
        "threshold_changed": "The threshold is 0.5, and in changing@1 it was 0.3.",
    }
    assert list(changes(version(like="changing", positive="no"))) == ["classes_changed"]
    assert "'plan'" in changes(version(target="plan"))["target_changed"]

    document = ok(each_api.get("/v1/models/changing@2/export?format=json"))
    imported = ok(each_api.post("/v1/models?name=changing", json=document))
    assert set(changes(imported)) == {"target_changed", "features_changed", "classes_changed"}
    assert changes(ok(each_api.get("/v1/models/changing"))) == changes(imported)
    assert changes(ok(each_api.post("/v1/models", json=document))) == {}


def test_a_list_trains_as_one_file_does(api):
    months = [month(seed) for seed in range(3)]
    shouted = as_csv(months[1], ["y", "region", "plan", "x"]).upper()
    ids = [api.upload(table) for table in (as_csv(months[0]), shouted, as_csv(months[2]))]
    joined = api.model(api.job(ids))
    whole = api.model(api.job(api.upload(as_csv([row for rows in months for row in rows]))))
    assert (joined["terms"], joined["classes"]) == (whole["terms"], whole["classes"])
    assert joined["theta"] == approx(whole["theta"], rel=1e-9)
    held_out = [model["metrics"]["validation"]["log_loss"] for model in (joined, whole)]
    assert held_out[0] == approx(held_out[1], rel=1e-9)
    assert joined["datasets"] == ids
    plot = f"/v1/models/{joined['id']}/plots/boundary.svg?x=x"
    drawn = api.get(plot)
    assert drawn.ok
    assert api.delete(f"/v1/datasets/{ids[2]}").ok
    assert api.get(plot).content != drawn.content
    assert "twice" in refusal(submit(api, dataset=[ids[0], ids[0]], target="y"), 422)
    assert "dataset" in refusal(submit(api, dataset=[], target="y"), 422)


def test_a_clash_is_refused_only_in_a_column_that_is_used(api, dataset):
    worded = api.upload(as_csv([row | {"x": "high"} for row in month(1)]))
    detail = refusal(submit(api, dataset=[dataset, worded], target="y"), 422)
    assert all(word in detail for word in ("'x'", "'high'", dataset, worded))
    for unused in ({"exclude": ["x"]}, {"features": ["plan"]}):
        assert api.model(api.job([dataset, worded], **unused))["rows"] == 400


def test_a_job_holds_all_its_datasets(each_api):
    ids = [each_api.upload("x,y\n1,0\n2,0\n3,1\n4,0\n5,1\n6,1\n") for _ in range(3)]
    job = each_api.endless_job(ids)
    try:
        for id in ids:
            assert job["id"] in refusal(each_api.delete(f"/v1/datasets/{id}"), 409)
    finally:
        ok(each_api.post(f"/v1/jobs/{job['id']}/cancel"))
    assert each_api.delete(f"/v1/datasets/{ids[1]}").ok


def test_like_an_alias_takes_its_threshold(api, dataset):
    ok(submit(api, dataset=dataset, name="aliased", **OPTIONS))
    ok(api.put("/v1/models/aliased/aliases/live", json={"version": 1, "threshold": 0.2}))
    assert api.model(ok(submit(api, like="aliased@live")))["threshold"] == 0.2
    assert ok(submit(api, like="aliased@1"))["options"]["threshold"] == 0.3
    assert ok(submit(api, like="aliased@live", threshold=0.6))["options"]["threshold"] == 0.6


def test_a_limited_key_retrains_only_its_own(api):
    key = ok(api.post("/v1/keys", json={"scope": "write", "models": ["ours"]}))["key"]
    own = {"headers": {"Authorization": f"Bearer {key}"}}
    ok(submit(api, dataset=api.upload(as_csv(month(0)), name="theirs"), name="theirs", **OPTIONS))
    ok(api.post("/v1/datasets?name=ours", data=as_csv(month(1)), **own))

    def train(**body):
        return api.post("/v1/jobs?wait=600", json=body, **own)

    ok(train(dataset="ours", name="ours", **OPTIONS))
    assert ok(train(like="ours"))["version"] == 2
    assert "no model" in refusal(train(like="theirs", dataset="ours", name="ours"), 404)
    assert "no dataset" in refusal(train(like="ours", dataset=["ours", "theirs"]), 404)
    assert "no dataset" in refusal(api.get("/v1/datasets/theirs/download", **own), 404)
