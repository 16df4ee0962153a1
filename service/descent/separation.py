"""Rows whose targets some terms tell without error, so that no finite θ is best."""

from functools import partial

import numpy as np

from service.blocks import Block, Floats, Mask, Source
from service.descent.objective import Objective, Point
from service.families import Family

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
    if loss.family.task == "classification" and point.cost * loss.extent.rows < NO_LOSS:
        return True
    if newton_decrement > (SHORT_STEP if loss.exact else SHORT_INEXACT_STEP):
        return False
    change = loss.basis.coefficients(step)
    if np.abs(change).sum() < NOTICEABLE:
        return False
    coefficients = loss.basis.coefficients(point.theta)
    moved, anchored = loss.source.reduce(partial(_moved_rows, loss.family, coefficients, change))
    return moved > 0 and not anchored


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
