"""The way to a faint ridge through ever weaker ones, for a descent that has no whole Hessian.

Under a faint ridge, wide classes are all but separated. The rows that a step puts on the wrong side
then have a slope but no curvature, and a descent from afar takes five times the passes.
"""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from service.blocks import Floats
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


def foreseen(path: Mapping[float, Floats], l2: float) -> Floats:
    """The θ to expect at that l2, from those at others. Where classes separate, θ is nearly
    straight in log l2. Where they do not it slows down, and is taken to go on slowing.
    """
    stronger, weaker = sorted(x for x in path if x > l2), [x for x in path if x <= l2]
    if stronger and weaker:
        high, low = stronger[0], max(weaker)
        return path[low] + math.log(l2 / low, high / low) * (path[high] - path[low])
    if len(stronger) < 3:
        return path[stronger[0] if stronger else max(weaker)]
    paces = [(path[a] - path[b]) / math.log(b / a) for a, b in pairwise(stronger[:3])]
    last, earlier = (float(np.linalg.norm(pace)) for pace in paces)
    slowing = last / earlier if last < earlier else 1
    return path[stronger[0]] + slowing * math.log(stronger[0] / l2) * paces[0]


def _row_weight(loss: MeanLoss) -> float:
    return loss.extent.weight / loss.extent.rows
