"""How often a drift check raises a false alarm, and how often it catches a shift.

uv run python -m benchmarks.drift [--checks 200]
"""

import argparse

import numpy as np
import pandas as pd

from service.evaluation.drift.counting import Counter
from service.evaluation.drift.report import Report
from service.evaluation.drift.rows import encode, joined
from service.table import Chunk, Words
from tests.fitting import fit

LEVELS, SHARES = ["a", "b", "c", "d"], np.array([0.05, 0.15, 0.3, 0.5])
GROWN = np.array([0.2, *SHARES[1:] * 0.8 / 0.95])


def draw(random, rows, width):
    """Normal, skewed, whole and categorical columns in turn."""
    kinds = [
        lambda: random.normal(10, 2, rows),
        lambda: random.lognormal(0, 1, rows),
        lambda: random.poisson(2, rows).astype(float),
        lambda: Words(random.choice(4, rows, p=SHARES).astype(np.int32), LEVELS),
    ]
    return {f"x{j}": kinds[j % 4]() for j in range(width)}


# Each gives the column that it shifts, and its new cells.
SHIFTS = {
    "units": lambda _, c: ("x1", c["x1"] * 12),
    "half an sd": lambda _, c: ("x0", c["x0"] + 1),
    "5% to 20%": lambda r, c: ("x3", Words(r.choice(4, len(c["x0"]), p=GROWN), LEVELS)),
    "gone null": lambda _, c: ("x2", c["x2"] * np.nan),
}


def trained(random, rows, width):
    table = {
        name: np.array(LEVELS)[cells.codes] if isinstance(cells, Words) else cells
        for name, cells in draw(random, rows, width).items()
    }
    table["y"] = table["x0"] + random.normal(size=rows)
    return Counter.of(fit(pd.DataFrame(table), l2=1, validation="none"))


def drifted(counter, columns):
    piece = encode(counter.model, Chunk(len(columns["x0"]), columns))
    report = Report(counter, counter.tally(joined(counter.layout, [piece])))
    return [finding.column.name for finding in report.drifted]


def false_alarms(random, counter, rows, checks):
    width = len(counter.model.wanted)
    return sum(bool(drifted(counter, draw(random, rows, width))) for _ in range(checks))


def catches(random, counter, shift, checks):
    caught = 0
    for _ in range(checks):
        columns = draw(random, 500, len(counter.model.wanted))
        name, cells = SHIFTS[shift](random, columns)
        caught += name in drifted(counter, columns | {name: cells})
    return caught


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", type=int, default=200, help="for each figure")
    checks, random = parser.parse_args().checks, np.random.default_rng(0)
    for width, training in ((8, 50), (8, 500), (8, 5000), (200, 50), (200, 2000)):
        # Large checks share their model's luck, so each has a model of its own.
        counters = [trained(random, training, width) for _ in range(max(checks // 10, 1))]
        alarms = {
            rows: f"{sum(false_alarms(random, c, rows, n) for c in counters)}/{n * len(counters)}"
            for rows, n in ((30, 10), (500, 10), (8_000_000 // width, 1))
        }
        caught = {
            shift: f"{sum(catches(random, c, shift, 10) for c in counters)}/{10 * len(counters)}"
            for shift in SHIFTS
        }
        print(f"{width} columns, {training} training rows: alarms {alarms}, caught {caught}")


if __name__ == "__main__":
    main()
