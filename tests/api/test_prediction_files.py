import gzip
import io

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.running import ok, refusal

PARQUET = {"Accept": "application/vnd.apache.parquet"}
CITIES = "город;цена\n" + "Москва;130\nТверь;60\n" * 6


def frame(reply):
    assert (reply.status_code, reply.headers["Content-Type"]) == (200, PARQUET["Accept"])
    return pd.read_parquet(io.BytesIO(reply.content))


@pytest.mark.parametrize("labels", [["=no", "yes"], [0, 1], [1, 2.5], [False, True], [*"abc"]])
def test_parquet_holds_exactly_what_json_does(api, labels):
    table = pd.DataFrame({"x": range(12), "y": np.resize(labels, 12)})
    upload = api.upload(table.to_json(orient="records"))
    model = api.model(api.job(upload, "y", task="classification"))["id"]
    ids = ["=1+1", "-A7", 'a,"b"', "007", None]
    rows = [{"x": x or None, "id": id} for x, id in enumerate(ids)]
    body = {"rows": rows, "keep": ["id"], "explain": True}
    answer = ok(api.post(f"/v1/models/{model}/predict", json=body))
    found = frame(api.post(f"/v1/models/{model}/predict", json=body, headers=PARQUET))
    assert found["id"].fillna("").tolist() == [id or "" for id in ids]
    assert found["prediction"].tolist() == answer["predictions"]
    assert found.filter(like="probability").to_numpy().tolist() == answer["probabilities"]
    contributions = np.reshape([row["x"] for row in answer["contributions"]], (5, -1))
    assert (found.filter(like="contribution").to_numpy() == contributions).all()
    assert found["warnings"].fillna("").tolist() == ["missing_value: x", "", "", "", ""]


def test_parquet_keeps_rows_in_order_over_row_groups(api):
    model = api.fit("x,y\n1,3\n2,5\n3,7\n4,9\n")["id"]
    table = "id,x\n" + "".join(f"{row:07},{row % 4 + 1}\n" for row in range(400_000))
    found = frame(api.post(f"/v1/models/{model}/predict?keep=id", data=table, headers=PARQUET))
    assert found["id"].tolist() == [f"{row:07}" for row in range(400_000)]
    assert np.allclose(found["prediction"], np.arange(400_000) % 4 * 2 + 3)
    invoked = api.post(f"/v1/models/{model}/invocations", json={"inputs": [2]}, headers=PARQUET)
    assert frame(invoked)["prediction"].tolist() == approx([5])
    body = {"rows": [{"x": 1, "warnings": "a"}], "keep": ["warnings"]}
    assert "keep" in refusal(
        api.post(f"/v1/models/{model}/predict", json=body, headers=PARQUET), 422
    )


def test_a_model_remembers_the_encoding_that_its_upload_named(api):
    dataset = api.upload(CITIES.encode("cp1251"), encoding="cp1251")
    exported = api.get(f"/v1/models/{api.model(api.job(dataset, 'цена', l2=0))['id']}/export")
    path = f"/v1/models/{ok(api.post('/v1/models', data=exported.content))['id']}/predict"
    text, typed = "город;n\nМосква;1\n", pd.DataFrame({"город": ["Москва"]})
    files = [text.encode(name) for name in ("cp1251", "utf-8", "utf-8-sig", "utf-16")]
    for file in (*files, gzip.compress(files[0]), gzip.compress(files[1]), typed.to_parquet()):
        answer = ok(api.post(path, data=file))
        assert (answer["predictions"], answer["warnings"]) == (approx([130]), [])
    named = api.post(f"{path}?encoding=koi8-r", data=text.encode("koi8-r"))
    assert ok(named)["predictions"] == approx([130])
