"""A level that separates is held back alone. The other terms are those of a fit without it."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from service.evaluation.summary import summary
from tests.fitting import ask, fit, synthetic, warning


def terms(model):
    return pd.DataFrame(summary(model)["terms"]).set_index("term")


def with_rare(classes=2, rows=3):
    table = synthetic(600, 2, classes).assign(plan=["basic", "pro"] * 300)
    return table, table.index[table.y == 1][:rows]


def assert_others_equal_a_fit_without(rare, table, model):
    rest = table.drop(rare)
    x = sm.add_constant(rest[["x0", "x1"]].assign(**{"plan=pro": (rest.plan == "pro") * 1.0}))
    peer = sm.Logit(rest.y, x).fit(disp=False)
    found = terms(model).loc[["x0", "x1"]]
    np.testing.assert_allclose(found.estimate, peer.params[found.index], rtol=1e-7)
    np.testing.assert_allclose(found.std_error.astype(float), peer.bse[found.index], rtol=1e-6)
    np.testing.assert_allclose(ask(model, rest).probabilities[:, 1], peer.predict(x), atol=1e-8)
    assert summary(model)["deviance"] == pytest.approx(-2 * peer.llf)
    assert (model.fit.l2, model.fit.converged) == (0, True)


@pytest.mark.parametrize("level", ["zeta", "alpha", None], ids=["last", "reference", "blank"])
def test_a_rare_level_is_named_with_its_rows(level):
    table, rare = with_rare()
    table.loc[rare, "plan"] = level
    model = fit(table)
    assert_others_equal_a_fit_without(rare, table, model)
    detail = warning(model, "separation").detail
    assert f"plan={level or '(missing)'}" in detail
    assert "3 rows" in detail


def test_one_blank_number_is_held_back():
    table, rare = with_rare(rows=1)
    table.loc[rare, "x0"] = np.nan
    model = fit(table)
    assert_others_equal_a_fit_without(rare, table, model)
    assert terms(model).std_error.isna().to_dict() == {
        name: name == "x0=(missing)" for name in terms(model).index
    }


@pytest.mark.parametrize("values", [(0, 1), (1, 0), (2, 7)], ids=str)
def test_a_number_with_two_values_is_held_back(values):
    table, rare = with_rare()
    table["flag"] = np.where(table.index.isin(rare), *values)
    assert_others_equal_a_fit_without(rare, table, fit(table))


def test_a_held_back_level_leans_its_way_without_being_certain():
    table, rare = with_rare()
    table.loc[rare, "plan"] = "zeta"
    model = fit(table)
    held, usual = (
        ask(model, table.loc[rare].assign(plan=plan)).probabilities[:, 1]
        for plan in ("zeta", "basic")
    )
    assert (usual < held).all()
    assert 0 < terms(model).estimate["plan=zeta"] < 3


def test_several_classes_hold_back_a_level_that_has_only_one():
    table, rare = with_rare(classes=3)
    table.loc[rare, "plan"] = "zeta"
    model, rest = fit(table), table.drop(rare)
    without = fit(rest, l2=0)
    np.testing.assert_allclose(
        ask(model, rest).probabilities, ask(without, rest).probabilities, atol=1e-8
    )
    errors = [terms(each).loc["x0"].std_error.astype(float) for each in (model, without)]
    np.testing.assert_allclose(*errors, rtol=1e-6)
