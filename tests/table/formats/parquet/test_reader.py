import io
from datetime import date, datetime
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from service.table import ColumnSpec, Spelling
from tests.table.tables import load, parquet, refusal, to_predict

ID = UUID("0192f0c1-7e3a-7b55-9c1d-00a4e5f60718")


@pytest.mark.parametrize("options", [{}, {"use_dictionary": False}], ids=["dictionary", "plain"])
@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array([3], pa.int8()), 3),
        (pa.array([2**63 + 1], pa.uint64()), str(2**63 + 1)),
        (pa.array([1.5], pa.float16()), 1.5),
        (pa.array([Decimal("1.234")]), 1.234),
        (pa.array([Decimal("1.5")], pa.decimal32(5, 2)), 1.5),
        (pa.array([Decimal("-0.1")], pa.decimal64(15, 9)), -0.1),
        (pa.array([Decimal("1.234")], pa.decimal256(76, 38)), 1.234),
        (pa.array([Decimal("1e-60")], pa.decimal256(76, 70)), 1e-60),
        (pa.array([Decimal(7)], pa.decimal256(76, 0)), 7),
        (pa.array([Decimal(2**53 + 1)], pa.decimal128(38, 0)), str(2**53 + 1)),
        (pa.array([True]), "true"),
        (pa.array([2], pa.bool8()), "true"),
        (pa.array([ID.bytes], pa.uuid()), str(ID)),
        (pa.array(['{"a": 1}'], pa.json_()), '{"a": 1}'),
        (pa.array(["[1]"], pa.json_(pa.large_string())), "[1]"),
        (pa.array(["[1]"], pa.json_(pa.string_view())), "[1]"),
        (pa.array(["a"], pa.opaque(pa.string(), "name", "vendor")), "a"),
        (pa.array(["a"], pa.large_string()), "a"),
        (pa.array(["a"], pa.string_view()), "a"),
        (pa.array([5400], pa.time32("s")), 1.5),
        (pa.array([5400 * 10**9], pa.time64("ns")), 1.5),
        (pa.array([date(2024, 1, 31)], pa.date64()), "2024-01-31"),
        (pa.array([86_401], pa.timestamp("s")), "1970-01-02T00:00:01Z"),
        (pa.array([-(10**9)], pa.timestamp("ns", "+05:30")), "1970-01-01T05:29:59Z"),
        (pa.array([date(2024, 1, 31)]), "2024-01-31"),
        (
            pa.array([datetime(2024, 1, 31, 12, tzinfo=ZoneInfo("Europe/Paris"))]),
            "2024-01-31T12:00:00Z",
        ),
        (pa.array(["a"]).dictionary_encode(), "a"),
    ],
)
def test_each_type_keeps_its_value(array, expected, options):
    with_null = pa.concat_arrays([array, pa.nulls(1, array.type)])
    assert load(parquet({"x.y": with_null}, **options)).columns == {"x.y": [expected, None]}


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_strings_are_read_in_every_encoding(encoding):
    content = parquet({"x": ["a", "b"]}, use_dictionary=False, column_encoding=encoding)
    assert load(content).columns == {"x": ["a", "b"]}


@pytest.mark.parametrize(
    "array",
    [
        pa.array([["a"]]),
        pa.array([[1]], pa.large_list(pa.int8())),
        pa.array([[1]], pa.list_view(pa.int8())),
        pa.array([[1]], pa.list_(pa.int8(), 1)),
        pa.array([[1]], pa.fixed_shape_tensor(pa.int8(), [1])),
        pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())),
        pa.array([{"a": 1}]),
        pa.array([b"\xff"]),
        pa.array([b"\xff"]).dictionary_encode(),
        pa.array([b"\xff"], pa.binary(1)),
        pa.array([b"\xff"], pa.binary_view()),
        pa.array([1], pa.duration("s")),
        pa.array([1], pa.opaque(pa.int64(), "name", "vendor")),
    ],
    ids=lambda array: str(array.type),
)
def test_other_types_are_left_out_and_named(array):
    content = parquet({"other": array, "x": [1]})
    table = load(content)
    columns, notices = to_predict(content, [ColumnSpec("x", "number", Spelling())])
    assert table.columns == columns == {"x": [1]}
    for [notice] in (table.description.warnings, notices):
        assert (notice.code, "'other'" in notice.detail) == ("skipped_columns", True)
    assert "'other'" in refusal(parquet({"other": array})).detail


def test_an_unknown_extension_is_read_only_if_it_is_text():
    marked = {"ARROW:extension:name": "elsewhere.code"}
    fields = [
        pa.field("month", pa.int64(), metadata=marked),
        pa.field("c", "string", metadata=marked),
    ]
    pq.write_table(pa.table([[600], ["a"]], pa.schema(fields)), file := io.BytesIO())
    table = load(file.getvalue())
    assert (table.columns, table.warnings) == ({"c": ["a"]}, {"skipped_columns"})


def test_an_enum_is_text():
    content = parquet({"x": pa.array(['"a"'], pa.json_())}, store_schema=False)
    # Arrow writes no ENUM, so the footer's converted and logical types are changed to it.
    as_json, as_enum = b"\x25\x26\x4c\xcc", b"\x25\x08\x4c\x4c"
    content = content.replace(as_json, as_enum)
    assert pq.ParquetFile(io.BytesIO(content)).schema.column(0).logical_type.type == "ENUM"
    assert load(content).columns == {"x": ['"a"']}


def from_duckdb(folder, query):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.sql(query).write_parquet(str(folder / "made"))
    return (folder / "made").read_bytes()


def test_a_databases_types_are_read_in_uploads_and_predictions(tmp_path):
    cells = f"UUID '{ID}' id, '[1]'::JSON j, TIME '24:00:00' t, INTERVAL 1 DAY i, 1::VARIANT v"
    content = from_duckdb(tmp_path, f"SELECT {cells}")
    expected = {"id": [str(ID)], "j": ["[1]"], "t": ["24:00:00"]}
    columns, [notice] = to_predict(
        content, [ColumnSpec(n, "category", Spelling()) for n in expected]
    )
    assert columns == expected
    assert load(content).columns == expected | {"t": [24]}
    assert "'i', 'v'" in notice.detail.replace(" and", ",")


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP", "TIMESTAMPTZ"])
def test_an_endless_date_is_named_and_may_mean_missing(tmp_path, kind):
    days = "unnest(['2024-01-31 00:00:00+00', 'infinity', '-infinity', NULL])"
    content = from_duckdb(tmp_path, f"SELECT {days}::{kind} x")
    assert "'infinity'" in refusal(content, types={"x": "date"}).detail
    assert load(content, na=["infinity", "-infinity"]).columns == {"x": ["2024-01-31", *[None] * 3]}


def test_text_that_is_not_utf8_is_damage():
    content = parquet({"x": ["marker"]}, compression="none", write_statistics=False)
    assert "damaged" in refusal(content.replace(b"marker", b"mark\xff\xff")).detail


def test_an_infinity_is_refused_unless_it_means_missing():
    content = parquet({"x": [1, float("inf")]})
    assert "'inf' at row 1" in refusal(content).detail
    assert load(content, na=["inf"]).columns == {"x": [1, None]}


def test_a_file_cut_short_is_refused():
    assert refusal(parquet({"x": [1]})[:-9]).code == "bad_file"


def test_sparks_timestamps_reach_the_end_of_the_calendar():
    file = parquet({"x": [datetime(9999, 12, 31)]}, use_deprecated_int96_timestamps=True)
    assert load(file).columns["x"] == ["9999-12-31"]


def test_a_decimal_too_wide_for_arrow_is_not_called_damage():
    content = parquet({"x": pa.array([Decimal(1)], pa.decimal256(76, 38))}, store_schema=False)
    # In the footer, 76 digits become 77, and 32 bytes 33.
    content = content.replace(b"\x98\x01", b"\x9a\x01").replace(b"\x0e\x15\x40", b"\x0e\x15\x42")
    assert "Theta lacks (Decimal precision" in refusal(content).detail
