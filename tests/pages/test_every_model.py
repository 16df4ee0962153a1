"""Each kind of model has a page whose form, as it starts, gives an answer."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.claims import JOBS, claims
from tests.fitting import articles, features, synthetic
from tests.running import ok

RELEASED = sorted(Path(__file__).parents[1].glob("releases/0.1.0/documents/*.json"))
WIDE = synthetic(120, 12, 2).assign(
    day=pd.date_range("2024-01-01", periods=120), w=np.linspace(0.3, 2, 120)
)


def tried(visitor, model):
    path = f"/ui/models/{model}"
    page = visitor.get(path)
    assert page.ok
    assert visitor.get(f"{path}/terms?q=x&offset=1").ok
    fields = re.findall(r'<input name="(cell-\d+|exposure)" value="(.*?)"', page.text)
    answer = visitor.post(path, {name: html.unescape(value) for name, value in fields})
    assert answer.ok
    assert "<output>" in answer.text
    return page.text


@pytest.mark.parametrize(
    ("table", "options"),
    [
        *((claims(family), options) for family, options in JOBS.items()),
        (WIDE, {"weights": "w", "class_weight": "balanced"}),
        (synthetic(200, 12, 3), {}),
        (articles(90), {}),
        (synthetic(200, 2), {"degree": 3}),
    ],
)
def test_a_trained_model(api, visit, table, options):
    assert "What matters" in tried(visit(api), api.fit(table.to_csv(index=False), **options)["id"])


def test_clusters_of_many_columns_with_a_date(api, visit):
    table = features(WIDE).assign(x0=np.arange(120), x1=np.arange(120))
    model = api.fit(table.to_csv(index=False), None, task="clustering", clusters=2)
    page = tried(visit(api), model["id"])
    assert "columns that matter less" in page
    assert re.search(r"<td>day</td>.*?2024-0\d-\d\d", page)


@pytest.mark.parametrize("document", RELEASED, ids=lambda path: path.stem)
def test_an_imported_model_of_the_first_release(api, visit, document):
    model = ok(api.post("/v1/models", data=document.read_bytes()))
    assert "since the model was imported" in tried(visit(api), model["id"])
