"""What names and formats say about cells that look like numbers."""

import orjson
import pyarrow as pa
import pytest

from tests.table.tables import column, load, parquet


def as_json(**columns):
    return orjson.dumps(
        [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    )


@pytest.mark.parametrize("name", ["date", "orderDate", "SALE_DT", "created_at"])
@pytest.mark.parametrize(
    ("cell", "expected"),
    [(20231231, "2023-12-31"), (202312, "2023-12-01"), (20231231183000, "2023-12-31T18:30:00Z")],
)
def test_digits_under_a_name_like_a_dates_are_dates(name, cell, expected):
    for content in (column([cell], name=name), as_json(**{name: [cell]}), parquet({name: [cell]})):
        assert load(content).columns[name] == [expected]


@pytest.mark.parametrize("cells", [[1, 2, 31], [2023, 2024], [1_700_000_000], [20231345]])
def test_other_numbers_under_such_a_name_stay_numbers(cells):
    assert load(column(cells, name="date")).types[0] == "number"


@pytest.mark.parametrize("name", ["zip", "ZipCode", "billing_postal_code", "PLZ"])
@pytest.mark.parametrize("cells", [[98004, 10001], ["98004.0", "10001.0"]])
def test_postcodes_are_codes(name, cells):
    table = load(column(cells, name=name))
    assert (table.columns[name], table.warnings) == (["98004", "10001"], {"codes"})


@pytest.mark.parametrize("name", ["zip_population", "sales_per_zip", "lines_of_code"])
def test_quantities_of_a_postcode_are_not(name):
    assert load(column([98004, 10001], name=name)).types[0] == "number"


@pytest.mark.parametrize("write", [lambda columns: as_json(**columns), parquet])
def test_strings_beside_true_numbers_are_levels_as_sent(write):
    levels = {"version": ["1.10", "1.1", "2.0"] * 10, "flag": ["True", "False"] * 15}
    amounts = {"fee": [f"{n}.25" for n in range(30)], "price": ["$1", "$2"] * 15}
    table = load(write(levels | amounts | {"x": list(range(30))}))
    assert table.types == ["category"] * 2 + ["number"] * 3
    assert {name: table.columns[name] for name in levels} == levels


def test_json_in_which_every_number_is_quoted_holds_numbers():
    table = load(as_json(x=["1", "2"], y=["1.5", "2"], flag=[True, False]))
    assert table.types == ["number", "number", "category"]


@pytest.mark.parametrize("values", [["101", "102"], [101, 102]])
def test_a_parquet_categorical_is_a_category(values):
    table = load(parquet({"x": pa.array(values).dictionary_encode()}))
    assert (table.types, table.columns["x"]) == (["category"], ["101", "102"])
