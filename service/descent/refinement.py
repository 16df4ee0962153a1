"""The digits of a least-squares θ that lie beyond one double.

Turning centred terms back into the user's units can cancel many digits, and so can a large
residual. One more Newton step, on a gradient with 18 extra bits, supplies them. The extra bits
come from splitting each factor into a coarse part, whose products sum with no rounding at all, and
a small remainder. Unlike `longdouble`, this is the same on every platform.
"""

import math
from functools import partial

import numpy as np

from service.blocks import Block, Design, Floats
from service.descent.mean_loss import MeanLoss

# Two coarse factors and a sum over 2¹⁶ rows fit in a double's 53 bits.
COARSE_BITS = 18


def correction(loss: MeanLoss, theta: Floats) -> Floats:
    """What is still to be added to the design's coefficients at the unpenalised optimum θ."""
    sums = loss.source.reduce(partial(_residual_sums, loss.basis.coefficients(theta)))
    step = loss.hessian(theta).solve(loss.basis.pull(sums) / loss.extent.weight)
    return loss.basis.coefficients(step)


def _residual_sums(coefficients: Floats, block: Block) -> Floats:
    """Xᵀ(y − X·w)"""
    dense = block.design.dense
    coarse = block.design.with_dense(_coarse(dense, 1.0))
    fine = Design(dense - coarse.dense)

    head = _coarse(coefficients, np.abs(coefficients).max())
    rest = coarse.scores(coefficients - head) + fine.scores(coefficients)
    residuals, lost = _difference(block.targets_less_offsets, coarse.scores(head))
    residuals, also_lost = _difference(residuals, rest)
    residuals, lost = block.weighted(residuals), block.weighted(lost + also_lost)

    head = _coarse(residuals, np.abs(residuals).max())
    small = coarse.sums(residuals - head + lost)
    small[: len(dense)] += fine.sums(residuals)
    return coarse.sums(head) + small


def _coarse(values: Floats, largest: float) -> Floats:
    shift = math.ldexp(1.5, math.frexp(largest)[1] + 52 - COARSE_BITS)
    rounded = values + shift
    rounded -= shift
    return rounded


def _difference(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """left − right, and exactly what rounding took from it (Knuth's two-sum)."""
    difference = left - right
    taken = left - difference
    return difference, (left - (difference + taken)) + (taken - right)
