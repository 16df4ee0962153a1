"""Positive amounts whose spread is in proportion to their mean: the loss is y/μ − 1 − log(y/μ)."""

import math

import numpy as np

from service.blocks import Block, Floats
from service.families.log_link import LogLinkFamily, capped_exp, capped_expm1


class Gamma(LogLinkFamily, frozen=True, tag="gamma"):
    title = "Gamma"
    is_canonical = False
    lowest = math.ulp(0)
    support = "numbers above 0 ('tweedie' allows zeros)"
    can_separate = False
    has_dispersion = True

    @property
    def variance_power(self) -> float:
        return 2.0

    def losses_and_slopes(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        gaps = np.log(targets) - scores
        excess = capped_expm1(gaps)
        return np.abs(excess - gaps), -excess

    def curvatures(self, targets: Floats, scores: Floats) -> Floats:
        return targets * capped_exp(-scores)

    def saturated(self, block: Block, dispersion: float) -> float | None:
        shape = 1 / dispersion
        each = shape * (math.log(shape) - 1) - math.lgamma(shape) - np.log(block.targets)
        return float(block.row_counts @ each)
