"""The way to a faint ridge through ever weaker ones, for a descent that has no whole Hessian.

Under a faint ridge, wide classes are all but separated. The rows that a step puts on the wrong side
then have a slope but no curvature, and a descent from afar takes five times the passes.
"""

import math
from collections.abc import Iterator

from service.descent.hessian import MAX_EXACT
from service.descent.loop import Limits
from service.descent.mean_loss import MeanLoss
from service.descent.objective import Objective
from service.descent.penalty import Penalty

# In rows of ordinary weight.
FAINT = 0.02
MAX_DECADES = 8
# Each only has to leave the rows on their side.
STAGE = Limits(iterations=6, tolerance=0.2)


def is_faint(loss: MeanLoss, penalty: Penalty) -> bool:
    is_wide = loss.family.task == "classification" and loss.size > MAX_EXACT
    return is_wide and not penalty.l1 and 0 < penalty.l2 < FAINT * _row_weight(loss)


def stages(objective: Objective) -> Iterator[Objective]:
    """Those that come before it, a power of ten apart."""
    loss, penalty = objective.loss, objective.penalty
    if is_faint(loss, penalty):
        decades = min(round(math.log10(_row_weight(loss) / penalty.l2)), MAX_DECADES)
        yield from (Objective(loss, penalty.scaled(10.0**up)) for up in range(decades, 0, -1))


def _row_weight(loss: MeanLoss) -> float:
    return loss.extent.weight / loss.extent.rows
