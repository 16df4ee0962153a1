"""Tables with categories, where each method must reach the same optimum in few steps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.special import expit

from tests.fitting import ask, exact, fit, warned


def shops(rows, count, seed=0):
    """Each shop lies in one region, so the two columns are collinear."""
    random = np.random.default_rng(seed)
    shop, x = random.permutation(rows) % count, random.normal(size=rows)
    table = pd.DataFrame({"x": x, "shop": [f"s{n}" for n in shop]})
    table["region"] = [f"r{n % 7}" for n in shop]
    return table, x + random.normal(size=count)[shop], random


def slopes_by(table, column, errors):
    return pd.DataFrame(errors).groupby(table[column]).sum().to_numpy()


@pytest.mark.parametrize("columns", [["x", "shop", "region"], ["x", "shop"], ["shop"]])
def test_least_squares_on_thousands_of_levels_takes_a_step_or_two(columns):
    table, scores, random = shops(12_000, 1600)
    y = scores + random.normal(size=len(table))

    model = exact(table[columns].assign(y=y))

    errors = ask(model, table).predictions - y
    assert model.fit.converged
    assert model.fit.iterations <= 2
    assert_allclose(slopes_by(table, "shop", errors), 0, atol=1e-6)
    assert "x" not in columns or errors @ table.x == approx(0, abs=1e-6)


def test_a_ridge_on_thousands_of_levels_balances_each_levels_errors():
    table, scores, random = shops(12_000, 1600)
    y = (random.random(len(table)) < expit(scores)).astype(int)

    model = exact(table.assign(y=y), l2=0.05)

    sums = pd.Series(ask(model, table).probabilities[:, 1] - y).groupby(table.shop).sum()
    theta = pd.Series(model.theta, model.terms).filter(like="shop=")
    assert model.fit.iterations < 40
    assert_allclose(sums[theta.index.str.removeprefix("shop=")], -0.05 * theta, atol=1e-4)


@pytest.mark.parametrize(("classes", "most_steps"), [(4, 25), (18, 70)], ids=["exact", "wide"])
def test_softmax_on_levels_balances_each_levels_errors(classes, most_steps):
    table, _, random = shops(9000, 90)
    effects = 2 * random.normal(size=(90, classes))[table.shop.str[1:].astype(int)]
    y = (effects + random.gumbel(size=effects.shape)).argmax(axis=1)

    model = exact(table.assign(y=[f"c{k:02}" for k in y]), l2=1)

    errors = pd.DataFrame(ask(model, table).probabilities - np.eye(classes)[y])
    theta = pd.DataFrame(model.theta.T, model.terms).filter(like="shop=", axis=0)
    sums = errors.groupby(table.shop).sum().loc[theta.index.str.removeprefix("shop=")]
    assert model.fit.iterations < most_steps
    assert_allclose(sums, -theta, atol=1e-4)


@pytest.mark.parametrize("rows", [3000, 120_000], ids=["whole", "from a sample"])
@pytest.mark.parametrize("has_one_sided_level", [False, True])
def test_collinear_levels_share_their_effect_evenly(rows, has_one_sided_level):
    table, scores, random = shops(rows, 12)
    table["y"] = random.random(rows) < expit(scores)
    table = table.drop(columns="region").assign(twin=table.shop)
    if has_one_sided_level:
        table.loc[table.shop == "s5", "y"] = False

    theta = pd.Series((model := exact(table)).theta, model.terms)

    assert warned(model, "collinear") == {"shop", "twin"}
    assert_allclose(theta.filter(like="shop="), theta.filter(like="twin="), atol=1e-7)


def test_levels_that_rule_out_a_class_in_most_rows_get_a_ridge():
    table, scores, random = shops(3000, 10)
    y = np.where(scores + random.logistic(size=3000) > 0, "a", "b")
    y[table.shop.isin(["s1", "s2"]) & (random.random(3000) < 0.3)] = "c"

    model = fit(table[["x", "shop"]].assign(y=y), validation="none")

    assert (model.fit.l2, model.fit.converged) == (1, True)
    assert warned(model, "separation") == {"shop"}


def test_a_default_job_with_no_penalty_is_validated_as_the_textbook_fit():
    table, scores, random = shops(600, 12)
    table = table[["x", "shop"]].assign(y=scores + random.normal(size=600))

    default, textbook = fit(table), fit(table, l2=0)

    assert default.fit.l2 == 0
    assert default.metrics["validation"]["rmse"] == approx(textbook.metrics["validation"]["rmse"])


def test_a_faint_ridge_on_many_classes_of_text_has_a_falling_learning_curve():
    random, classes, size = np.random.default_rng(0), 12, 3000
    y, chances = random.integers(classes, size=600), 1 / np.arange(1, size + 1)
    drawn = random.choice(size, (600, 30), p=chances / chances.sum())
    own = np.array([random.permutation(size) for _ in range(classes)])[y[:, None], drawn]
    words = np.array(["".join(random.choice([*"etaoinshrd"], 7)) for _ in range(size)])
    texts = map(" ".join, words[np.where(random.random(drawn.shape) < 0.2, own, drawn)])

    model = fit({"text": [*texts], "y": [f"c{k}" for k in y]}, l2=1e-4, validation={"holdout": 0.3})

    costs = model.diagnosis["learning_curve"]["validation"]
    assert model.fit.iterations < 60
    assert costs == sorted(costs, reverse=True)
    assert costs[1] < np.log(classes)


@pytest.mark.parametrize("seed", range(4))
def test_one_sided_levels_among_collinear_ones_are_predicted_on_their_side(seed):
    table, scores, random = shops(600, 14, seed)
    y = random.random(600) < expit(scores / 2)
    never, always = table.shop.isin(["s0", "s7", "s3"]), table.shop == "s5"
    table["y"] = (y & ~never) | always

    model = exact(table)

    chances = ask(model, table).probabilities[:, 1]
    assert np.abs(model.theta).max() < 10
    assert chances[never].mean() < 0.15
    assert chances[always].mean() > 0.85


def test_the_units_of_a_cost_do_not_change_how_collinear_levels_share_its_effect():
    table, scores, random = shops(2000, 21)
    table["region"] = table.region.replace("r0", "r9")  # The two references now differ.
    costs = random.gamma(5, np.exp(scores / 3))

    euros, cents = (exact(table.assign(y=costs * unit), family="gamma") for unit in (1, 100))

    assert_allclose(cents.theta[1:], euros.theta[1:], atol=1e-7)
