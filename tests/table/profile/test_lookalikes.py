"""Numbers that stand for something else: dates, or versions."""

import pytest

from tests.table.tables import column, load, refusal


def test_serial_numbers_under_a_dates_name_are_dates():
    table = load(column([44930, "44931.5", "", "2023-01-06"], name="OrderDate"))
    assert table.columns["OrderDate"] == ["2023-01-04", "2023-01-05T12:00:00Z", None, "2023-01-06"]
    assert table.warnings == {"assumed_dates"}
    assert load(column(["44930,25"], ";", "date")).columns["date"] == ["2023-01-04T06:00:00Z"]


@pytest.mark.parametrize(
    ("name", "cell"), [("sales to date", 44930), ("month", 44930), ("date", 19358)]
)
def test_doubtful_serial_numbers_stay_numbers_with_a_warning(name, cell):
    table = load(column([cell], name=name))
    assert (table.columns[name], table.warnings) == ([cell], {"serial_dates"})


def test_types_settle_serial_numbers():
    assert load(column([44930]), types={"x": "date"}).columns["x"] == ["2023-01-04"]
    table = load(column([44930], name="date"), types={"date": "number"})
    assert (table.columns["date"], table.warnings) == ([44930], set())


@pytest.mark.parametrize("repeats", [1, 150_000])
def test_versions_stay_apart_however_late_they_come(repeats):
    cells = ["3.1", "3.9"] * repeats + ["3.10", "3.11"]
    table = load(column(cells))
    assert (table.columns["x"], table.warnings) == (cells, {"codes"})


def test_early_twins_are_seen_among_any_few_values():
    cells = ["3.0", "3.1"] * 1000 + ["3.10"] + ["3.0", "3.1"] * 150_000
    assert load(column(cells)).columns["x"] == cells


@pytest.mark.parametrize("word", ["1", "a"], ids=["read once", "read again"])
def test_a_late_twin_among_measurements_is_a_number(word):
    table = load("x,y\n" + "3.0,1\n3.1,1\n" * 150_000 + f"3.10,{word}\n" * 30_000)
    assert set(table.columns["x"]) == {3, 3.1}


@pytest.mark.parametrize(
    ("cells", "warnings"),
    [
        (["1", "1.0", "2.5"], set()),
        (["1.10", "1.20", "1.25"], set()),
        (["1.1", "1.10", "2.50"], {"merged_levels"}),
        (["1.10", *(f"{n}.1" for n in range(300))], set()),
    ],
)
def test_padded_numbers_are_numbers(cells, warnings):
    table = load(column(cells))
    assert (table.columns["x"], table.warnings) == (list(map(float, cells)), warnings)


def test_twins_with_a_decimal_comma_are_named():
    table = load(column(["3,1", "3,10"], ";"))
    assert (table.columns["x"], table.warnings) == ([3.1, 3.1], {"merged_levels"})


@pytest.mark.parametrize(("zone", "shown"), [("", ""), ("+02:00", ""), ("Z", "Z")])
def test_only_times_in_utc_are_shown_so(zone, shown):
    description = load(column([f"2024-08-03T09:30:00{zone}"])).description
    assert description.preview[0][0] == description.columns[0].min == f"2024-08-03T09:30:00{shown}"


@pytest.mark.parametrize("wrapper", ["```json\n{}\n```\n", "// an\n// export\n{}", "/* a\nb */ {}"])
def test_wrapped_json_is_refused_as_such(wrapper):
    assert "code fence" in str(refusal(wrapper.format('[{"a": 1, "b": "x"}]')))
