import json

import pandas as pd
import pytest

from service.table.formats.json import shapes
from tests.table.tables import load, refusal

FRAME = pd.DataFrame(
    {
        "x": [1.5, None, 3.0],
        "g": ["a", "b", "a"],
        "sold": pd.to_datetime(["1969-05-01", "2024-02-29", None]),
    }
)
READ = {"x": [1.5, None, 3], "g": ["a", "b", "a"], "sold": ["1969-05-01", "2024-02-29", None]}
pytestmark = pytest.mark.filterwarnings("ignore:.*epoch")


@pytest.mark.parametrize("dates", ["epoch", "iso"])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "records", "values"])
def test_every_orient_of_pandas_is_read(orient, dates):
    table = load(FRAME.to_json(orient=orient, date_format=dates))
    names = ["c1", "c2", "c3"] if orient == "values" else list(READ)
    assert table.columns == dict(zip(names, READ.values(), strict=True))
    assert ("assumed_dates" in table.warnings) == (dates == "epoch")


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_json(orient="table", index=False),
        FRAME.to_json(orient="split", index=False, date_format="iso"),
        json.dumps(READ),
        json.dumps([list(READ), *zip(*READ.values(), strict=True)]),
    ],
)
def test_other_shapes_that_name_their_columns(text):
    assert load(text).columns == READ


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
@pytest.mark.parametrize("labels", [["p", "q", "r"], ["2024-01-01", "2024-01-02", "2024-01-03"]])
def test_labels_of_rows_become_a_column(orient, labels):
    index = labels if labels[0] == "p" else pd.to_datetime(labels)
    text = FRAME.set_axis(index).to_json(orient=orient, date_format="epoch")
    assert load(text).columns == {"index": labels, **READ}


def test_it_is_said_when_nothing_tells_rows_from_columns():
    table = load('{"a": {"p": 1, "q": 2}, "b": {"p": 3, "q": 4}}')
    assert (table.columns["a"], "assumed_header" in table.warnings) == ([1, 2], True)


@pytest.mark.parametrize(
    ("name", "types", "kind"),
    [
        ("createdAt", None, "date"),
        ("gdp", None, "number"),
        ("gdp", {"gdp": "date"}, "date"),
        ("time", {"time": "number"}, "number"),
    ],
)
def test_large_numbers_are_times_only_if_something_says_so(name, types, kind):
    rows = [{name: 1_700_000_000_123 + 7_000_000 * n} for n in range(30)]
    assert load(json.dumps(rows), types=types).types == [kind]


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ('{"x": [1, 2], "y": [1]}', "differ in length"),
        ('{"columns": ["x"], "index": [0], "data": [[1], [2]]}', "a label for each row"),
        ('{"x": {"0": [1]}}', "a list or an object"),
        ('{"x": {}}', "no rows"),
        ('{"x": []}', "no rows"),
        ("[[]]", "no columns"),
    ],
)
def test_a_fault_is_named(text, part):
    assert part in refusal(text).detail


def test_a_shape_that_is_parsed_whole_has_a_limit(monkeypatch):
    monkeypatch.setattr(shapes, "MAX_WHOLE_BYTES", 20)
    assert refusal(json.dumps(READ)).status == 413
