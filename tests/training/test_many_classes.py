"""Classes so many that θ has no whole Hessian."""

import numpy as np
import pandas as pd

from service.descent.hessian import MAX_EXACT
from tests.fitting import fit


def with_levels(random, rows, **columns):
    levels = {name: random.choice([f"{name}{k}" for k in range(20)], rows) for name in "ab"}
    return pd.DataFrame(levels | columns)


def test_rare_classes_beside_a_common_one_take_few_steps():
    random, rows = np.random.default_rng(0), 2000
    classes = np.where(random.random(rows) < 0.9, 0, random.integers(40, size=rows))
    table = with_levels(random, rows, x=random.normal(size=rows), y=[f"k{k}" for k in classes])

    model = fit(table, l2=0.1, validation="none")

    assert model.theta.size > MAX_EXACT
    assert model.fit.converged
    assert model.fit.iterations < 35


def test_classes_that_lie_along_a_number_take_few_steps():
    random, rows = np.random.default_rng(0), 2000
    x = random.uniform(0, 50, rows)
    table = with_levels(random, rows, x=x, y=[f"k{int(each)}" for each in x])

    model = fit(table, l2=1e-3, validation="none")

    assert model.theta.size > MAX_EXACT
    assert model.fit.converged
    assert model.fit.iterations < 400
