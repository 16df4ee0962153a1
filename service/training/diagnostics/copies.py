"""Rows that are exact copies of others, and so give held-out targets away.

They are only named. Nothing in a table tells a slip from cases that recur, and will again.
"""

import math

import numpy as np

from service.notices import Notice
from service.training.splits.scheme import LARGE_ROWS
from service.training.training_set import TrainingSet

MIN_SHARE = 0.1
# Columns with fewer values than this make rows alike by chance.
MIN_VALUES = 10


def copies(data: TrainingSet) -> list[Notice]:
    rows = data.problem.extent.rows
    if rows >= LARGE_ROWS or (data.scheme and data.scheme.method.keys() - {"folds", "holdout"}):
        return []
    pairs = data.problem.source.reduce(
        lambda block: [block.design.row_hashes() + 1j * block.targets]
    )
    distinct = np.unique(np.concatenate(pairs))
    # Where equal features have different targets, the rows were measured apart.
    if len(distinct) > (1 - MIN_SHARE) * rows or len(np.unique(distinct.real)) < len(distinct):
        return []
    if not data.plan.has_text and _variety(data) < 2 * math.log(max(len(distinct), MIN_VALUES)):
        return []
    detail = (
        f"{rows - len(distinct):,} of {rows:,} rows are exact copies of others, so validation has "
        "seen their targets. Unless new rows will repeat these too, remove the copies."
    )
    return [Notice("copied_rows", detail)]


def _variety(data: TrainingSet) -> float:
    """The logarithm of the number of rows that the numbers' values could make."""
    sample = data.problem.sample(1000)
    numbers = data.plan.numbers.of_quantities(sample.design.dense)
    counts = (len(np.unique(cells)) for cells in (sample.targets, *numbers))
    return sum(math.log(count) for count in counts if count >= MIN_VALUES)
