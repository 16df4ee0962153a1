"""A bounded sample of predictions beside what really happened, from which intervals are learned."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from service.blocks import Block, Design, Floats
from service.blocks.design import Selection
from service.families import Family
from service.training.problem import Problem

MAX_ROWS = 20_000
# Below this share, to pick rows out is quicker than to score them all.
FEW = 1 / 16


@dataclass(frozen=True)
class Outcomes:
    """In the order of the predictions. All weigh the same: a heavy row appears several times."""

    predictions: Floats
    targets: Floats
    # How many independent rows they are worth.
    worth: float

    @staticmethod
    def of(
        family: Family, fits: Sequence[tuple[Problem, Floats]], leverage: float = 0.0
    ) -> Outcomes:
        """Each problem's rows are predicted from the coefficients beside it.

        A fit leans towards its own rows by their `leverage`, which is taken out again.
        """
        share = min(MAX_ROWS / sum(problem.extent.rows for problem, _ in fits), 1)
        drawn = (p.source.map(partial(_drawn, family, fit, share)).gather() for p, fit in fits)
        parts = [part for each in drawn for part in each]
        predictions = np.concatenate([predicted for predicted, _ in parts])
        rows = Block.join([block for _, block in parts])
        if leverage:
            predictions = rows.targets - (rows.targets - predictions) / (1 - leverage)
        order = _order(predictions, rows.targets)
        predictions, targets = predictions[order], rows.targets[order]
        if rows.weights is None:
            return Outcomes(predictions, targets, min(float(rows.rows), MAX_ROWS))
        weights, counts = rows.weights[order] / rows.weights.max(), rows.row_counts[order]
        worth = weights.sum() ** 2 / (weights**2 / np.where(counts > 0, counts, 1)).sum()
        if weights.min() < 1:
            steps = (np.arange(MAX_ROWS) + 0.5) * (weights.sum() / MAX_ROWS)
            taken = weights.cumsum().searchsorted(steps)
            predictions, targets = predictions[taken], targets[taken]
        return Outcomes(predictions, targets, min(float(worth), MAX_ROWS))

    @cached_property
    def errors(self) -> Floats:
        return self.targets - self.predictions


@np.errstate(over="ignore", invalid="ignore")
def _drawn(
    family: Family, coefficients: Floats, share: float, block: Block
) -> tuple[Floats, Block]:
    """Some rows' predictions, and those rows without their design."""
    rows: Selection = slice(None)
    if share < 1:
        random, count = np.random.default_rng(block.rows), math.ceil(share * block.rows)
        rows = random.choice(block.rows, count, replace=False, shuffle=False)
    if share < FEW:
        block, rows = block.take(rows), slice(None)
    bare = replace(block, design=Design(block.design.dense[:0]), places=None, offsets=None)
    return family.response(block.scores(coefficients)[rows]), bare.take(rows)


def _order(predictions: Floats, targets: Floats) -> NDArray[np.intp]:
    """By prediction and then target. Only the ties need the slow, stable sort."""
    order = predictions.argsort()
    ordered = predictions[order]
    is_tie = ordered[1:] == ordered[:-1]
    tied = np.flatnonzero(np.append(is_tie, False) | np.append(False, is_tie))
    rows = order[tied]
    order[tied] = rows[np.lexsort([targets[rows], predictions[rows]])]
    return order
