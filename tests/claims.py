"""Generated policies, with a target for each family of counts, costs and shares."""

import numpy as np
import pandas as pd
from scipy.special import expit

# The options of a job on each.
JOBS = {
    "poisson": {"family": "poisson", "exposure": "years"},
    "negative_binomial": {"family": "negative_binomial", "exposure": "years"},
    "gamma": {"family": "gamma", "exposure": "years"},
    "tweedie": {"family": "tweedie", "power": 1.3, "exposure": "years"},
    "binomial": {"family": "binomial", "trials": "years"},
}


def claims(family, rows=300, level=0.0, seed=0, slope=0.6):
    """`level` is the score of the usual row."""
    random = np.random.default_rng(seed)
    age, area = random.normal(size=rows).round(3), random.choice(["city", "Small town"], rows)
    years = random.uniform(0.1, 3, rows).round(2)
    scores = level + slope * (age + (area == "city") - 0.5)
    means = years * np.exp(scores)
    if family == "binomial":
        years = random.integers(1, 30, rows)
    draws = {
        "poisson": lambda: random.poisson(means),
        "negative_binomial": lambda: random.poisson(random.gamma(1, means)),
        "gamma": lambda: random.gamma(0.5, 2000 * means),
        "tweedie": lambda: random.gamma(random.poisson(means), 1000).round(2),
        "binomial": lambda: random.binomial(years, expit(scores)),
    }
    return pd.DataFrame({"age": age, "area": area, "years": years, "y": draws[family]()})
