from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import log_loss, mean_tweedie_deviance

from service.errors import InvalidInputError
from service.evaluation.comparison import Pairs, compare
from service.model.rows import UNWEIGHTED, Weighting
from tests.fitting import ask, exact, stored


def table(rows, seed):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, rows))
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "y": 1 + random.poisson(np.exp(1 + x / 2 + z / 4)),
            "left": np.where(random.logistic(size=rows) < 2 * x + z, "yes", "no"),
            "w": random.uniform(0.1, 3, rows),
            "n": random.integers(0, 4, rows),
        }
    )


OLD, NEW = table(400, 0), table(300, 1)


def fitted(features=("x", "z"), **options):
    return exact(OLD, features=list(features), **options)


def test_it_is_a_paired_t_interval_whichever_class_is_positive():
    ours, theirs = fitted(["x"], target="left", positive="no"), fitted(target="left")
    found = compare(ours, theirs, stored(NEW), UNWEIGHTED, level=0.9)

    def losses(model):
        chances = ask(model, NEW).probabilities
        return -np.log(chances[np.arange(len(NEW)), NEW.left.map(list(model.classes).index)])

    expected = stats.ttest_rel(losses(ours), losses(theirs)).confidence_interval(0.9)
    assert (found["ci_low"], found["ci_high"]) == approx(tuple(expected), rel=1e-9)
    assert found["against_loss"] == approx(log_loss(NEW.left, ask(theirs, NEW).probabilities))
    assert found["loss"] == "log_loss"


def test_rounding_makes_neither_of_two_equal_models_better():
    model = fitted()
    twin = replace(model, coefficients=np.nextafter(model.coefficients, np.inf))
    found = compare(model, twin, stored(NEW.assign(y=NEW.y + 50)), UNWEIGHTED)
    assert found["ci_low"] <= 0 <= found["ci_high"]


@pytest.mark.parametrize(
    ("first", "second", "power", "name"),
    [
        ("gaussian", "gaussian", 0, "half_squared_error"),
        ("gaussian", "gamma", 0, "half_squared_error"),
        ("poisson", "gamma", 1, "half_poisson_deviance"),
        ("negative_binomial", "tweedie", 1, "half_poisson_deviance"),
        ("gamma", "tweedie", 1.5, "half_tweedie_deviance"),
        ("gamma", "gamma", 2, "half_gamma_deviance"),
    ],
)
def test_families_are_judged_by_one_loss_in_either_order(first, second, power, name):
    models, new = [fitted(["x"], family=first), fitted(family=second)], stored(NEW)
    one, other = (
        mean_tweedie_deviance(NEW.y, ask(model, NEW).predictions, power=power) for model in models
    )
    for order, sign in ((models, 1), (models[::-1], -1)):
        found = compare(*order, new, UNWEIGHTED)
        assert (found["difference"], found["loss"]) == (approx(sign * (one - other) / 2), name)


def test_counts_equal_the_expanded_table_and_the_scale_of_weights_is_nothing():
    models, keys = (fitted(["x"]), fitted()), ("difference", "ci_low", "ci_high", "rows")
    counted = compare(*models, stored(NEW.assign(w=NEW.w * 1e-200)), Weighting("w", "n"))
    expanded = compare(*models, stored(NEW.loc[NEW.index.repeat(NEW.n)]), Weighting("w"))
    assert [counted[key] for key in keys] == approx([expanded[key] for key in keys], rel=1e-9)


def test_rows_that_one_model_leaves_out_are_left_out_for_both():
    models = fitted(family="poisson", exposure="w"), fitted(family="poisson")
    idle = NEW[:40].assign(w=0, y=0)
    found = compare(*models, stored(pd.concat([idle, NEW])), UNWEIGHTED)
    assert found["rows"] == len(NEW)
    assert found["difference"] == approx(compare(*models, stored(NEW), UNWEIGHTED)["difference"])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("level", [0.8, 0.95])
def test_the_interval_covers_as_often_as_it_says(weighted, level):
    random, covered, trials = np.random.default_rng(0), 0, 1500
    for _ in range(trials):
        pairs = Pairs()
        for rows in (50, 150):
            x, noise = random.normal(size=(2, rows))
            weights = random.exponential(size=rows) if weighted else np.ones(rows)
            pairs.add((noise + x / 2) ** 2 / 2, noise**2 / 2, weights, np.ones(rows))
        found = pairs.interval(level)
        covered += found["ci_low"] <= 1 / 8 <= found["ci_high"]
    assert covered / trials == approx(level, abs=0.025)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "w"}, "different columns"),
        ({"task": "classification"}, "classes of 'y'"),
        ({"family": "binomial", "trials": "tries"}, "trials"),
    ],
)
def test_models_that_no_loss_can_judge_are_refused(options, cause):
    old = OLD.assign(tries=50, y=OLD.y.clip(upper=4))
    with pytest.raises(InvalidInputError, match=cause):
        compare(fitted(), exact(old, features=["x"], **options), stored(old), UNWEIGHTED)


def test_one_row_is_too_few():
    with pytest.raises(InvalidInputError, match="two rows"):
        compare(fitted(), fitted(["x"]), stored(NEW[:1]), UNWEIGHTED)
