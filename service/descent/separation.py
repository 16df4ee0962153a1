"""Classes that some terms tell apart without error, so that no finite θ is best."""

from functools import partial

import numpy as np

from service.blocks import Block, Floats, Mask, Source
from service.descent.objective import Objective, Point

# Near a finite optimum, a step this short moves no score noticeably. Under separation, however
# short, it still moves the nearest separated rows' scores by about 1.
SHORT_STEP, SHORT_INEXACT_STEP = 1e-7, 3e-6
NOTICEABLE = 0.25
# A row whose score is already vast moves far on any step.
NOTICEABLE_SHARE = 0.005
# A total loss this small leaves no row on the wrong side, or near it.
NO_LOSS = 1e-4


def runs_away(objective: Objective, point: Point, step: Floats, newton_decrement: float) -> bool:
    """Whether θ is heading for infinity though the cost has all but stopped falling."""
    loss = objective.loss
    if objective.penalty or not loss.family.can_separate:
        return False
    if point.cost * loss.extent.rows < NO_LOSS:
        return True
    if newton_decrement > (SHORT_STEP if loss.exact else SHORT_INEXACT_STEP):
        return False
    change = loss.basis.coefficients(step)
    if np.abs(change).sum() < NOTICEABLE:
        return False
    coefficients = loss.basis.coefficients(point.theta)
    moved = loss.source.reduce(lambda block: _moved_rows(coefficients, change, block))
    return moved > 0


def splitting_columns(source: Source[Block], classes: int) -> Mask:
    """The design's dense columns on which one class lies wholly to one side of the others."""
    extremes: Floats = source.reduce(partial(_extremes, classes), np.minimum)
    lows, highs = extremes[0], -extremes[1]
    splits = np.zeros(lows.shape[1], dtype=bool)
    for own in np.eye(classes, dtype=bool):
        splits |= (highs[own] <= lows[~own]).all(axis=0) | (lows[own] >= highs[~own]).all(axis=0)
    return np.asarray(splits & (lows.min(axis=0) < highs.max(axis=0)))


def _moved_rows(coefficients: Floats, change: Floats, block: Block) -> int:
    least = np.maximum(NOTICEABLE, NOTICEABLE_SHARE * np.abs(block.scores(coefficients)))
    return int(np.count_nonzero(np.abs(block.design.scores(change)) > least))


def _extremes(classes: int, block: Block) -> Floats:
    members = [block.design.dense.compress(block.targets == k, axis=1) for k in range(classes)]
    lows = [terms.min(axis=1, initial=np.inf) for terms in members]
    return np.array([lows, [-terms.max(axis=1, initial=-np.inf) for terms in members]])
