"""What the families of counts and costs share: the mean is μ = eᶻ, and no target is negative.

Losses are written in t = z − log y, where their large terms have already cancelled.
"""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from service.blocks import Floats, Mask
from service.families.family import Label, ValueFamily
from service.families.links import LOG

# Keeps the loss of a wild step or a far held-out row finite.
MAX_EXPONENT = 600.0


class LogLinkFamily(ValueFamily, frozen=True):
    link = LOG
    lowest = 0.0
    support = "numbers of 0 or more"
    denominator: ClassVar[str | None] = "exposure"
    can_separate = True

    @property
    def variance_power(self) -> float:
        """The p in variance ∝ μᵖ, as μ nears 0."""
        return 1.0

    def variance(self, means: Floats) -> Floats:
        return means**self.variance_power

    def rates(self, targets: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        return targets / sizes, sizes ** (2 - self.variance_power)

    def unit(self, mean: float, sd: float, intercept: bool) -> float:
        return math.sqrt(self.curvatures(np.array([mean]), np.log([mean]))[0])

    def outcomes(self, targets: Floats) -> Mask:
        return np.array([targets == 0, targets > 0])

    def shunning(self) -> Floats:
        return np.array([[0.0], [-1 / (2 - self.variance_power)]])

    def outcome_name(self, index: int, classes: Sequence[Label]) -> str:
        return "above 0"

    def anchored(self, targets: Floats) -> Mask:
        return targets > 0


def capped_exp(exponents: Floats) -> Floats:
    capped = np.minimum(exponents, MAX_EXPONENT)
    return np.exp(capped, out=capped)


def capped_expm1(exponents: Floats) -> Floats:
    return np.asarray(np.expm1(np.minimum(exponents, MAX_EXPONENT)))
