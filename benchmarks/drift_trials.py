"""The tables and the count of a drift benchmark. It needs only numpy and pandas, as a peer does."""

import argparse
from collections import Counter

import numpy as np
import pandas as pd

LEVELS, SHARES = ["a", "b", "c", "d"], np.array([0.05, 0.15, 0.3, 0.5])
GROWN = np.array([0.2, *SHARES[1:] * 0.8 / 0.95])
SHIFTED_ROWS = 500


def levels(random, rows, shares):
    return pd.Categorical.from_codes(random.choice(len(LEVELS), rows, p=shares), LEVELS)


def draw(random, rows, width):
    """Normal, skewed, whole and categorical columns in turn."""
    kinds = [
        lambda: random.normal(10, 2, rows),
        lambda: random.lognormal(0, 1, rows),
        lambda: random.poisson(2, rows).astype(float),
        lambda: levels(random, rows, SHARES),
    ]
    return {f"x{j}": kinds[j % 4]() for j in range(width)}


# Each gives the column that it shifts, and its new cells.
SHIFTS = {
    "units": lambda _, columns: ("x1", columns["x1"] * 12),
    "half an sd": lambda _, columns: ("x0", columns["x0"] + 1),
    "5% to 20%": lambda random, _: ("x3", levels(random, SHIFTED_ROWS, GROWN)),
    "gone null": lambda _, columns: ("x2", columns["x2"] * np.nan),
}


def count(learn, trials, width, training, sizes, shifts):
    """`learn(training)` gives a function from new columns to the names of those that drifted.

    Each trial draws its own training rows, since checks that share them share their luck.
    """
    found = Counter()
    for trial in range(trials):
        seed = [width, training, trial]
        drifted = learn(draw(np.random.default_rng([*seed, 0]), training, width))
        for rows in sizes:
            names = drifted(draw(np.random.default_rng([*seed, 1, rows]), rows, width))
            found[f"alarms in {rows} rows"] += bool(names)
            found[f"of half the columns in {rows}"] += 2 * len(names) >= width
        random = np.random.default_rng([*seed, 2])
        for kind, shift in shifts.items():
            columns = draw(random, SHIFTED_ROWS, width)
            name, cells = shift(random, columns)
            found[f"caught {kind}"] += name in drifted(columns | {name: cells})
    return dict(found)


def run(description, learn):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--columns", type=int, default=8)
    parser.add_argument("--training", type=int, nargs="+", default=[50, 500, 5000])
    parser.add_argument("--rows", type=int, nargs="+", default=[30, 500, 20_000])
    parser.add_argument("--no-shifts", action="store_true", help="count only false alarms")
    asked = parser.parse_args()
    shifts = {} if asked.no_shifts else SHIFTS
    for training in asked.training:
        found = count(learn, asked.trials, asked.columns, training, asked.rows, shifts)
        print(f"{asked.trials} trials, {training} training rows: {found}", flush=True)
