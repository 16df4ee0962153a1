import gzip
import json

import pyarrow as pa
import pytest

from service.errors import TooLargeError
from service.table.limits import MAX_CELL_CHARACTERS, MAX_COLUMNS, MAX_ROW_CHARACTERS
from tests.table.tables import load, parquet, refusal, workbook


def wide(columns):
    return ",".join(f"x{n}" for n in range(columns)) + "\n" + ",".join(["1.5"] * columns) + "\n"


def repeated_string():
    return parquet(
        {"x": pa.DictionaryArray.from_arrays([0] * 60_000, ["a" * 2**20])},
        store_schema=False,
        compression="zstd",
    )


TOO_LARGE = {
    "gzip": lambda: gzip.compress(b"x,y\n" + b"1,2\n" * 2**23, 1),
    "parquet rows": lambda: parquet({"x": pa.repeat(1.5, 2**22)}),
    "parquet strings": repeated_string,
    "xlsx": lambda: workbook(a=[["x"], *([f"{n}" + "a" * 30_000] for n in range(800))]),
    "xlsx corner": lambda: workbook(a=[["x"], *[[]] * 100_000, {"XFD": 1}]),
    "csv columns": lambda: wide(MAX_COLUMNS + 1),
    "json keys": lambda: json.dumps([{f"k{n}": 1} for n in range(MAX_COLUMNS + 1)]),
    "json sparse": lambda: json.dumps([{f"k{n}": 1} for n in range(9000)] + [{}] * 50_000),
    "cell": lambda: "x,y\n" + "1,a\n" * 200 + "1," + "a" * (MAX_CELL_CHARACTERS + 1) + "\n",
    "name": lambda: "a" * 1001 + "\n1\n",
    "line": lambda: "a," * (MAX_ROW_CHARACTERS // 2 + 1),
}


@pytest.mark.parametrize("case", TOO_LARGE)
def test_a_file_past_a_limit_is_refused(case):
    assert isinstance(refusal(TOO_LARGE[case](), max_bytes=20_000_000), TooLargeError)


def test_the_widest_table_is_read():
    assert len(load(wide(MAX_COLUMNS)).columns) == MAX_COLUMNS


@pytest.mark.parametrize("start", ["[", '{"a":'])
def test_deep_json_is_refused(start):
    assert refusal(start * 100_000).code == "bad_json"
