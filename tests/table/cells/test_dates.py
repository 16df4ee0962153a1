import math

import numpy as np
import polars as pl
import pytest

from service.table.cells.column import Cells
from service.table.cells.dates import read_date, spell_date
from tests.table.tables import column, load, refusal

DAY = ["2024-01-31", "2024/1/31", "31.01.2024", "31/1/24", "1-31-2024", "31-Jan-24", "2024-JAN-31"]
DAY += ["31. 1. 24", "20240131T000000"]
DAY += ["31st January 2024", "Wed, Jan 31, 2024", "31JAN2024", "2024年1月31日", "2024-01-31 00:00"]
EVENING = ["2024-01-31T18:30:00", "2024-01-31 18:30:00.000Z", "2024-01-31T18:30+02:00"]
EVENING += ["20240131T183000Z", "20240131T1830", "20240131 183000", "20240131T183000-0500"]
EVENING += ["1/31/2024 6:30 PM", "2024-01-31 18:30:00 +0530", "Wed, 31 Jan 2024 18:30:00 GMT"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, "2024-01-31") for text in DAY),
        *((text, "2024-01-31T18:30:00Z") for text in EVENING),
        ("2024-03", "2024-03-01"),
        ("03/2024", "2024-03-01"),
        ("31JAN2024:18:30:00", "2024-01-31T18:30:00Z"),
        ("Sept 1999", "1999-09-01"),
        ("Jan-15", "2015-01-01"),
        ("31/12/69 12:00 am", "1969-12-31"),
    ],
)
def test_dates_are_read_as_people_write_them(text, expected):
    table = load(column([text]))
    assert (table.types[0], table.columns["x"]) == ("date", [expected])


@pytest.mark.parametrize("text", ["2023-02-29", "2024-13-01", "12:30", "May", "2024-01-01 24:30"])
def test_other_things_are_no_dates(text):
    assert all(map(math.isnan, read_date(text)))


def test_versions_are_dates_only_under_a_name_like_a_dates():
    assert load(column(["1.2.10", "13.1.24"])).types[0] == "category"
    assert load(column(["1.2.10", "13.1.24"], name="day")).columns["day"][1] == "2024-01-13"
    assert refusal("x,version\n01/02/2024,1.13.10\n").code == "ambiguous_date"


def test_bare_digits_are_dates_only_when_asked_for():
    assert load(column([20240131])).types[0] == "number"
    assert load(column([20240131, 1999]), types={"x": "date"}).columns["x"] == [
        "2024-01-31",
        "1999-01-01",
    ]


def test_timestamps_read_alike_in_a_column_and_alone():
    moments = np.random.default_rng(0).integers(-(2**51), 2**52, 1000).astype("datetime64[us]")
    texts = moments.astype(str).tolist()
    assert Cells(pl.Series(texts), ()).measures("dmy").tolist() == [read_date(t)[0] for t in texts]


def test_the_ends_of_the_calendar_can_be_spelled():
    assert [spell_date(read_date(text)[0]) for text in ("0001-01-01", "9999-12-31")] == [
        "0001-01-01",
        "9999-12-31",
    ]


def test_short_years_that_could_be_of_either_century_are_warned_of():
    table = load(column(["1/13/55", "2/3/39", "4/5/88"]))
    assert table.columns["x"] == ["1955-01-13", "2039-02-03", "1988-04-05"]
    assert table.warnings == {"assumed_century"}
    assert not load(column(["1/30/24", "2024-01-31", "12/31/1955", "1/2/99"])).warnings


def test_short_years_that_may_come_first_are_not_taken_for_days():
    cells = [f"24/01/{day:02}" for day in range(1, 29)]
    assert refusal(column(cells)).code == "ambiguous_date"
    assert load(column(cells), dates="ymd").columns["x"][-1] == "2024-01-28"
    assert load(column([f"{day}/01/24" for day in range(1, 29)])).columns["x"][-1] == "2024-01-28"


def test_the_ends_of_quarters_are_day_first():
    ends = [f"{day}/{year}" for year in range(10, 27) for day in ("31/03", "30/06", "31/12")]
    assert load(column(ends)).columns["x"][0] == "2010-03-31"


def test_a_month_and_two_digits_is_said_to_be_read_as_a_year():
    assert load(column(["Jan-01", "Jan-02"])).warnings == {"assumed_year"}
