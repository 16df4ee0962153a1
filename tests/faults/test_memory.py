"""Large models, bodies and replies, against the most that a web process ever held."""

import csv
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson
import pandas as pd
import pytest
from pyarrow import parquet
from pytest import approx

from service.features.plan import Plan
from service.features.terms.category import Category
from service.features.terms.text import Text
from service.model.uncertainty import Inference
from service.table import ColumnSpec
from tests.conftest import DEFAULTS
from tests.fitting import as_json, fit
from tests.running import Service, ok, refusal

MAX_MEGABYTES = 600
SETTINGS = DEFAULTS | {"THETA_WEB_PROCESSES": 1}
CSV, PARQUET = {"Accept": "text/csv"}, {"Accept": "application/vnd.apache.parquet"}
TABLE = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (1000, 50))).add_prefix("x")
LABELS = [f"c{row % 100}" for row in range(1000)]
PENALISED = Inference(reason="Penalised.")

pytestmark = pytest.mark.skipif(not Path("/proc/self").exists(), reason="Linux records the peak")


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("memory"), **SETTINGS) as service:
        service.fit(name="line")
        service.fit(TABLE.assign(y=LABELS).to_csv(index=False), name="wide", l2=10)
        yield service


@pytest.fixture
def service(running):
    yield running
    assert max(map(peak_megabytes, running.processes())) < MAX_MEGABYTES


@pytest.fixture
def fresh(tmp_path):
    """The allocators of Polars and Arrow keep an unsteady amount of what earlier requests freed."""
    with Service(tmp_path, **SETTINGS) as service:
        yield service


def test_too_large_a_reply_is_refused_on_every_route(service):
    rows, explain = TABLE.to_numpy().tolist() * 20, {"explain": True}
    tensor = {"name": "x", "datatype": "FP64", "shape": [len(rows), 50], "data": rows}
    file = {"data": pd.concat([TABLE] * 20).to_csv(index=False), "params": explain}
    replies = [
        service.ask("wide", rows[:2000], columns=list(TABLE), **explain),
        service.ask("wide", rows, columns=list(TABLE), **explain),
        service.post("/v1/models/wide/predict", **file),
        service.post("/v1/models/wide/invocations", json={"inputs": rows, "params": explain}),
        service.post("/v2/models/wide/infer", json={"inputs": [tensor], "parameters": explain}),
    ]
    assert [(r.status_code, "5,000,000" in r.text) for r in replies] == [(413, True)] * 5


def test_a_wide_reply_is_the_same_as_csv_and_as_json(service):
    sent = {"data": TABLE[:400].to_csv(index=False), "params": {"explain": True, "keep": "x1"}}
    answer = orjson.loads(service.post("/v1/models/wide/predict", **sent).content)
    text = service.post("/v1/models/wide/predict", headers=CSV, **sent).text
    column = f"contribution_x7_{answer['classes'][3]}"
    found = [
        (r["x1"], r["prediction"], float(r[column])) for r in csv.DictReader(io.StringIO(text))
    ]
    contributions = [row["x7"][3] for row in answer["contributions"]]
    assert found == list(
        zip(answer["kept"]["x1"], answer["predictions"], contributions, strict=True)
    )


def test_json_of_tiny_values_is_refused_before_it_is_parsed(service):
    body = b'{"inputs": [' + b"[]," * 11_000_000 + b"[]]}"
    for path in ("/v1/models/line/invocations", "/v2/models/line/infer"):
        assert service.post(path, data=body).status_code == 413
    assert "fewer values" in refusal(service.post("/v1/models", data=body), 422)


def test_a_table_too_large_to_parse_whole_is_read_as_a_file(service):
    rows = [{"x": row % 2, "id": f"r{row}"} for row in range(260_000)]
    answer = ok(service.post("/v1/models/line/predict?keep=id", json=rows))
    assert (answer["predictions"][-1], answer["kept"]["id"][-1]) == (approx(3), "r259999")
    assert "in the query" in refusal(service.ask("line", rows, keep=["id"]), 413)


def test_the_largest_model_of_text_imports_predicts_and_exports(fresh):
    texts = pd.DataFrame({"t": [f"w{row % 7} w{row % 9}" for row in range(300)], "y": LABELS[:300]})
    small = fit(texts, l2=1, validation="none", types={"t": "text"})
    words = ["😀", *(f"w{index}" for index in range(19_998))]
    text = Text(["t"], words, [1.5] * len(words), [1e-5] * len(words))
    plan = Plan(small.plan.columns, [small.plan.numbers, text])
    weights = plan.with_unknown_as_average(np.random.default_rng(0).normal(size=(100, plan.width)))
    model = replace(
        small, plan=plan, coefficients=weights, theta=weights[:, :-1], inference=PENALISED
    )
    document = as_json(model)
    assert fresh.post("/v1/models?name=text", data=document).ok
    assert fresh.get("/v1/models/text/export").content.strip() == document
    best = model.classes[(weights[:, 0] + weights[:, 1]).argmax()]
    assert fresh.predict("text", [{"t": "😀"}] * 3000, explain=True)["predictions"][-1] == best
    page = ok(fresh.get("/v1/models/text/summary?term=t:"))
    assert (len(page["terms"]), page["total_terms"]) == (20_000, 99 * len(words))
    assert max(map(peak_megabytes, fresh.processes())) < MAX_MEGABYTES


def model_of_levels(columns, name="c{}"):
    """Each column has 10,000 levels."""
    small = fit({"c": ["a", "b"] * 9, "y": range(18)}, l2=1, validation="none")
    names, levels = list(map(name.format, range(columns))), [f"l{n}" for n in range(10_000)]
    terms = [Category(each, levels, [1e-4] * 10_000, 0, [], False) for each in names]
    plan = Plan([ColumnSpec(each, "category") for each in names], [small.plan.numbers, *terms])
    weights = np.zeros((1, plan.width))
    weights[0, plan.positions] = np.random.default_rng(0).normal(size=plan.size)
    weights = plan.with_unknown_as_average(weights)[0]
    tables = {"coefficients": weights, "theta": weights[plan.shown_positions]}
    unmeasured = {"scatter": None, "importance": (), "profile": None}
    return replace(small, plan=plan, inference=PENALISED, **unmeasured, **tables)


@pytest.mark.parametrize(("columns", "megabytes"), [(100, MAX_MEGABYTES), (199, 900)])
def test_a_model_of_millions_of_levels_imports_predicts_and_exports(fresh, columns, megabytes):
    model = model_of_levels(columns)
    imported = ok(fresh.post("/v1/models?name=levels", data=(document := as_json(model))))
    assert imported["terms"] == model.terms
    row = {column.name: "l0" for column in model.wanted}
    assert fresh.predict("levels", [row])["predictions"] == [approx(model.theta[0])]
    assert fresh.get("/v1/models/levels/export").content.strip() == document
    assert max(map(peak_megabytes, fresh.processes())) < megabytes


def test_a_model_whose_names_would_fill_memory_is_refused(service):
    document = as_json(model_of_levels(20, "😀" * 900 + "{}"))
    assert "shorter column names" in refusal(service.post("/v1/models", data=document), 422)


def test_a_parquet_reply_does_not_gather_its_rows(fresh):
    fresh.fit(TABLE.assign(y=LABELS).to_csv(index=False), name="wide", l2=10)
    sent = {"data": pd.concat([TABLE] * 6).to_csv(index=False), "params": {"explain": True}}
    reply = fresh.post("/v1/models/wide/predict", headers=PARQUET, **sent)
    assert parquet.read_metadata(io.BytesIO(reply.content)).num_rows == 6000
    assert max(map(peak_megabytes, fresh.processes())) < MAX_MEGABYTES
