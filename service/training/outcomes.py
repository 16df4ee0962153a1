"""A bounded sample of predictions beside what really happened, from which intervals are learned."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from service.blocks import Block, Floats
from service.families import Family
from service.training.problem import Problem

MAX_ROWS = 20_000


@dataclass(frozen=True)
class Outcomes:
    """In the order of the predictions. All weigh the same: a heavy row appears several times."""

    predictions: Floats
    targets: Floats
    # How many independent rows they are worth.
    worth: float

    @staticmethod
    def of(family: Family, fits: Sequence[tuple[Problem, Floats]]) -> Outcomes:
        """Each problem's rows are predicted from the coefficients beside it."""
        share = min(MAX_ROWS / sum(problem.extent.rows for problem, _ in fits), 1)
        drawn = (p.source.map(partial(_drawn, family, fit, share)).gather() for p, fit in fits)
        rows = np.hstack([part for parts in drawn for part in parts])
        predictions, targets, weights, counts = rows.take(_order(rows[0], rows[1]), axis=1)
        weights = weights / weights.max()
        worth = weights.sum() ** 2 / (weights**2 / np.where(counts > 0, counts, 1)).sum()
        if weights.min() < 1:
            steps = (np.arange(MAX_ROWS) + 0.5) * (weights.sum() / MAX_ROWS)
            taken = weights.cumsum().searchsorted(steps)
            predictions, targets = predictions[taken], targets[taken]
        return Outcomes(predictions, targets, min(float(worth), MAX_ROWS))

    def left_out(self, leverage: float) -> Outcomes:
        """A fit leans towards its own rows. This puts each prediction where it would be without."""
        moved = self.targets - self.errors / (1 - leverage)
        order = moved.argsort()
        return Outcomes(moved[order], self.targets[order], self.worth)

    @cached_property
    def errors(self) -> Floats:
        return self.targets - self.predictions


@np.errstate(over="ignore", invalid="ignore")
def _drawn(family: Family, coefficients: Floats, share: float, block: Block) -> Floats:
    predictions = family.response(block.scores(coefficients))
    fields = predictions, block.targets, block.row_weights, block.row_counts
    if share == 1:
        return np.array(fields)
    random = np.random.default_rng(block.rows)
    rows = random.choice(block.rows, math.ceil(share * block.rows), replace=False)
    return np.array([field[rows] for field in fields])


def _order(predictions: Floats, targets: Floats) -> NDArray[np.intp]:
    """By prediction and then target. Two quick sorts of ranks beat one stable sort."""
    by_target = targets.argsort()
    ranks = np.unique(predictions[by_target], return_inverse=True)[1]
    return by_target[(ranks * len(ranks) + np.arange(len(ranks))).argsort()]
