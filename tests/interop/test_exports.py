"""Export and import over HTTP."""

import random
import re
import sqlite3
from contextlib import closing
from itertools import islice

import numpy as np
import onnxruntime
import pytest
from pytest import approx

from service.plots import KINDS as PLOTS
from tests.export.documents import KINDS, survivors
from tests.running import KEY, ok, refusal

ROWS = [{"size": 3, "plan": "básico"}, {"size": None, "plan": "gold"}]


def test_a_model_moves_to_another_service_unchanged(service, each_api):
    exported, original = service.get("/v1/models/churn/export"), ok(service.get("/v1/models/churn"))
    assert exported.headers["Content-Disposition"] == "attachment; filename=churn-2.json"
    reply = each_api.post("/v1/models", data=exported.content)
    imported = ok(reply)
    assert (reply.status_code, reply.headers["Location"]) == (201, f"../v1/models/{imported['id']}")
    own = {"id", "name", "version", "dataset", "datasets", "job", "created_at"}
    assert {name for name in original if original[name] != imported[name]} == own

    expected = service.predict("churn", ROWS, explain=True) | {"model": imported["id"]}
    assert each_api.predict(imported["id"], ROWS, explain=True) == expected
    for part in ("export?format=json", "summary", "thresholds"):
        there, here = f"/v1/models/{imported['id']}/{part}", f"/v1/models/churn/{part}"
        assert each_api.get(there).content == service.get(here).content


def test_an_import_under_a_name_is_its_next_version_at_once(service, api):
    first, second = (ok(service.get(f"/v1/models/churn@{n}/export")) for n in (1, 2))
    for version, sent in enumerate(
        [{"json": first, "params": {"name": "moved"}}, {"json": second | {"name": "moved"}}], 1
    ):
        imported = ok(api.post("/v1/models", **sent))
        assert (imported["version"], api.predict("moved", ROWS)["model"]) == (
            version,
            imported["id"],
        )


def test_a_refused_import_stores_nothing(service):
    document, before = ok(service.get("/v1/models/plane/export")), ok(service.get("/v1/models"))
    for body, complaint in [
        (document | {"theta": [0, 0, 0]}, "'theta' must agree"),
        (document | {"name": "a b"}, "'name'"),
        (ok(service.get("/v1/models/plane")), "/export?format=json"),
        ([], "must be an object"),
    ]:
        assert complaint in refusal(service.post("/v1/models", json=body), 422)
    assert ok(service.get("/v1/models")) == before


def test_sql_and_onnx_arrive_ready_to_run(service):
    expected = service.predict("churn", ROWS[:1])
    query = service.get("/v1/models/churn/export?format=sql&table=t&keep=id").text
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t AS SELECT 7 AS id, 3 AS size, 'básico' AS plan")
        [(kept, label, *chances)] = database.execute(query)
    assert (kept, [label], chances) == (
        7,
        expected["predictions"],
        approx(*expected["probabilities"]),
    )

    runtime = onnxruntime.InferenceSession(
        service.get("/v1/models/churn/export?format=onnx").content
    )
    feed = {"size": np.array([[3.0]]), "plan": np.array([["básico"]], object)}
    labels, chances = runtime.run(["predictions", "probabilities"], feed)
    assert (labels.tolist(), chances[0]) == (
        expected["predictions"],
        approx(*expected["probabilities"]),
    )
    assert runtime.get_modelmeta().custom_metadata_map["classes"] == '["no","yes"]'


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("format=pmml", "json, sql, onnx"),
        ("format=sql", "name of the table"),
        ("format=sql&table=t&dialect=oracle", "sqlite, postgres, duckdb"),
        ("format=sql&table=t%00", "NUL"),
        ("format=sql&table=t&keep=prediction", "itself selects"),
        ("format=onnx&table=t", "only to format=sql"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(service, query, complaint):
    assert complaint in refusal(service.get(f"/v1/models/churn/export?{query}"), 422)


def form_of(page):
    return {"form_token": re.search(r'name="form_token" value="(.*?)"', page.text)[1]}


@pytest.mark.parametrize("kind", KINDS)
def test_whatever_imports_can_be_shown_and_drawn(service, kind):
    service.post("/ui/sign-in", data=form_of(service.get("/ui/sign-in")) | {"key": KEY})
    chance, statuses = random.Random(f"pages of {kind}"), set()
    for document, _ in islice(survivors(kind, chance, 1000), 4):
        ref = ok(service.post("/v1/models", json=document))["id"]
        page = service.get(f"/ui/models/{ref}", allow_redirects=False)
        assert page.status_code == service.get("/ui/models").status_code == 200
        statuses.add(service.post(f"/ui/models/{ref}", data=form_of(page)).status_code)
        statuses.add(
            service.get(f"/v1/models/{ref}/plots/{chance.choice([*PLOTS])}.svg").status_code
        )
    assert {200} <= statuses <= {200, 404, 422}
