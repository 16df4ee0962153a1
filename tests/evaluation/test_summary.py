import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from service.evaluation.summary import summary
from service.evaluation.terminal import summary_table
from tests.fitting import ask, exact, features, synthetic


def assert_agrees(found, peer):
    terms = pd.DataFrame(found["terms"])
    expected = {
        "estimate": peer.params,
        "std_error": peer.bse,
        "statistic": peer.tvalues,
        "p_value": peer.pvalues,
    }
    for field, values in expected.items():
        np.testing.assert_allclose(terms[field], np.ravel(values, "F"), rtol=1e-6)
    np.testing.assert_allclose(terms[["ci_low", "ci_high"]], peer.conf_int(), rtol=1e-6)
    assert (found["log_likelihood"], found["aic"], found["bic"]) == pytest.approx(
        (peer.llf, peer.aic, peer.bic)
    )


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [False, True])
def test_regression_agrees_with_statsmodels(intercept, weighted):
    table = synthetic(60, 3)
    weights = np.random.default_rng(1).uniform(0.01, 0.1, 60).round(4) if weighted else np.ones(60)
    x = sm.add_constant(features(table)) if intercept else features(table)
    peer = sm.WLS(table.y, x, weights).fit()
    found = summary(exact(table.assign(w=weights), weights="w", intercept=intercept))
    assert_agrees(found, peer)
    figures = (found["r2"], found["adjusted_r2"], found["f_statistic"])
    assert figures == pytest.approx((peer.rsquared, peer.rsquared_adj, peer.fvalue))


@pytest.mark.parametrize(("classes", "peer"), [(2, sm.Logit), (3, sm.MNLogit)])
def test_classification_agrees_with_statsmodels(classes, peer):
    table = synthetic(400, 3, classes)
    peer = peer(table.y, sm.add_constant(features(table))).fit()
    found = summary(exact(table))
    assert_agrees(found, peer)
    assert (found["deviance"], found["pseudo_r2"]) == pytest.approx((-2 * peer.llf, peer.prsquared))
    assert found["terms"][1]["odds_ratio"] == pytest.approx(np.exp(found["terms"][1]["estimate"]))


@pytest.mark.parametrize(
    ("classes", "options", "word"),
    [
        (0, {"l2": 1}, "penalty"),
        (0, {"learning_rate": 0.01, "iterations": 3}, "optimum"),
        (2, {"class_weight": "balanced"}, "class_weight"),
    ],
)
def test_figures_that_are_not_valid_are_null_with_a_reason(classes, options, word):
    found = summary(exact(synthetic(50, 2, classes), **options))
    assert {(term["std_error"], term["p_value"]) for term in found["terms"]} == {(None, None)}
    assert word in found["reason"]


def test_as_many_terms_as_rows_leave_no_noise_to_measure():
    found = summary(exact({"x": [1, 3], "y": [5, 9]}, task="regression"))
    assert [term["p_value"] for term in found["terms"]] == [None, None]
    assert "no more rows" in found["reason"]


def test_the_table_is_aligned_and_sends_a_terminal_no_commands():
    table = synthetic(50, 2, 2).rename(columns={"x0": "a\x1b[31mb"})
    lines = summary_table(exact(table)).splitlines()
    assert lines[0] == "Logistic regression of y on 50 rows: log-odds of 1 against 0"
    assert len({len(line) for line in lines[2:7]}) == 1
    assert lines[5].startswith(r"a\x1b[31mb")


def test_intervals_agree_with_statsmodels():
    table = synthetic(40, 2).assign(kind=list("abcd") * 10)
    x = sm.add_constant(pd.get_dummies(features(table), drop_first=True, dtype=float))
    expected = sm.OLS(table.y, x).fit().get_prediction(x).conf_int(obs=True, alpha=0.1)
    np.testing.assert_allclose(ask(exact(table), table, interval=0.9).intervals, expected)


@pytest.mark.parametrize("options", [{"l2": 30}, {"l1": 15}], ids=str)
def test_a_penalised_models_intervals_cover_new_rows(options):
    table = synthetic(4300, 30)
    low, high = ask(exact(table[:300], **options), table[300:], interval=0.9).intervals.T
    assert table.y[300:].between(low, high).mean() == pytest.approx(0.9, abs=0.03)


def test_a_model_with_no_term_left_still_gives_intervals():
    model = exact(synthetic(30, 2), l1=1e6, intercept=False)
    [(low, high)] = ask(model, [{"x0": 1, "x1": 1}], interval=0.9).intervals
    assert -low == high > 0
