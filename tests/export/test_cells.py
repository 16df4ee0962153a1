"""Hours, zones, measures and codes give the right prediction, in the service and its exports."""

from contextlib import closing
from dataclasses import replace
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest
from msgspec import structs
from pytest import approx

from service.export import to_sql
from tests.export.runtimes import TABLE, connect, load, run_sql
from tests.export.tables import answer, assert_same
from tests.fitting import exact, warned

HOURS = pd.date_range("1969-12-20", periods=720, freq="h")
LOAD = 100 + 60 * HOURS.hour.isin(range(8, 18)) + 20 * (HOURS.day_of_week == 5)


def kinds(model):
    return [getattr(term, "cycle", None) for term in model.plan.terms[1:]]


@cache
def hourly(pattern):
    table = pd.DataFrame({"at": HOURS.strftime(pattern), "y": LOAD})
    return exact(table), table[:200:7].to_dict("records")


def test_the_hour_of_a_date_is_a_term(agrees):
    model, rows = hourly("%Y-%m-%d %H:%M:%S")
    assert answer(model, rows).predictions == approx([row["y"] for row in rows])
    agrees(model, [*rows, {"at": None}])


def test_dates_with_no_time_have_no_hour():
    assert kinds(hourly("%Y-%m-%d")[0]) == ["weekday"]


def test_a_zoned_time_keeps_its_weekday_and_hour():
    model, rows = hourly("%Y-%m-%dT%H:%M:%S-08:00")
    assert answer(model, rows).predictions == approx([row["y"] for row in rows])
    assert_same(model, rows, *run_sql("sqlite", None, model, rows))


@pytest.mark.parametrize("dialect", ["postgres", "duckdb"])
def test_sql_refuses_a_type_that_has_lost_the_local_clock(dialect, postgres_url):
    model, _ = hourly("%Y-%m-%dT%H:%M:%S-08:00")
    rows = [{"at": "1970-01-03 09:00:00"}]
    assert run_sql(dialect, postgres_url, model, rows)[0] == approx([180])
    with closing(connect(dialect, postgres_url)) as database:
        load(database, dialect, rows, {"at": "TIMESTAMPTZ"})
        with pytest.raises((duckdb.Error, psycopg.Error), match="needs local times"):
            database.execute(to_sql(model, dialect, TABLE)).fetchall()


@pytest.mark.parametrize("intercept", [True, False])
def test_a_clock_has_a_slope_and_hours_that_do_not_repeat_it(agrees, intercept):
    table = pd.DataFrame({"at": HOURS.strftime("%H:%M:%S"), "y": 50 + 9 * (HOURS.hour % 5)})
    model, rows = exact(table, intercept=intercept), table[:24].to_dict("records")
    assert not warned(model, "collinear")
    assert answer(model, rows).predictions == approx(table.y[:24].tolist())
    agrees(model, [*rows, {"at": "17:30:15"}, {"at": None}])


@pytest.mark.parametrize("dialect", ["sqlite", "postgres", "duckdb"])
def test_sql_reads_units_and_bounds(dialect, request):
    cells = ["<1 kg", *(f"{n} kg" for n in range(2, 9))]
    model = exact({"x": cells, "y": np.arange(1, 9) * 2})
    url = dialect == "postgres" and request.getfixturevalue("postgres_url")
    for given in (["4.5 kg", "<1kg", ">= 7", "3"], [4.5, 1.0, 7.0, 3.0]):
        found, _ = run_sql(dialect, url, model, [{"x": cell} for cell in given])
        assert found == approx([9, 2, 14, 6])


@cache
def coded():
    return exact({"x": ["02139", "007", "07", "10001"] * 3, "y": [900, 100, 200, 400] * 3})


def test_a_number_matches_the_only_level_that_it_could_be(agrees):
    rows = [{"x": 2139.0}, {"x": 7.0}, {"x": 10001.0}]
    assert answer(coded(), rows).predictions == approx([900, 400, 400])
    agrees(coded(), rows)


def test_a_model_stored_without_that_rule_does_not_gain_it():
    numbers, levels = coded().plan.terms
    terms = [numbers, structs.replace(levels, matches_numbers=False)]
    stored = replace(coded(), plan=structs.replace(coded().plan, terms=terms))
    assert answer(stored, [{"x": 2139}]).predictions == approx([400])
