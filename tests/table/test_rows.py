import json

import pytest

from service.errors import InvalidInputError
from service.table import ColumnSpec, RowReader, Spelling
from tests.table.tables import listed, to_predict

WANTED = [ColumnSpec("x", "number"), ColumnSpec("y", "number"), ColumnSpec("kind", "category")]
ROWS = [{"x": 1, "y": 2.5, "kind": "a"}, {"x": None, "y": 4, "kind": None}]


def read(table, wanted=WANTED):
    return listed([RowReader(wanted).read(table)], wanted)


@pytest.mark.parametrize(
    "table",
    [
        ROWS,
        {"rows": ROWS, "threshold": 0.5},
        {"columns": ["KIND", "y", "x"], "rows": [["a", 2.5, 1], [None, 4, None]]},
        [{"X": 1, "y": "2.5", "kind": " a ", "extra": [[]]}, {"x": "n/a", "Y": 4}],
    ],
)
def test_every_shape_gives_the_same_columns(table):
    assert read(table) == {"x": [1, None], "y": [2.5, 4], "kind": ["a", None]}


@pytest.mark.parametrize("rows_before", [1, 20])
@pytest.mark.parametrize("value", [True, "heavy", "inf", float("inf"), 10**400, [1], {}], ids=type)
def test_a_bad_cell_is_refused_by_column_and_row(value, rows_before):
    with pytest.raises(InvalidInputError, match=f"'y' holds .* at row {rows_before}"):
        read([ROWS[0] | {"y": 1}] * rows_before + [ROWS[0] | {"y": value}])


@pytest.mark.parametrize(
    "table",
    [
        None,
        5,
        {},
        [],
        [[1, 2, 3]],
        [ROWS[0], 5],
        ["xy"],
        {"columns": "x", "rows": [[1]]},
        {"columns": ["x", "x"], "rows": [[1, 2]]},
        {"columns": ["x", "y", "kind"], "rows": [[1, 2]]},
    ],
)
def test_what_is_no_table_is_refused(table):
    with pytest.raises(InvalidInputError):
        read(table)


def test_an_absent_column_is_named():
    with pytest.raises(InvalidInputError, match="no column 'kind'"):
        read([{"x": 1, "y": 2}])


def test_names_that_differ_only_in_case_are_matched_exactly():
    assert read([{"X": "1", "x": 2}], [ColumnSpec("x", "number"), ColumnSpec("X", "number")]) == {
        "x": [2],
        "X": [1],
    }


@pytest.mark.parametrize(
    ("wanted", "values", "expected"),
    [
        (ColumnSpec("x", "number", Spelling(",")), [7, "1.234", "$5"], [7, 1234, 5]),
        (ColumnSpec("x", "number", Spelling(",")), [1.234, "NA"], [1.234, None]),
        (ColumnSpec("x", "number", Spelling(",")), ["1.234", "2.5"], [1.234, 2.5]),
        (ColumnSpec("x", "number", Spelling(".", na=["-9"])), [-9, "-9.0", 1], [None, None, 1]),
        (
            ColumnSpec("x", "category"),
            [2.0, True, "007", "NA", ""],
            ["2", "true", "007", "NA", None],
        ),
        (ColumnSpec("x", "category", Spelling(boolean=True)), ["TRUE", "?"], ["true", None]),
        (ColumnSpec("x", "text"), [2**53 + 1], ["9007199254740993"]),
        (ColumnSpec("x", "date", Spelling(dates="mdy")), ["1/2/2024", None], ["2024-01-02", None]),
        (ColumnSpec("x", "date"), ["1/2/2024", "13/2/2024"], ["2024-02-01", "2024-02-13"]),
    ],
)
def test_rows_and_a_json_file_are_read_alike(wanted, values, expected):
    rows = [{"x": value} for value in values]
    assert read(rows, [wanted]) == {"x": expected}
    assert read(rows * 10, [wanted]) == {"x": expected * 10}
    assert to_predict(json.dumps(rows), [wanted])[0] == {"x": expected}


def test_a_date_that_nothing_settles_is_refused():
    with pytest.raises(InvalidInputError, match="YYYY-MM-DD"):
        read([{"x": "1/2/2024"}], [ColumnSpec("x", "date")])
