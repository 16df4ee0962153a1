"""Tables that each family could have made, with the statsmodels fit that is their answer."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

LOG = sm.families.links.Log()
DRAWS = {
    "poisson": lambda random, mean: random.poisson(mean),
    "negative_binomial": lambda random, mean: random.poisson(random.gamma(2, mean / 2)),
    "gamma": lambda random, mean: random.gamma(3, mean / 3),
    "tweedie": lambda random, mean: random.gamma(random.poisson(np.sqrt(mean)), np.sqrt(mean)),
}
every_name = pytest.mark.parametrize("family", [*DRAWS, "binomial"])
every_log_link = pytest.mark.parametrize("family", DRAWS)


def generated(family, rows=500, seed=0, level=0.5, reach=0.5):
    """The table, and the options that fit it. `reach` is the spread of the scores."""
    random = np.random.default_rng(seed)
    x, kind = random.uniform(-1, 1, (2, rows)), random.choice(list("abc"), rows)
    scores = level + reach * (x[0] - x[1] / 2) + 0.4 * (kind == "b")
    table = pd.DataFrame({"x0": 40 + 10 * x[0], "x1": x[1] / 50, "kind": kind}).round(6)
    if family == "binomial":
        size = random.integers(1, 30, rows)
        table = table.assign(size=size, y=random.binomial(size, expit(scores)))
        return table, {"family": family, "trials": "size"}
    size = random.uniform(0.2, 3, rows).round(3)
    y = DRAWS[family](random, size * np.exp(scores))
    return table.assign(size=size, y=y), {"family": family, "exposure": "size"}


def design(table):
    return sm.add_constant(pd.get_dummies(table[["x0", "x1", "kind"]], drop_first=True) * 1.0)


def peer(table, model, **options):
    """Run to convergence, and at the model's own α."""
    name, y = model.target.family.name, table.y
    if name == "binomial":
        family, y = sm.families.Binomial(), np.c_[y, table["size"] - y]
    else:
        options["exposure"] = table["size"]
        family = {
            "poisson": sm.families.Poisson,
            "negative_binomial": lambda: sm.families.NegativeBinomial(alpha=model.dispersion),
            "gamma": lambda: sm.families.Gamma(LOG),
            "tweedie": lambda: sm.families.Tweedie(LOG, model.target.family.power),
        }[name]()
    scale = "X2" if "var_weights" in options else None
    glm = sm.GLM(y, design(table), family, **options)
    return glm.fit(tol=1e-12, rtol=1e-12, tol_criterion="params", maxiter=300, scale=scale)
