"""Every registered format, through the same table."""

import gzip
import io

import pandas as pd
import pytest

from service.table import ColumnSpec
from service.table.formats import FORMATS
from service.table.formats.expansion import expanded_bytes
from tests.table.tables import LIMIT, load, refusal, saved, to_predict

COLUMNS = {
    "size": [812.125, None, -1204.75, 0.1] * 50,
    "rooms": [2, 5, 3, 1] * 50,
    "city": ["Nîmes", 'Le "Mans", 72', None, "東京"] * 50,
    "sold": ["2023-01-04", "2023-02-28", "2024-02-29", None] * 50,
}
# A new format needs one line here.
WRITERS = {
    "csv": lambda frame, file: frame.to_csv(file, index=False),
    "json": lambda frame, file: frame.to_json(file, orient="records"),
    "parquet": lambda frame, file: frame.to_parquet(file, index=False),
    "xlsx": lambda frame, file: frame.to_excel(file, index=False),
}
OPTIONS = {
    "columns": list(COLUMNS),
    "header": True,
    "skip": 0,
    "sheet": "Sheet1",
    "separator": ",",
    "encoding": "utf-8",
}
pytestmark = pytest.mark.parametrize("known", FORMATS, ids=lambda known: known.name)


@pytest.fixture
def content(known):
    WRITERS[known.name](pd.DataFrame(COLUMNS), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_it_is_recognised_and_read(known, content, pack):
    table = load(pack(content))
    assert table.description.reading["format"] == known.name
    assert (table.columns, table.warnings) == (COLUMNS, set())
    assert table.types == ["number", "number", "category", "date"]


def test_a_prediction_takes_only_its_own_columns(content):
    specs = [ColumnSpec("CITY", "category"), ColumnSpec("size", "number")]
    assert to_predict(content, specs) == ({"CITY": COLUMNS["city"], "size": COLUMNS["size"]}, [])


@pytest.mark.parametrize("option", OPTIONS)
def test_it_takes_its_own_options_and_refuses_others(known, content, option):
    given = {option: OPTIONS[option]}
    if option not in known.options:
        assert f"{option!r} does not apply" in refusal(content, **given).detail
    elif (known.name, option) == ("json", "columns"):
        assert "not a list of 4 values" in refusal(content, **given).detail
    else:
        assert load(content, **given).columns == COLUMNS


def test_a_file_cut_short_is_refused(content):
    assert refusal(content[:-20]).status == 422


def test_its_unpacked_size_is_estimated_and_limited(content, tmp_path):
    assert expanded_bytes(saved(tmp_path, content), LIMIT) >= max(len(content), 8 * 4 * 200 / 2)
    assert expanded_bytes(saved(tmp_path, content[:-20]), LIMIT) == len(content) - 20
    assert refusal(content, max_bytes=len(content) - 1).code == "too_large"
