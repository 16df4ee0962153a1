from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from tests.table.tables import load, parquet, refusal


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array([3], pa.int8()), 3),
        (pa.array([2**63 + 1], pa.uint64()), str(2**63 + 1)),
        (pa.array([1.5], pa.float16()), 1.5),
        (pa.array([Decimal("1.234")]), 1.234),
        (pa.array([True]), "true"),
        (pa.array([date(2024, 1, 31)]), "2024-01-31"),
        (
            pa.array([datetime(2024, 1, 31, 12, tzinfo=ZoneInfo("Europe/Paris"))]),
            "2024-01-31T11:00:00Z",
        ),
        (pa.array(["a"]).dictionary_encode(), "a"),
    ],
)
def test_each_type_keeps_its_value(array, expected):
    with_null = pa.concat_arrays([array, pa.nulls(1, array.type)])
    assert load(parquet({"x.y": with_null})).columns == {"x.y": [expected, None]}


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_strings_are_read_in_every_encoding(encoding):
    content = parquet({"x": ["a", "b"]}, use_dictionary=False, column_encoding=encoding)
    assert load(content).columns == {"x": ["a", "b"]}


def test_columns_of_lists_are_left_out_and_named():
    table = load(parquet({"x": [1], "tags": [["a"]]}))
    assert (table.columns, table.warnings) == ({"x": [1]}, {"skipped_columns"})


def test_an_infinity_is_refused_unless_it_means_missing():
    content = parquet({"x": [1, float("inf")]})
    assert "'inf' at row 1" in refusal(content).detail
    assert load(content, na=["inf"]).columns == {"x": [1, None]}


def test_a_file_cut_short_is_refused():
    assert refusal(parquet({"x": [1]})[:-9]).code == "bad_file"


def test_sparks_timestamps_reach_the_end_of_the_calendar():
    file = parquet({"x": [datetime(9999, 12, 31)]}, use_deprecated_int96_timestamps=True)
    assert load(file).columns["x"] == ["9999-12-31"]
