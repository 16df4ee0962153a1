import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from tests.fitting import ask, exact, synthetic, warned, warning


def test_terms_follow_the_columns_and_products_come_last():
    table = synthetic(90, 2).assign(kind=["b", "A", "c"] * 30)[["x0", "kind", "x1", "y"]]
    model = exact(table, degree=2)
    assert model.terms == ["intercept", "x0", "kind=b", "kind=c", "x1", "x0^2", "x0*x1", "x1^2"]
    peer = smf.ols("y ~ x0 + kind + x1 + I(x0**2) + I(x0*x1) + I(x1**2)", table).fit(method="qr")
    assert model.theta == pytest.approx(
        peer.params.iloc[[0, 3, 1, 2, 4, 5, 6, 7]].tolist(), rel=1e-6
    )


def test_numbers_as_levels_sort_by_value():
    model = exact({"size": [10, 9, 2] * 4, "y": [7, 4, 1] * 4}, types={"size": "category"})
    assert (model.terms, model.theta) == (
        ["intercept", "size=9", "size=10"],
        pytest.approx([1, 3, 6]),
    )
    assert ask(model, [{"size": 10.0}, {"size": "9"}], strict=True).predictions == pytest.approx(
        [7, 4]
    )


def test_with_no_intercept_the_first_category_keeps_every_level():
    model = exact({"kind": list("abc") * 2, "y": [1, 5, 7] * 2}, intercept=False)
    assert model.theta == pytest.approx([1, 5, 7])


def test_booleans_are_one_term():
    model = exact({"member": [True, False] * 3, "x": range(6), "y": [5, 1, 7, 3, 9, 5]})
    assert (model.terms[1], model.theta) == ("member=true", pytest.approx([0, 5, 1], abs=1e-12))


def test_a_missing_number_gets_the_mean_and_a_flag():
    model = exact({"x": [1, 2, 6, None, None], "y": [3, 5, 13, 20, 22]})
    assert (model.terms, model.theta) == (
        ["intercept", "x", "x=(missing)"],
        pytest.approx([1, 2, 14]),
    )
    assert ask(model, [{"x": None}]).predictions == pytest.approx([21])


def test_a_missing_level_is_a_level():
    model = exact({"kind": ["a", "b", None] * 2, "y": [1, 2, 9] * 2})
    assert model.terms == ["intercept", "kind=b", "kind=(missing)"]
    assert ask(model, [{"kind": None}]).predictions == pytest.approx([9])


def test_rows_without_a_target_or_with_a_hole_are_left_out_and_counted():
    table = {"x": [1, 2, 3, None, 5], "y": [3, 5, 7, 0, None]}
    assert "1 of 5" in warning(exact(table), "rows_left_out").detail
    dropped = exact(table, missing="drop")
    assert "2 of 5" in warning(dropped, "rows_left_out").detail
    assert dropped.theta == pytest.approx([1, 2])


def test_rare_levels_are_pooled_once_there_are_many():
    shops = ["north"] * 200 + ["south"] * 200 + [f"kiosk {i // 2}" for i in range(300)]
    model = exact({"shop": shops, "y": [1] * 200 + [2] * 200 + [9] * 300})
    assert model.terms == ["intercept", "shop=south", "shop=(other)"]
    assert ask(model, [{"shop": "kiosk 7"}], strict=True).predictions == pytest.approx([9])


def test_dates_give_a_trend_and_the_cycles_that_they_can_support():
    days = pd.date_range("2021-01-01", periods=800)
    y = 0.5 * np.arange(800) + 10 * (days.day_of_week == 5) + 30 * (days.month == 12)
    model = exact({"day": days, "y": y})
    theta = dict(zip(model.terms, model.theta, strict=True))
    assert [theta[t] for t in ("day", "day:weekday=Sat", "day:month=Dec")] == pytest.approx(
        [0.5, 10, 30]
    )
    assert ask(model, [{"day": "2023-12-02"}]).predictions == pytest.approx([0.5 * 1065 + 40])
    assert len(exact({"day": days[:200], "y": y[:200]}).terms) == 8
    assert exact({"day": days[:30], "y": y[:30]}).terms == ["intercept", "day"]


def test_identifiers_are_left_out_unless_asked_for():
    table = synthetic(60, 1).assign(
        id=range(60), code=[f"K{i:03}" for i in range(60)], year=range(1950, 2010)
    )
    model = exact(table)
    assert (warned(model, "identifier"), model.terms[1:]) == ({"id", "code"}, ["x0", "year"])
    assert exact(table, features=["ID"]).terms == ["intercept", "id"]


def test_a_table_of_many_blocks_gives_the_model_of_one_pass_in_pandas():
    table = synthetic(150_000, 8)
    table["kind"] = np.where(table.index < 140_000, "early", "late")
    table.loc[100_000::7, "x1"] = np.nan
    filled = table.assign(x1=table.x1.fillna(table.x1.mean()), hole=table.x1.isna() * 1)
    peer = smf.ols("y ~ kind + x0 + x1 + hole + x2 + x3 + x4 + x5 + x6 + x7", filled).fit().params
    for memory_bytes in (1e12, 1e6):
        model = exact(table, given={"memory_bytes": memory_bytes})
        assert model.theta == pytest.approx([peer.iloc[0], *peer.iloc[2:], peer.iloc[1]], rel=1e-7)
