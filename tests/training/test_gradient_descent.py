import re

import numpy as np
import pytest
from scipy.special import expit

from service.blocks import Source, Threads
from service.descent import gradient
from service.descent.history import CancelledError, History
from service.errors import InvalidInputError
from tests.fitting import exact, features, fit, standardised, stored, synthetic, warned, warning


def textbook(x, y, theta, rate, steps, logistic, l2=0):
    x, costs = np.c_[np.ones(len(y)), x], []
    for step in range(steps + 1):
        z, shrunk = x @ theta, np.r_[0, theta[1:]]
        loss = np.logaddexp(0, z) - y * z if logistic else (z - y) ** 2 / 2
        costs.append(loss.mean() + l2 * shrunk @ shrunk / (2 * len(y)))
        if step < steps:
            theta = theta - rate * (((expit(z) if logistic else z) - y) @ x + l2 * shrunk) / len(y)
    return theta, costs


def rate_in(message):
    return float(re.search(r"learning_rate to ([0-9.e-]*[0-9])", message)[1])


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("l2", [0, 3])
def test_every_step_is_the_textbooks(classes, l2):
    table, history = synthetic(200, 3, classes), History()
    table = standardised(table).add(2).round(5).assign(y=table.y)
    start = [0.5, -1, 0, 2]
    options = {"learning_rate": 0.05, "iterations": 60, "initial_theta": start, "l2": l2}
    model = exact(table, history=history, standardize=False, **options)
    theta, costs = textbook(
        features(table), table.y.to_numpy(), np.array(start), 0.05, 60, classes, l2
    )
    assert model.theta == pytest.approx(theta, rel=1e-11)
    assert history.costs()["cost"] == pytest.approx(costs, rel=1e-11)
    assert history.path()["theta"][0] == start


@pytest.mark.parametrize("degree", [1, 3])
def test_standardised_descent_scales_powers_and_reports_the_users_units(degree):
    table = synthetic(80, 1)
    powers = table[["y"]].assign(**{f"p{k}": table.x0**k for k in range(1, degree + 1)})
    theta, _ = textbook(
        standardised(powers), table.y.to_numpy(), np.zeros(degree + 1), 0.1, 40, False
    )
    slopes = theta[1:] / features(powers).std()
    model = exact(table, learning_rate=0.1, iterations=40, degree=degree)
    assert model.theta == pytest.approx(
        [theta[0] - slopes @ features(powers).mean(), *slopes], rel=1e-9
    )


@pytest.mark.parametrize("degree", [1, 2])
def test_initial_theta_is_in_the_users_units(degree):
    table = synthetic(50, 2)
    best = exact(table, degree=degree)
    again = exact(
        table, degree=degree, solver="gd", iterations=1, initial_theta=best.theta.tolist()
    )
    assert again.theta == pytest.approx(best.theta, rel=1e-7)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("solver", ["gd", "sgd"])
def test_with_no_rate_the_descent_reaches_the_optimum(solver, classes):
    table, history = synthetic(600, 3, classes), History()
    model = exact(table, history=history, solver=solver)
    assert model.fit.converged
    assert model.theta == pytest.approx(exact(table).theta, rel=1e-3 if solver == "sgd" else 1e-5)
    assert history.costs()["cost"][-1] == model.fit.cost


@pytest.mark.parametrize(("classes", "rate"), [(0, 3), (0, 1e200), (2, 500)])
@pytest.mark.parametrize("solver", ["gd", "sgd"])
def test_too_large_a_rate_diverges_and_names_one_that_works(solver, classes, rate):
    table, history = synthetic(200, 3, classes), History()
    with pytest.raises(InvalidInputError) as raised:
        exact(table, history=history, solver=solver, learning_rate=rate, iterations=1000)
    assert raised.value.code == "diverged"
    assert np.isfinite(history.costs()["cost"]).all()
    assert exact(table, solver=solver, learning_rate=rate_in(raised.value.detail)).fit.converged


def test_too_small_a_rate_says_what_to_change():
    table = synthetic(100, 2)
    model = exact(table, learning_rate=1e-5, iterations=300)
    assert not model.fit.converged
    better = rate_in(warning(model, "not_converged").detail)
    assert exact(table, learning_rate=better, iterations=300).fit.converged


def test_rounding_at_a_perfect_fit_is_not_divergence():
    line = {"x": [1, 2, 3, 4], "y": [3, 5, 7, 9]}
    model = exact(line, learning_rate=0.5, iterations=2000, initial_theta=[1, 2])
    assert (model.fit.converged, model.fit.iterations) == (True, 2000)


def test_a_tolerance_ends_the_descent_early():
    model = exact(synthetic(100, 2), learning_rate=0.3, iterations=5000, tolerance=1e-3)
    assert model.fit.converged
    assert model.fit.iterations < 100


def test_separation_is_named_though_a_fixed_rate_never_gets_there():
    model = exact({"x": [1, 2, 4, 7], "y": [0, 0, 1, 1]}, learning_rate=1, iterations=100)
    assert (warned(model, "separation"), model.fit.converged) == ({"x"}, False)


def test_mini_batches_follow_the_seed():
    table = synthetic(500, 3, 2)
    first, again, other = (
        exact(table, solver="sgd", iterations=3, seed=s).theta for s in (1, 1, 2)
    )
    assert first.tolist() == again.tolist() != other.tolist()


def test_one_batch_of_all_rows_is_batch_descent():
    table, options = synthetic(100, 3, 2), {"learning_rate": 0.3, "iterations": 20, "l2": 2}
    batch = exact(table, **options).theta
    assert exact(table, solver="sgd", batch_size=100, **options).theta == pytest.approx(batch)


@pytest.mark.parametrize("options", [{"learning_rate": 1e-6, "iterations": 10**9}, {"l1": "auto"}])
def test_cancelling_stops_the_descent(options):
    class CancelledAtFirstStep(History):
        def record(self, *step):
            super().record(*step)
            self.cancel()

    history = CancelledAtFirstStep()
    with pytest.raises(CancelledError):
        fit(synthetic(200, 20), history=history, **options)
    assert history.progress()["iteration"] <= 1


@pytest.mark.parametrize("round_cells", [2**23, 2**15])
def test_mini_batches_converge_on_a_sorted_file(round_cells, monkeypatch):
    monkeypatch.setattr(gradient, "ROUND_CELLS", round_cells)
    x = np.arange(90_000)
    shop = np.where(x < 1500, "a", "b")
    dataset = stored(
        {"x": x, "shop": shop, "y": x / 1000 + np.random.default_rng(0).random(len(x))}
    )
    assert len(dataset.table.chunk_rows) > 1
    model = exact(dataset, solver="sgd")
    assert model.fit.converged
    assert model.theta == pytest.approx(exact(dataset).theta, abs=1e-3)


def test_a_walk_through_blocks_in_one_thread_can_be_cancelled():
    history = History()
    blocks = Source(range(2), lambda seed: [seed], Threads(history.stop_if_cancelled)).blocks(
        [0, 1]
    )
    assert next(blocks) == 0
    history.cancel()
    with pytest.raises(CancelledError):
        next(blocks)
