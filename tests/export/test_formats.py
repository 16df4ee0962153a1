"""ONNX and each dialect of SQL predict what the service predicts."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

from service.errors import InvalidInputError
from service.export import DIALECTS, to_onnx, to_sql
from service.table import Spelling
from tests.export.runtimes import TABLE, connect, load, run_sql
from tests.export.tables import answer, assert_same, random_case
from tests.fitting import articles, exact, fit, synthetic

case = cache(random_case)
QUICK = {"l2": 1, "validation": "none"}
ROUGH = {"solver": "gd", "iterations": 3, **QUICK}


def with_last_term(model, **changes):
    *others, last = model.plan.terms
    terms = [*others, structs.replace(last, **changes)]
    return replace(model, plan=structs.replace(model.plan, terms=terms))


@pytest.mark.parametrize("seed", range(28))
def test_any_plan_predicts_the_same(agrees, seed):
    agrees(*case(seed))


@cache
def many_levels():
    shops = [f"shop {number % 3000}" for number in range(15_000)]
    table = synthetic(15_000, 1, classes=3).assign(shop=shops)
    return fit(table, features=["x0", "shop"], **ROUGH), table[::400].to_dict("records")


@cache
def many_terms():
    table = synthetic(50, 24)
    return fit(table, degree=3, **ROUGH), table[:5].to_dict("records")


@cache
def many_columns():
    table = synthetic(30, 900).astype(object)
    table.iloc[0, :-1] = None
    return fit(table, **ROUGH), table[:3].to_dict("records")


@cache
def many_classes():
    table = synthetic(600, 2).assign(y=[f"c{number % 200}" for number in range(600)])
    return fit(table, **ROUGH), table[:5].to_dict("records")


@pytest.mark.parametrize("large", [many_levels, many_terms, many_columns, many_classes])
def test_a_large_model_fits_in_every_system(agrees, large):
    model, rows = large()
    assert model.theta.size >= 600
    agrees(model, rows)


@pytest.mark.parametrize("classes", [2, 3])
def test_certainty_neither_overflows_nor_underflows(agrees, classes):
    rows = [{"x0": x} for x in (-1e200, -1e7, 0.0, 1e7, 1e200)]
    agrees(fit(synthetic(200, 1, classes), **QUICK), rows)


def test_a_power_of_a_tiny_number_is_zero(agrees):
    x = np.linspace(-1, 1, 41)
    rows = [{"x": x} for x in (5e-324, 1e-200, 1e-17, 1e-9, 0.5)]
    agrees(fit({"x": x, "y": np.cos(3 * x) + x}, degree=20, **QUICK), rows)


@pytest.mark.parametrize("threshold", [0, 0.5, 1])
def test_a_probability_at_the_threshold_is_positive(run, threshold):
    model = fit({"x": [-2, -1, 1, 2], "y": list("nnyy")}, intercept=False, **QUICK)
    rows = [{"x": -1e4}, {"x": 0.0}, {"x": 1e4}]
    expected = {0: "yyy", 0.5: "nyy", 1: "nny"}[threshold]
    assert run(replace(model, threshold=threshold), rows)[0] == list(expected)


def test_every_day_falls_in_its_month_and_weekday(agrees):
    days = pd.date_range("2020-01-01", periods=800).strftime("%Y-%m-%d")
    model = exact({"day": days, "y": np.random.default_rng(0).normal(size=800)})
    assert [term.cycle for term in model.plan.terms[1:]] == ["month", "weekday"]
    starts = [
        np.datetime64(f"{y}-{m:02}-01") for y in (1900, 1969, 2000, 2100) for m in range(1, 13)
    ]
    ends = ((np.timedelta64(0, "D"), "00:00:00"), (np.timedelta64(1, "D"), "23:59:59"))
    agrees(model, [{"day": f"{start - back} {time}"} for start in starts for back, time in ends])


def test_the_words_for_missing_in_training_stay_missing(agrees):
    table = {"x": [1, 2, None, 5, 3], "c": ["a", "b", None, "a", "b"], "y": [1, 3, 9, 4, 2]}
    model = fit(pd.DataFrame(table).assign(day=[f"2024-01-0{n}" for n in (1, 5, 2, 9, 3)]), **QUICK)
    na = ("-999", "unknown", "2999-12-31")
    columns = [replace(c, spelling=Spelling(c.spelling.decimal, na=na)) for c in model.wanted]
    model = replace(model, plan=structs.replace(model.plan, columns=columns))
    rows = [{"x": -999.0, "c": "unknown", "day": "2999-12-31"}]
    assert [notice.code for notice in answer(model, rows).warnings] == ["missing_value"] * 3
    agrees(model, rows)


def test_a_number_as_a_level_is_matched_to_the_last_bit(agrees):
    levels = [96.414161, -48.907667, -2.414798, 0.1]
    model = exact({"c": levels * 2, "y": [1, 5, 2, 9, 2, 6, 3, 8]}, types={"c": "category"})
    agrees(model, [{"c": level} for level in levels])


def test_a_nul_in_a_level_stays_text(agrees, form):
    model = exact({"c": ["a", "a_b", "a", "a_b", "z"], "y": [1, 5, 2, 7, 0]})
    rows = [{"c": "a"}, {"c": "ab"}]
    if form != "postgres":
        rows += [{"c": "a\0b"}, {"c": "a\0c"}]
    agrees(with_last_term(model, levels=["a", "a\0b", "z"]), rows)


def test_a_nul_that_sql_cannot_hold_is_refused():
    model = fit({"x": [1, 2, 3, 4], "y": list("abab")}, **QUICK)
    model = replace(model, target=structs.replace(model.target, classes=["a", "b\0c"]))
    assert run_sql("sqlite", None, model, [{"x": 9.0}])[0] == ["b\0c"]
    with pytest.raises(InvalidInputError, match="Postgres cannot hold the NUL"):
        to_sql(model, "postgres", "t")
    with pytest.raises(InvalidInputError, match="cannot hold a NUL"):
        to_sql(model, "sqlite", "t\0")


def test_text_is_refused_by_name(run):
    with pytest.raises(InvalidInputError, match=r"into words .* 'story'"):
        run(fit(articles(60), **QUICK), [{"story": "bank"}])


def test_onnx_refuses_a_feature_named_as_an_output():
    with pytest.raises(InvalidInputError, match="output named 'predictions'"):
        to_onnx(exact({"predictions": [1, 2, 4], "y": [1, 2, 3]}))


def test_more_levels_than_can_be_listed_are_refused(run):
    model = exact({"c": list("abab"), "y": [1, 5, 2, 7]})
    with pytest.raises(InvalidInputError, match="limit is 500,000"):
        run(with_last_term(model, pooled=list(map(str, range(500_000)))), [{"c": "a"}])


def test_sql_refuses_more_columns_than_the_database_allows():
    with pytest.raises(InvalidInputError, match="Postgres allows 1,664"):
        to_sql(many_columns()[0], "postgres", "t", keep=[f"k{n}" for n in range(800)])


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql_carries_chosen_columns_through(dialect, postgres_url):
    model = exact({"x": [1, 2, 3], "y": [3, 5, 7]})
    with closing(connect(dialect, postgres_url)) as database:
        load(database, dialect, [{"x": 10, "score0": "id"}], {"x": "INTEGER", "score0": "TEXT"})
        schema = "public" if dialect == "postgres" else "main"
        result = database.execute(to_sql(model, dialect, TABLE, schema, keep=["score0", "x"]))
        assert [column[0] for column in result.description] == ["score0", "x", "prediction"]
        assert result.fetchall() == [("id", 10, pytest.approx(21))]


def test_a_moment_with_a_zone_is_read_in_utc(postgres_url):
    model = exact({"at": [f"2024-01-0{day}T00:00Z" for day in (1, 2, 4)], "y": [0, 24, 72]})
    for dialect in DIALECTS:
        with closing(connect(dialect, postgres_url)) as database:
            load(database, dialect, [{"at": "2024-01-01 12:00:00+02:00"}], {"at": "TIMESTAMPTZ"})
            found = database.execute(to_sql(model, dialect, TABLE)).fetchall()
        assert found == [(pytest.approx(10),)], dialect


@pytest.mark.parametrize(
    ("cells", "outcome"),
    [
        ({"x": "1,200", "day": "2024-01-01"}, "not a number: 1,200"),
        ({"x": 1, "day": "02/01/2024"}, "not an ISO date: 02/01/2024"),
        ({"x": 1, "day": 2024}, "not an ISO date: 2024"),
        ({"day": "2024-01-01"}, "no such column"),
        ({"x": " 2.5", "day": ""}, None),
        ({"x": "", "day": "2024-01-03"}, None),
    ],
)
def test_sqlite_never_guesses_at_a_cell(cells, outcome):
    days = ["2024-01-01", "2024-01-02", "2024-01-09", "2024-01-04"]
    model = exact({"x": [1, 4, 2, 8], "day": days, "y": [1, 2, 3, 5]})
    with closing(connect("sqlite")) as database:
        load(database, "sqlite", [cells], dict.fromkeys(cells, ""))
        select = partial(database.execute, to_sql(model, "sqlite", TABLE))
        if outcome is None:
            assert_same(model, [cells], select().fetchone())
        else:
            with pytest.raises(sqlite3.OperationalError, match=outcome):
                select()


@pytest.mark.parametrize("dialect", ["postgres", "duckdb"])
@pytest.mark.parametrize(("no", "yes"), [("No", "Yes"), ("f", "t")])
def test_yes_and_no_may_have_been_loaded_as_booleans(dialect, no, yes, postgres_url):
    model = exact({"paid": [no, yes] * 3, "y": [1, 3] * 3})
    with closing(connect(dialect, postgres_url)) as database:
        load(database, dialect, [{"paid": False}, {"paid": True}], {"paid": "BOOLEAN"})
        found = database.execute(to_sql(model, dialect, TABLE)).fetchall()
    assert [row[0] for row in found] == pytest.approx([1, 3])
