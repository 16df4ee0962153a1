"""Successes out of trials. The target is their share y, and a row weighs as much as its trials.

The loss is y·log(y/p) + (1 − y)·log((1 − y)/(1 − p)).
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from scipy.special import betaln, entr, expit

from service.blocks import Block, Floats, Mask
from service.families.binomial import Binomial
from service.families.family import Label, ValueFamily
from service.families.links import LOGIT


class Proportion(ValueFamily, frozen=True, tag="proportion"):
    title = "Binomial"
    link = LOGIT
    max_curvature = 0.25
    can_separate = True
    lowest = 0.0
    support = "counts of successes"
    denominator: ClassVar[str | None] = "trials"

    @property
    def name(self) -> str:
        return "binomial"

    def variance(self, means: Floats) -> Floats:
        return means * (1 - means)

    def rates(self, targets: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        return targets / sizes, sizes

    def unit(self, mean: float, sd: float, intercept: bool) -> float:
        return 1.0

    def losses_and_slopes(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        failures = 1 - targets
        losses = np.log1p(np.exp(-np.abs(scores)))
        losses += np.abs(scores) * np.where(scores > 0, failures, targets)
        slopes = failures * expit(scores) - targets * expit(-scores)
        return np.abs(losses - entr(targets) - entr(failures)), slopes

    def curvatures(self, targets: Floats, scores: Floats) -> Floats:
        return Binomial().curvatures(targets, scores)

    def outcomes(self, targets: Floats) -> Mask:
        return np.array([targets < 1, targets > 0])

    def shunning(self) -> Floats:
        return Binomial().shunning()

    def outcome_name(self, index: int, classes: Sequence[Label]) -> str:
        return ("short of its trials", "above 0")[index]

    def anchored(self, targets: Floats) -> Mask:
        return (targets > 0) & (targets < 1)

    def saturated(self, block: Block, dispersion: float) -> float | None:
        trials, shares = block.row_weights / block.row_counts, block.targets
        ways = -np.log1p(trials) - betaln(trials * shares + 1, trials * (1 - shares) + 1)
        return float(block.row_counts @ (ways - trials * (entr(shares) + entr(1 - shares))))
