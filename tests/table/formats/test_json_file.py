import json

import pytest

from service.table import Wanted
from service.table.formats import json_scanner
from tests.table.tables import load, refusal, to_predict

ROWS = [{"x": n * 1234.5, "word": f'a}},{{"{n % 3}\n\u00e9😀],z'} for n in range(40)]
LISTS = [list(row.values()) for row in ROWS]
SHAPES = {
    "list": json.dumps(ROWS),
    "indented": json.dumps({"rows": ROWS}, indent=1),
    "columns first": json.dumps({"columns": ["x", "word"], "rows": LISTS}),
    "columns last": json.dumps({"rows": LISTS, "columns": ["x", "word"]}),
    "lines": "\n".join(map(json.dumps, ROWS)) + "\n\n",
    "lines joined": "".join(map(json.dumps, ROWS)),
}


@pytest.mark.parametrize("buffer", [7, 300, 2**20])
@pytest.mark.parametrize("shape", SHAPES)
def test_it_does_not_matter_where_the_text_is_cut(shape, buffer, monkeypatch):
    monkeypatch.setattr(json_scanner, "_BUFFER_CHARACTERS", buffer)
    assert load(SHAPES[shape]).columns == {key: [row[key] for row in ROWS] for key in ROWS[0]}


def test_keys_may_come_late_be_left_out_or_change_case(monkeypatch):
    monkeypatch.setattr(json_scanner, "_BUFFER_CHARACTERS", 50)
    table = load(json.dumps([{"x": 1}] * 30 + [{"X": float("nan"), "late": "a"}, {"X": 2}]))
    assert table.columns == {"x": [1] * 30 + [None, 2], "late": [None] * 30 + ["a", None]}


def test_a_row_may_have_a_column_called_rows():
    assert load('{"rows": 1}\n{"rows": 2}\n').columns == {"rows": [1, 2]}


def test_long_whole_numbers_keep_their_digits():
    assert load(json.dumps([{"x": 2**60 + 1}] * 3)).columns["x"] == [str(2**60 + 1)] * 3


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ('{"x": 1}\n{"x": 2}\n{"x": 3,}\n{"x": 4}\n', "line 3"),
        ('[{"x": 1}, {"x": 2}', "Expecting"),
        ('[{"x": 1}] [', "the end"),
        ('[{"x": 1, "x": 2}]', "'x' is repeated"),
        ('[{"x": 1}, {"x": [2]}]', "row 1"),
        ('[{"x": 1}, 2]', "row 1"),
        ('{"rows": [{"x": 1}], "threshold": 0.7}', "'threshold'"),
        ('{"columns": ["x", "y"], "rows": [[1, 2], [3]]}', "row 1"),
        ("[]", "no rows"),
    ],
)
def test_a_fault_is_named(text, part):
    assert part in refusal(text).detail


def test_a_column_that_a_prediction_does_not_need_may_hold_anything():
    assert to_predict('{"x": 1, "meta": {"a": []}}', [Wanted("x", "number")])[0] == {"x": [1]}
