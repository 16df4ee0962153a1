"""Whole jobs with each family: against statsmodels, and against themselves written otherwise."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pytest import approx

from service.descent.history import History
from service.evaluation.scoring import score
from service.evaluation.summary import summary
from tests.families.generated import design, every_log_link, every_name, generated, peer
from tests.fitting import ask, exact, fit, stored, warning


@every_name
@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_statsmodels(family, seed):
    table, options = generated(family, seed=seed, level=seed - 0.5)
    model = exact(table, **options)
    expected, found = peer(table, model), summary(model)
    assert_allclose(model.theta, expected.params, rtol=1e-9, atol=1e-11)
    assert_allclose(model.inference.std_errors, expected.bse, rtol=1e-7)
    assert_allclose(ask(model, table).predictions, expected.mu, rtol=1e-9)
    assert found["deviance"] == approx(expected.deviance, rel=1e-10)
    assert found["null_deviance"] == approx(expected.null_deviance, rel=1e-7)
    assert model.metrics["train"]["deviance"] == approx(2 * model.fit.cost)
    if family != "tweedie":
        assert found["log_likelihood"] == approx(expected.llf, rel=1e-9)
    if family in ("gamma", "tweedie"):
        assert model.dispersion == approx(expected.scale, rel=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_alpha_is_the_most_likely(seed):
    table, options = generated("negative_binomial", seed=seed)
    model = exact(table, **options)
    joint = sm.NegativeBinomial(table.y, design(table), exposure=table["size"])
    expected = joint.fit([*model.theta, 0.5], method="newton", tol=1e-12, disp=False)
    assert_allclose([*model.theta, model.dispersion], expected.params, rtol=1e-8)
    assert summary(model)["aic"] == approx(expected.aic)


def test_counts_that_vary_less_than_poissons_get_an_alpha_of_zero():
    table = generated("binomial")[0]
    table = table.assign(y=np.random.default_rng(0).binomial(8, 0.6, len(table)))
    model = exact(table, family="negative_binomial")
    assert model.dispersion == 0
    assert_allclose(model.theta, exact(table, family="poisson").theta)


@every_name
def test_units_and_order_change_nothing(family):
    table, options = generated(family)
    model = exact(table, **options)
    other = table.assign(x0=table.x0 * 1e6 + 3e9, x1=table.x1 * 1e-4)
    if family in ("gamma", "tweedie"):
        other["y"] *= 1e7
    if family != "binomial":
        other["size"] *= 365
    changed = exact(other.sample(frac=1, random_state=0)[other.columns[::-1]], **options)
    scales = {"x0": 1e6, "x1": 1e-4, "kind=b": 1, "kind=c": 1}
    for name, scale in scales.items():
        first, second = (
            (each.theta[at := each.terms.index(name)], each.inference.std_errors[at])
            for each in (model, changed)
        )
        assert first == approx(np.multiply(second, scale), rel=1e-8)


@every_name
def test_counts_stand_for_rows(family):
    table, options = generated(family, 200)
    counts = np.random.default_rng(0).integers(0, 4, 200)
    counted = exact(table.assign(n=counts), counts="n", **options)
    repeated = exact(table.loc[table.index.repeat(counts)], **options)
    assert_allclose(counted.theta, repeated.theta, rtol=1e-8)
    assert_allclose(counted.inference.std_errors, repeated.inference.std_errors, rtol=1e-8)
    assert counted.inference.figures == approx(repeated.inference.figures)


@every_log_link
@pytest.mark.parametrize("scale", [1, 1e4])
def test_weights_are_prior_weights_with_an_estimated_dispersion(family, scale):
    table, options = generated(family)
    weights = np.random.default_rng(0).integers(1, 6, len(table))
    model = exact(table.assign(w=weights * scale), weights="w", **options)
    expected = peer(table, model, var_weights=weights)
    assert_allclose(model.theta, expected.params, rtol=1e-8)
    assert_allclose(model.inference.std_errors, expected.bse, rtol=1e-7)


@every_name
@pytest.mark.parametrize("solver", ["gd", "sgd"])
def test_a_fixed_rate_reaches_the_optimum(family, solver):
    (table, options), history = generated(family, 300), History()
    model = exact(table, history=history, solver=solver, **options)
    best = exact(table, **options)
    assert model.fit.converged
    assert model.fit.cost == approx(best.fit.cost, rel=1e-8)
    assert_allclose(ask(model, table).predictions, ask(best, table).predictions, rtol=1e-3)


@every_name
@pytest.mark.parametrize("penalty", [{"l2": 30}, {"l1": 8}], ids=str)
def test_a_penalised_fit_balances_its_slopes(family, penalty):
    table, options = generated(family)
    model = exact(table, **options, **penalty)
    kind, x, sizes = model.target.family, design(table).to_numpy(), table["size"].to_numpy()
    y, weights = (table.y / sizes, sizes) if family == "binomial" else (table.y, np.ones(len(x)))
    scores = kind.link.score(ask(model, table).predictions)
    pulls = -(weights * kind.losses_and_slopes(y.to_numpy(float), scores)[1]) @ x
    assert pulls[0] == approx(0, abs=1e-6)
    for pull, theta in zip(pulls[3:], model.theta[3:], strict=True):
        if theta:
            expected = penalty.get("l2", 0) * theta + penalty.get("l1", 0) * np.sign(theta)
            assert pull == approx(expected, abs=1e-6)
        else:
            assert abs(pull) <= penalty["l1"]


@every_name
@pytest.mark.parametrize("penalty", [{}, {"l2": "auto"}, {"l1": "auto"}], ids=str)
def test_validation_and_scoring_use_the_denominator(family, penalty):
    table, options = generated(family, 1500)
    model = fit(table[:1000], **options, **penalty)
    new = score(model, stored(table[1000:].rename(columns=str.upper)))["metrics"]
    for metrics in (model.metrics["validation"], new):
        assert metrics["deviance"] == approx(model.metrics["train"]["deviance"], rel=0.2)
        assert metrics["predicted_total"] == approx(metrics["actual_total"], rel=0.12)
        assert metrics["deviance_explained"] > 0
    assert new["actual_total"] == approx(table.y[1000:].sum())


@every_name
def test_streamed_rows_give_the_same_model(family):
    table, options = generated(family)
    held, streamed = (fit(table, given={"memory_bytes": m}, **options) for m in (1e9, 1))
    assert_allclose(streamed.theta, held.theta, rtol=1e-9)
    assert streamed.metrics["validation"]["deviance"] == approx(
        held.metrics["validation"]["deviance"], rel=1e-3
    )


def test_an_explanation_adds_up_to_the_score_with_its_exposure():
    table, options = generated("poisson")
    rows = table[:5].assign(size=[0, 1, 2, 3, 4])
    found = ask(exact(table, **options), rows, explain=True)
    total = found.explanation.baseline + found.explanation.values.sum(axis=1)
    assert_allclose(np.exp(total), found.predictions)
    assert found.predictions[0] == 0
    assert found.contributions[2]["size"] == approx(np.log(2))


@every_log_link
def test_intervals_cover_new_rows(family):
    table, options = generated(family, 8000, level=3)
    low, high = ask(fit(table[:4000], **options), table[4000:], interval=0.9).intervals.T
    assert table.y[4000:].between(low, high).mean() == approx(0.9, abs=0.03)
    assert low.min() >= 0


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_only_overdispersed_counts_are_warned_of(family):
    table, options = generated(family)
    found = warning(exact(table, **options | {"family": "poisson"}), "overdispersed")
    assert (found is not None and "negative_binomial" in found.detail) == (family != "poisson")
    assert not warning(exact(table, **options), "overdispersed")
    robust = exact(table, **options | {"family": "poisson"}, errors="robust")
    assert not warning(robust, "overdispersed")
