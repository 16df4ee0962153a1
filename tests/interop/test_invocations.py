"""MLflow's scoring requests."""

import gzip
import json
import zlib

import pandas as pd
import pytest

from tests.running import ok, refusal

PATH = "/v1/models/churn/invocations"
FRAME = pd.DataFrame({"size": [1.5, float("nan"), 9], "plan": ["pro", "básico", "gold"]})
ROWS = json.loads(FRAME.to_json(orient="records"))
BACKWARDS = FRAME[["plan", "size"]]


@pytest.mark.parametrize(
    "body",
    [
        {"dataframe_split": BACKWARDS.to_dict("split")},
        {"dataframe_split": BACKWARDS.to_dict("split", index=False)},
        {"dataframe_split": {"data": FRAME.to_numpy().tolist()}},
        {"dataframe_split": pd.DataFrame(FRAME.to_numpy()).to_dict("split")},
        {"dataframe_records": BACKWARDS.to_dict("records")},
        {"instances": ROWS},
        {"instances": FRAME.to_numpy().tolist()},
        {"inputs": BACKWARDS.to_dict("list")},
        {"inputs": {name: FRAME[[name]].to_numpy().tolist() for name in FRAME}},
        {"inputs": FRAME.to_numpy().tolist()},
        {"inputs": ROWS},
    ],
)
def test_every_form_gets_what_predict_gives(service, body):
    sent = json.dumps(body | {"params": {"threshold": 0.01}})
    assert ok(service.post(PATH, data=sent)) == service.predict("churn", ROWS, threshold=0.01)


@pytest.mark.parametrize("headers", [{"Content-Type": "text/csv"}, {}])
def test_csv_gets_what_predict_gives(service, headers):
    reply = service.post(PATH, data=BACKWARDS.to_csv(index=False).encode(), headers=headers)
    assert ok(reply) == service.predict("churn", ROWS)


@pytest.mark.parametrize(
    ("pack", "encoding"),
    [
        (gzip.compress, "gzip"),
        (gzip.compress, None),
        (zlib.compress, "deflate"),
        (lambda body: gzip.compress(body[:9]) + gzip.compress(body[9:]), "gzip"),
    ],
)
@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("invocations", {"dataframe_records": ROWS, "params": {"threshold": 0.01}}),
        ("predict", {"rows": ROWS, "threshold": 0.01}),
    ],
)
def test_compressed_json_is_read_as_plain_json_is(service, pack, encoding, route, body):
    sent = {"data": pack(json.dumps(body).encode()), "headers": {"Content-Encoding": encoding}}
    reply = service.post(f"/v1/models/churn/{route}", **sent)
    assert ok(reply) == service.predict("churn", ROWS, threshold=0.01)


def test_a_whole_character_may_be_escaped(service):
    plans = ["😀", "\\ud800"]
    body = {"instances": [{"size": 1, "plan": p} for p in plans], "params": {"keep": ["plan"]}}
    assert ok(service.post(PATH, json=body))["kept"] == {"plan": plans}


def test_scalars_are_one_row_by_name_and_one_column_by_position(service):
    assert ok(service.post(PATH, json={"inputs": ROWS[0]})) == service.predict("churn", ROWS[:1])
    reply = service.post("/v1/models/ranks/invocations", json={"instances": [0, 9]})
    assert ok(reply)["predictions"] == [1, 3]


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ({}, "exactly one of dataframe_split"),
        ({"instances": ROWS, "inputs": ROWS}, "exactly one of"),
        ({"dataframe_record": ROWS}, "Did you mean 'dataframe_records'"),
        ({"instances": ROWS, "params": {"temperature": 1}}, "'params.temperature'"),
        ({"instances": ROWS, "params": {"strict": True}}, "Row 1"),
        ({"instances": [[1]]}, "a list of 2 values"),
        ({"instances": []}, "no rows"),
        ({"inputs": {}}, "no rows"),
        ({"inputs": 3}, "must be a list"),
        ({"inputs": {"size": [1, 2], "plan": ["pro"]}}, "from 1 to 2 values"),
        ({"inputs": {"size": [[1, 2]], "plan": ["pro"]}}, "a list or an object"),
        ({"dataframe_split": {"columns": [1, 7], "data": [[1, 2]]}}, "list of names"),
        ({"dataframe_split": {"columns": ["size"]}}, "'dataframe_split.data'"),
    ],
)
def test_a_fault_is_named(service, body, complaint):
    assert complaint in refusal(service.post(PATH, json=body), 422)


def test_half_a_character_is_refused(service):
    body = {"instances": [{"size": 1, "plan": "\ud800"}], "params": {"keep": ["plan"]}}
    assert "must be JSON" in refusal(service.post(PATH, data=json.dumps(body)), 400)
