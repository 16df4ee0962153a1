"""Rows whose targets some terms tell without error, so that no finite θ is best."""

from functools import partial

import numpy as np

from service.blocks import Block, Floats, Mask, Source
from service.descent.mean_loss import MeanLoss
from service.descent.objective import Objective, Point
from service.families import Family

# Near a finite optimum, a step this short moves no score noticeably. Under separation, however
# short, it still moves the nearest separated rows' scores by about 1.
SHORT_STEP, SHORT_INEXACT_STEP = 1e-7, 3e-6
NOTICEABLE = 0.25
# A row whose score is already vast moves far on any step.
NOTICEABLE_SHARE = 0.005
# A row with less loss than log 2 is on the right side. Rows are looked at once the total is less.
RIGHT_SIDE = 0.5


def runs_away(objective: Objective, point: Point, step: Floats, newton_decrement: float) -> bool:
    """Whether θ is heading for infinity though the cost has all but stopped falling."""
    loss = objective.loss
    if objective.penalty or not loss.family.can_separate:
        return False
    if is_wholly_separated(loss, point.theta, point.cost):
        return True
    if newton_decrement > (SHORT_STEP if loss.exact else SHORT_INEXACT_STEP):
        return False
    change = loss.basis.coefficients(step)
    if np.abs(change).sum() < NOTICEABLE:
        return False
    coefficients = loss.basis.coefficients(point.theta)
    moved, anchored = loss.source.reduce(partial(_moved_rows, loss.family, coefficients, change))
    return moved > 0 and not anchored


def is_wholly_separated(loss: MeanLoss, theta: Floats, cost: float) -> bool:
    """Whether θ puts every row in its own class, so that any multiple of it does better."""
    if loss.family.task != "classification" or not cost * loss.extent.rows < RIGHT_SIDE:
        return False
    worst = partial(_worst_loss, loss.family, loss.basis.coefficients(theta))
    return loss.source.reduce(worst, max) < RIGHT_SIDE


def _worst_loss(family: Family, coefficients: Floats, block: Block) -> float:
    return float(family.losses_and_slopes(block.targets, block.scores(coefficients))[0].max())


def splitting_columns(source: Source[Block], classes: int) -> Mask:
    """The design's dense columns on which one class lies wholly to one side of the others."""
    extremes: Floats = source.reduce(partial(_extremes, classes), np.minimum)
    lows, highs = extremes[0], -extremes[1]
    splits = np.zeros(lows.shape[1], dtype=bool)
    for own in np.eye(classes, dtype=bool):
        splits |= (highs[own] <= lows[~own]).all(axis=0) | (lows[own] >= highs[~own]).all(axis=0)
    return np.asarray(splits & (lows.min(axis=0) < highs.max(axis=0)))


def _moved_rows(
    family: Family, coefficients: Floats, change: Floats, block: Block
) -> tuple[int, int]:
    """How many there are, and how many of those cannot go on for ever."""
    least = np.maximum(NOTICEABLE, NOTICEABLE_SHARE * np.abs(block.scores(coefficients)))
    moved = np.abs(block.design.scores(change)) > least
    return int(moved.sum()), int((moved & family.anchored(block.targets)).sum())


def _extremes(classes: int, block: Block) -> Floats:
    members = [block.design.dense.compress(block.targets == k, axis=1) for k in range(classes)]
    lows = [terms.min(axis=1, initial=np.inf) for terms in members]
    return np.array([lows, [-terms.max(axis=1, initial=-np.inf) for terms in members]])
