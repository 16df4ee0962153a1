import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge

from service.blocks import Threads
from service.descent import mean_loss
from tests.fitting import ask, exact, features, standardised, synthetic


@pytest.mark.parametrize("standardize", [True, False])
def test_ridge_equals_scikit_learns(standardize):
    table = synthetic(100, 5)
    x = standardised(table) if standardize else features(table)
    slopes = Ridge(7, solver="svd").fit(x, table.y).coef_ / (
        features(table).std() if standardize else 1
    )
    assert exact(table, l2=7, standardize=standardize).theta[1:] == pytest.approx(
        list(slopes), rel=1e-9
    )


@pytest.mark.parametrize(
    ("rows", "width", "l2"), [(300, 12, 0), (300, 12, 20), (30, 80, 0), (30, 80, 1)]
)
def test_l1_gives_the_exact_zeros_of_scikit_learn(rows, width, l2):
    table, l1 = synthetic(rows, width), rows / 12
    peer = ElasticNet((l1 + l2) / rows, l1_ratio=l1 / (l1 + l2), tol=1e-14, max_iter=10**6)
    slopes = peer.fit(standardised(table), table.y).coef_ / features(table).std()
    model = exact(table, l1=l1, l2=l2)
    assert 0 < np.count_nonzero(slopes) < width
    assert model.theta[1:] == pytest.approx(list(slopes), rel=1e-7, abs=0)


@pytest.mark.parametrize("seed", range(12))
def test_l1_meets_the_conditions_of_an_optimum(seed):
    random = np.random.default_rng(seed)
    classes, l1 = [2, 3, 0][seed % 3], 10 ** random.uniform(-2, 1)
    rows, width = [(40, 100), (300, 10), (30_000, 6), (60, 1600)][seed % 4]
    table = synthetic(rows, width, classes, seed)
    table["x1"] = table.x0
    model = exact(table, l1=l1)
    theta = np.atleast_2d(model.theta)
    scores = theta[:, :1] + theta[:, 1:] @ features(table).to_numpy().T
    if classes == 3:
        errors = softmax(scores, axis=0) - pd.get_dummies(table.y).to_numpy().T
    else:
        errors = (expit(scores) if classes else scores) - table.y.to_numpy()
    slopes, used = errors @ standardised(table).to_numpy() / l1, theta[:, 1:] != 0
    assert model.fit.converged
    np.testing.assert_allclose(slopes[used], -np.sign(theta[:, 1:][used]), atol=1e-3)
    assert np.abs(slopes).max() < 1.001


def test_l1_on_powers_zeroes_the_users_own_terms():
    x = np.linspace(1, 9, 60)
    model = exact({"x": x, "y": x**3}, degree=3, l1=20)
    assert model.theta[1] == 0
    assert model.theta[3] > 0


@pytest.mark.parametrize("rows", [300, 30_000])
@pytest.mark.parametrize("l2", [0, 4])
def test_softmax_equals_scikit_learns(l2, rows):
    table = synthetic(rows, 3, 4)
    peer = LogisticRegression(alpha=l2, solver="newton-cg", tol=1e-13)
    peer.fit(standardised(table), table.y)
    model = exact(table, l2=l2)
    np.testing.assert_allclose(
        model.theta[:, 1:], peer.coef_ / features(table).std().to_numpy(), 1e-6
    )
    expected = peer.predict_proba(standardised(table)[:50])
    np.testing.assert_allclose(ask(model, table[:50]).probabilities, expected, atol=1e-8)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_thousands_of_levels(classes):
    table = synthetic(20_000, 2, classes).assign(shop=[f"s{i % 1700:04}" for i in range(20_000)])
    x = pd.concat(
        [standardised(table.drop(columns="shop")), pd.get_dummies(table.shop, drop_first=True)],
        axis=1,
    )
    x = x.astype(pd.SparseDtype(float, 0)).sparse.to_coo().tocsr()
    peer = (
        LogisticRegression(alpha=2, solver="newton-cg", tol=1e-10)
        if classes
        else Ridge(2, tol=1e-12)
    )
    peer.fit(x, table.y)
    found = ask(model := exact(table, l2=2), table[:50])
    assert model.fit.converged
    if classes:
        np.testing.assert_allclose(found.probabilities, peer.predict_proba(x[:50]), atol=1e-5)
    else:
        np.testing.assert_allclose(found.predictions, peer.predict(x[:50]), atol=1e-5)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(
    "options", [{}, {"l2": 3, "degree": 2}, {"learning_rate": 0.2, "iterations": 9}], ids=str
)
def test_a_count_stands_for_that_many_rows(options, classes):
    table = synthetic(120, 2, classes).assign(kind=list("abc") * 40)
    table.loc[::9, "x0"] = np.nan
    counts = np.random.default_rng(0).integers(0, 4, 120)
    weighted = exact(table.assign(w=counts), counts="w", **options)
    repeated = exact(table.loc[table.index.repeat(counts)], **options)
    np.testing.assert_allclose(weighted.theta, repeated.theta, rtol=1e-7)
    assert weighted.inference.std_errors == pytest.approx(repeated.inference.std_errors)
    for name in {"rmse", "auc", "f1"} & weighted.metrics["train"].keys():
        assert weighted.metrics["train"][name] == pytest.approx(repeated.metrics["train"][name])


def test_balanced_classes_weigh_the_fit_but_not_the_metrics():
    table = synthetic(400, 3, 2)
    table = table[(table.y == 0) | (table.index % 4 == 0)]
    peer = LogisticRegression(alpha=1, class_weight="balanced", solver="newton-cg", tol=1e-13)
    x = standardised(table)
    model = exact(table, class_weight="balanced", l2=1)
    np.testing.assert_allclose(
        ask(model, table).probabilities, peer.fit(x, table.y).predict_proba(x), 1e-7
    )
    assert model.metrics["train"]["accuracy"] == pytest.approx(peer.score(x, table.y))


def test_many_classes_leave_chances_to_cancel_inside_a_block(monkeypatch):
    table, chances, errors = synthetic(900, 3, classes=4), [], []
    for work in (2**33, 2**14):
        monkeypatch.setattr(mean_loss, "MAX_UNINTERRUPTED_WORK", work)
        calls = itertools.count()
        model = exact(table, given={"runner": Threads(calls.__next__)})
        chances.append(next(calls))
        errors.append(model.inference.std_errors)
    assert chances[1] > chances[0] + 10
    assert errors[1] == pytest.approx(errors[0], rel=1e-10)
