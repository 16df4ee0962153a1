"""How often a drift check raises a false alarm, and how often it catches a shift.

uv run python -m benchmarks.drift [--trials 300] [--columns 8]
"""

import numpy as np
import pandas as pd

from benchmarks.drift_trials import LEVELS, run
from service.evaluation.drift.counting import Counter
from service.evaluation.drift.report import Report
from service.evaluation.drift.rows import encode, joined
from service.table import Chunk, Words
from tests.fitting import fit


def learn(training):
    table = pd.DataFrame({name: np.asarray(cells) for name, cells in training.items()})
    table["y"] = table["x0"] + np.random.default_rng(0).normal(size=len(table))
    counter = Counter.of(fit(table, l2=1, validation="none"))

    def drifted(columns):
        cells = {name: as_cells(each) for name, each in columns.items()}
        piece = encode(counter.model, Chunk(len(columns["x0"]), cells))
        report = Report(counter, counter.tally(joined(counter.layout, [piece])))
        return [finding.column.name for finding in report.drifted]

    return drifted


def as_cells(column):
    is_words = isinstance(column, pd.Categorical)
    return Words(column.codes.astype(np.int32), LEVELS) if is_words else column


if __name__ == "__main__":
    run(__doc__, learn)
