import secrets

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from service.api.schemas import scores as schemas
from tests.running import ok, refusal


def month(seed, rows=200):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, rows))
    y = np.where(random.logistic(size=rows) < 3 * x, "yes", "no")
    table = pd.DataFrame({"x": x, "z": z, "n": random.integers(1, 4, rows), "y": y})
    return table.to_csv(index=False)


@pytest.fixture
def name():
    return f"scored-{secrets.token_hex(4)}"


def score(api, ref, dataset, **options):
    return ok(api.post(f"/v1/models/{ref}/score", json={"dataset": dataset, **options}))


def compare(api, ref, against, dataset, **options):
    body = {"against": against, "dataset": dataset}
    return api.post(f"/v1/models/{ref}/compare", json=body, **options)


def kept(api, ref):
    return [each["id"] for each in ok(api.get(f"/v1/models/{ref}/scores"))["items"]]


def codes(reply):
    return [warning["code"] for warning in reply["warnings"]]


def test_scores_are_kept_once_listed_plotted_and_deleted(each_api, name):
    api, path = each_api, f"/v1/models/{name}"
    for _ in range(2):
        api.fit(month(0), name=name)
    assert "/score" in refusal(api.get(f"{path}/plots/scores.svg"), 404)
    may, june = api.upload(month(1)), api.upload(month(2))
    first, second = score(api, f"{name}@1", may), score(api, name, may)
    third = score(api, name, june, by="n")
    assert not schemas.Scoring().validate(third)
    assert score(api, name, may, by="z")["id"] == second["id"]
    assert score(api, name, api.upload(month(1)))["id"] == second["id"]
    assert score(api, name, may, threshold=0.2, save=False)["id"] is None
    assert kept(api, name) == [third["id"], second["id"], first["id"]]
    assert kept(api, f"{name}@1") == kept(api, first["model"]) == [first["id"]]
    following = ok(api.get(f"{path}/scores?limit=2"))["next"].partition("?")[2]
    [last] = ok(api.get(f"{path}/scores?{following}"))["items"]
    assert not schemas.KeptScore().validate(last)

    assert api.delete(f"/v1/datasets/{may}").ok
    assert ok(api.get(f"{path}/scores/{first['id']}"))["metrics"] == first["metrics"]
    picture = api.get(f"{path}/plots/scores.svg?metric=auc").text
    assert all(words in picture for words in ("version 1", "version 2", "auc"))
    assert "log_loss" in refusal(api.get(f"{path}/plots/scores.png?metric=r2"), 422)

    refusal(api.delete(f"{path}@1/scores/{third['id']}"), 404)
    assert api.delete(f"{path}/scores/{third['id']}").status_code == 204
    assert api.delete(f"{path}@1").ok
    assert kept(api, name) == [second["id"]]


def test_a_comparison_names_the_better_and_warns_of_training_rows(api):
    good, bad = api.fit(month(0), features=["x"]), api.fit(month(1), features=["z"])
    found = ok(compare(api, bad["id"], good["id"], api.upload(month(2))))
    assert not schemas.Comparison().validate(found)
    assert (found["better"], found["warnings"]) == (good["id"], [])
    for dataset in (good["dataset"], api.upload(month(0))):
        [warning] = ok(compare(api, bad["id"], good["id"], dataset))["warnings"]
        assert good["id"] in warning["detail"]
        assert codes(score(api, good["id"], dataset)) == ["trained_on_dataset"]
    refusal(compare(api, bad["id"], "nobody", good["dataset"]), 404)


def test_every_dataset_of_a_joined_training_is_known(api):
    months = [api.upload(month(seed)) for seed in (3, 4)]
    model = api.model(api.job(months, validation="none"))
    for dataset in months:
        assert codes(score(api, model["id"], dataset)) == ["trained_on_dataset"]


def test_counts_are_those_of_training_unless_told_otherwise(api):
    model = api.fit(month(0), counts="n")
    found, trained = score(api, model["id"], model["dataset"]), model["metrics"]["train"]
    assert (found["counts"], found["metrics"]["rows"]) == ("n", trained["rows"])
    assert found["metrics"]["log_loss"] == approx(trained["log_loss"])
    assert score(api, model["id"], model["dataset"], counts=None)["metrics"]["rows"] == 200
    assert score(api, model["id"], model["dataset"], weights="n")["counts"] is None
    for bad in ({"weights": "y"}, {"weights": "x"}, {"counts": "nothing"}, {"by": "nothing"}):
        body = {"dataset": model["dataset"], **bad}
        detail = refusal(api.post(f"/v1/models/{model['id']}/score", json=body), 422)
        assert repr(*bad.values()) in detail


def test_a_column_that_the_model_reads_as_levels_cannot_weigh(api):
    model = api.fit(month(0), types={"n": "category"})
    body = {"dataset": model["dataset"], "weights": "n"}
    assert "category" in refusal(api.post(f"/v1/models/{model['id']}/score", json=body), 422)


def test_a_score_through_an_alias_uses_its_threshold(api, name):
    dataset = api.fit(month(0), name=name)["dataset"]
    ok(api.put(f"/v1/models/{name}/aliases/live", json={"version": 1, "threshold": 0.1}))
    found = score(api, f"{name}@live", dataset)
    assert found["threshold"] == 0.1
    assert found["metrics"] == score(api, name, dataset, threshold=0.1)["metrics"]
    assert found["metrics"] != score(api, name, dataset)["metrics"]


def test_a_limited_key_reaches_no_other_model(api, name):
    own, other = api.fit(month(0), name=name), api.fit(month(1), name=f"{name}-other")
    foreign = score(api, other["id"], own["dataset"])["id"]
    key = ok(api.post("/v1/keys", json={"scope": "write", "models": [name]}))["key"]
    limited = {"headers": {"Authorization": f"Bearer {key}"}}
    dataset = ok(api.post("/v1/datasets", data=month(2), **limited))["id"]
    ok(compare(api, name, f"{name}@1", dataset, **limited))
    for ref in (other["id"], other["name"]):
        ok(compare(api, name, ref, dataset))
        assert compare(api, name, ref, dataset, **limited).status_code in (403, 404)
        for route in ("scores", "plots/scores.svg"):
            assert api.get(f"/v1/models/{ref}/{route}", **limited).status_code in (403, 404)
    refusal(api.get(f"/v1/models/{name}/scores/{foreign}", **limited), 404)
