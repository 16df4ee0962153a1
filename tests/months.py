"""A month of customers, for tests that retrain."""

import numpy as np


def month(seed, rows=200):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows).round(4)
    plans, regions = (
        random.choice(levels, rows) for levels in (["basic", "plus"], ["east", "west"])
    )
    left = random.random(rows) < 1 / (1 + np.exp(-x - (plans == "plus")))
    cells = zip(x, plans, regions, np.where(left, "yes", "no"), strict=True)
    return [dict(zip(("x", "plan", "region", "y"), row, strict=True)) for row in cells]


def as_csv(rows, names=None):
    names = names or list(rows[0])
    lines = [names, *([str(row.get(name, "")) for name in names] for row in rows)]
    return "".join(",".join(line) + "\n" for line in lines)
