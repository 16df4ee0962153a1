import json
import random

import pytest

from service.errors import ThetaError
from service.table import ColumnSpec
from service.table.formats.json import scanner
from service.table.formats.json.objects import read_objects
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
    monkeypatch.setattr(scanner, "_BUFFER_CHARACTERS", buffer)
    assert load(SHAPES[shape]).columns == {key: [row[key] for row in ROWS] for key in ROWS[0]}


def test_keys_may_come_late_be_left_out_or_change_case(monkeypatch):
    monkeypatch.setattr(scanner, "_BUFFER_CHARACTERS", 50)
    table = load(json.dumps([{"x": 1}] * 30 + [{"X": float("nan"), "late": "a"}, {"X": 2}]))
    assert table.columns == {"x": [1] * 30 + [None, 2], "late": [None] * 30 + ["a", None]}


def test_a_row_may_have_a_column_called_rows():
    assert load('{"rows": 1}\n{"rows": 2}\n').columns == {"rows": [1, 2]}


@pytest.mark.parametrize("number", [2**60 + 1, 2**70 + 1])
@pytest.mark.parametrize("text", ["[{0},{0},{0},{0}]", "{0}\n{0}\n{0}\n{0}\n"])
def test_long_whole_numbers_keep_their_digits(text, number):
    assert load(text.format(json.dumps({"x": number}))).columns["x"] == [str(number)] * 4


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
    assert to_predict('{"x": 1, "meta": {"a": []}}', [ColumnSpec("x", "number")])[0] == {"x": [1]}


CELLS = [
    lambda r: r.choice([r.random() * 10.0 ** r.randint(-300, 12), r.randint(-9, 9), None]),
    lambda r: r.choice(["a", "2024-01-01T00:00:00", "é\n", None, "{", "007"]),
    lambda r: r.choice([True, False, None]),
]
ODDITIES = [
    *['"n": 9007199254740993', '"n": "NA"', '"n": NaN', '"N": 1', '"late": 2', '"s": "},"', ""],
    *['"n": [1]', '"n": 01', '"s": "a\nb"', '"s": "\\ud800"', '"b": 1', '"n": 1} {"n": 2'],
]


def outcome(text):
    try:
        table = load(text)
    except ThetaError as error:
        return error.code, error.detail.split(", near")[0]
    return table.columns, [column.literal for column in table.description.columns]


@pytest.mark.parametrize("gap", [",", ",\n  ", "\n"])
@pytest.mark.parametrize("oddity", ODDITIES)
def test_objects_read_as_columns_are_those_read_one_by_one(oddity, gap, monkeypatch):
    monkeypatch.setattr(scanner, "_BUFFER_CHARACTERS", 1000)
    r = random.Random(oddity + gap)
    rows = [json.dumps(dict(zip("nsb", (c(r) for c in CELLS), strict=True))) for _ in range(200)]
    rows[r.randrange(100, 190)] = f"{{{oddity}}}"
    text = gap.join(rows) if gap == "\n" else f"[{gap.join(rows)}]"
    frames = []
    monkeypatch.setattr(
        scanner,
        "read_objects",
        lambda *given: frames.append(read_objects(*given)) or frames[-1],
    )
    quickly = outcome(text)
    assert any(frame is not None for frame in frames)
    monkeypatch.setattr(scanner, "read_objects", lambda *_: None)
    assert quickly == outcome(text)
