"""A quick fit, which is only to be compared with others."""

from dataclasses import replace

import numpy as np

from service.blocks import Floats
from service.descent import newton
from service.descent.history import History
from service.descent.loop import Limits, descend
from service.descent.mean_loss import MeanLoss
from service.descent.objective import Objective
from service.descent.penalty import Penalty
from service.features.plan import Plan

# Enough to compare models: the cost is then within about 5e-8 of its least.
TRIAL_TOLERANCE = 3e-4
WIDE_TRIAL_TOLERANCE = 1e-3
# Leaving out the other entries pays if no more than this share is left.
MAX_SEEN_SHARE = 0.75
MAX_COPIED_CELLS = 2**20


def trial(
    loss: MeanLoss, penalty: Penalty, start: Floats | None = None, steps: int | None = None
) -> Floats:
    """A θ near enough to the optimum to compare it with others."""
    iterates = newton.thrifty_iterates(Objective(loss, penalty), start)
    tolerance = TRIAL_TOLERANCE
    if not loss.exact or (penalty and loss.hessian_price > newton.DEAR_PRICE):
        tolerance = WIDE_TRIAL_TOLERANCE
    elif loss.family.is_least_squares:
        tolerance = 1e-6
    limits = Limits(iterations=steps or 200 + round(2 * loss.hessian_price), tolerance=tolerance)
    return descend(iterates, limits, History()).last.theta


def trial_on_seen_words(loss: MeanLoss, penalty: Penalty, plan: Plan, steps: int | None) -> Floats:
    """A few rows lack most words, whose entries the penalty keeps at 0."""
    if loss.extent.cells > MAX_COPIED_CELLS or loss.exact:
        return trial(loss, penalty, None, steps)
    # No word's cell is negative, so none cancels.
    is_filled = loss.source.reduce(lambda block: block.design.sums(np.ones(block.rows))) != 0
    is_seen = abs(loss.basis.matrix).T @ is_filled > 0
    seen = np.flatnonzero(is_seen | ~plan.is_word[plan.positions])
    if len(seen) > MAX_SEEN_SHARE * plan.size:
        return trial(loss, penalty, None, steps)
    narrow, theta = loss.only(seen), np.zeros((loss.family.outputs, plan.size))
    found = trial(replace(narrow, source=narrow.source.keep()), penalty, None, steps)
    theta[:, seen] = found.reshape(len(theta), -1)
    return theta.ravel()
