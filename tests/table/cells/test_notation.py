"""Units, bounds, clocks and zones read alike in an upload, a file to predict for and JSON."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from service.errors import InvalidInputError
from service.table import ColumnSpec, RowReader, Spelling
from tests.table.tables import column, listed, load, parquet, refusal, to_predict


def wanted_by(table, name="x"):
    found = table.description.find(name)
    return ColumnSpec(name, found.type, found.spelling)


def predicted(cells, wanted):
    from_json = listed([RowReader([wanted]).read([{"x": cell} for cell in cells])], [wanted])
    assert to_predict(column(cells), [wanted])[0] == from_json
    return from_json["x"]


@pytest.mark.parametrize(
    ("cells", "expected", "warnings"),
    [
        (["12 kg", "1.5kg", "NA", "-3 KG", "0"], [12, 1.5, None, -3, 0], {"units"}),
        (["1,5 m²", "1.200,5 m²", "3 m²"], [1.5, 1200.5, 3], {"units"}),
        (["1 year", "2 years", "10 years"], [1, 2, 10], {"units"}),
        (["20.5 °C", "−4°C", "7 °C"], [20.5, -4, 7], {"units"}),
        (["1,200 sq ft", "950.5 sq ft", "80 sq ft"], [1200, 950.5, 80], {"units"}),
        (["<0.5", "3.25", "> 100", "≤2", "7"], [0.5, 3.25, 100, 2, 7], {"bounds"}),
        (["<0.5 mg/dL", "3 mg/dL", "4 mg/dl"], [0.5, 3, 4], {"bounds", "units"}),
        (
            ["7:30", "17:45:00", "12:15 AM", "6 pm", ""],
            [7.5, 17.75, 0.25, 18, None],
            {"time_of_day"},
        ),
        (
            ["2024-08-03T00:00:00+02:00", "2024-01-06 23:30 -0800", "2024-01-07"],
            ["2024-08-03", "2024-01-06T23:30:00Z", "2024-01-07"],
            set(),
        ),
    ],
)
def test_a_notation_reads_the_same_by_every_way_in(cells, expected, warnings):
    table = load(column(cells))
    assert (table.columns["x"], table.warnings) == (expected, warnings)
    assert predicted(cells, wanted_by(table)) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["<=50K", ">50K"] * 5,
        ["<5", ">5", ">10"],
        ["<5", "5-10", ">10"],
        ["3G", "4G", "5G"] * 5,
        ["1st", "2nd", "3rd"],
        ["36 months", "60 months"] * 5,
        ["12 kg", "300 g", "5 kg"],
        ["5 mW", "5 MW", "7 MW"],
        ["12.5k", "500", "13.5k", "14k"],
    ],
)
def test_classes_and_mixed_units_stay_words(cells):
    assert load(column(cells)).types[0] == "category"


def test_many_measures_are_the_numbers_that_they_show():
    numbers = np.random.default_rng(0).normal(0, 100, 150_000).round(2).tolist()
    assert load(column(f"{number} km/h" for number in numbers)).columns["x"] == numbers


def test_a_bound_in_the_last_batch_counts():
    assert load(column(["1.5"] * 300_000 + ["<0.5"])).columns["x"][-2:] == [1.5, 0.5]


def test_a_prediction_may_leave_the_unit_off_but_not_change_it():
    wanted = ColumnSpec("x", "number", Spelling(".", unit="m"))
    assert predicted([45, "45", "45 m"], wanted) == [45] * 3
    with pytest.raises(InvalidInputError, match=r"'45 mm'.*a number of m "):
        predicted(["45 mm"], wanted)


def test_times_are_moved_to_utc_for_a_column_that_was_read_so():
    saturday, friday = "2024-08-03T00:00:00+02:00", "2024-08-02T22:00:00Z"
    in_utc = wanted_by(load(column(["2024-01-01T10:00:00Z"])))
    paris = parquet({"x": [datetime(2024, 8, 3, tzinfo=ZoneInfo("Europe/Paris"))]})
    for wanted in (ColumnSpec("x", "date"), in_utc):
        assert predicted([saturday], wanted) == [friday]
        assert to_predict(paris, [wanted])[0]["x"] == [friday]
    assert predicted([saturday], wanted_by(load(column(["2024-01-01"])))) == ["2024-08-03"]


def test_a_year_may_come_before_a_months_name():
    cells = [f"24-Jan-{day:02}" for day in range(1, 29)]
    assert refusal(column(cells)).code == "ambiguous_date"
    table = load(column(cells), dates="ymd")
    assert table.columns["x"][0] == "2024-01-01"
    assert predicted(["99-Feb-03", "3 Feb 2024"], wanted_by(table)) == ["1999-02-03", "2024-02-03"]
    assert predicted(cells[:1], ColumnSpec("x", "date", Spelling(dates="ymd"))) == ["2001-01-24"]
    assert load(column(f"{day:02}-Jan-24" for day in range(1, 29))).columns["x"][1] == "2024-01-02"


@pytest.mark.parametrize(
    ("cells", "other"),
    [
        (["2024-08-03T00:00+02:00"], ColumnSpec("x", "date")),
        (["07:30"], ColumnSpec("x", "category")),
        (["1 kg", "2 kg"], ColumnSpec("x", "category")),
        (["1 kg", "2 kg"], ColumnSpec("x", "number", Spelling(".", unit="lb"))),
    ],
)
def test_a_dataset_is_refused_to_a_model_that_reads_its_cells_otherwise(cells, other):
    table = load(column(cells))
    table.description.check_readable([wanted_by(table)])
    with pytest.raises(InvalidInputError, match="types=x:category"):
        table.description.check_readable([other])
    load(column(cells), types={"x": "category"}).description.check_readable([other])
