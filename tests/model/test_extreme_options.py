"""Huge and tiny finite options give a finite model or a clear error, and never a crash."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

from service.descent.history import History
from service.errors import InvalidInputError
from tests.fitting import fit

A, B, NOISE = np.random.default_rng(0).normal(size=(3, 60))
TARGETS = {
    "regression": A + NOISE,
    "two classes": A + NOISE > 0,
    "three classes": np.array(list("pqr"))[np.digitize(A + NOISE, [-0.5, 0.5])],
}
GD, SGD = {"solver": "gd", "iterations": 5}, {"solver": "sgd", "iterations": 3}


def table(task):
    return pd.DataFrame({"a": 100 * A + 5, "b": B / 100, "y": TARGETS[task]})


def start(task, size):
    row = [size, -size, size]
    return [row, [0, 0, 0], row] if task == "three classes" else row


def attempt(task, **options):
    """The model, or None if the job was refused."""
    history = History()
    try:
        model = fit(table(task), history=history, **options)
    except InvalidInputError as error:
        assert error.code in ("diverged", "overflow")  # noqa: PT017
        model = None
    assert all(map(math.isfinite, history.costs()["cost"]))
    assert model is None or np.isfinite([*np.ravel(model.theta), model.fit.cost]).all()
    return model


@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.parametrize("options", [{}, {"l1": 0.1}, GD, SGD], ids=str)
def test_a_start_is_refused_or_converges_only_at_the_optimum(task, options):
    with pytest.raises(InvalidInputError, match="initial_theta is too large"):
        fit(table(task), initial_theta=start(task, 1e308), **options)
    least = attempt(task, **options).fit.cost
    for size in (5e-324, 1e12, 1e47, 1e200):
        model = attempt(task, initial_theta=start(task, size), **options)
        if model and model.fit.converged:
            assert model.fit.cost == pytest.approx(least)


@pytest.mark.parametrize("size", [1e308, 1e200])
def test_centres_out_of_reach_are_refused(size):
    options = {"target": None, "task": "clustering", "initial_theta": [[size] * 3, [-size] * 3]}
    with pytest.raises(InvalidInputError, match="initial_theta is too large"):
        fit(table("regression"), **options)


@pytest.mark.parametrize("task", TARGETS)
def test_extreme_rates_tolerances_and_penalties(task):
    for size, solver in itertools.product((5e-324, 1e150, 1.7e308), (GD, SGD)):
        attempt(task, learning_rate=size, **solver)
        attempt(task, tolerance=size, **solver)
    for name, size in itertools.product(("l1", "l2", "tolerance"), (5e-324, 1e100)):
        assert attempt(task, **{name: size})
