"""Counts that vary more than Poisson's: the variance is μ + αμ².

The loss is y·log(y/μ) − (y + 1/α)·log((1 + αy)/(1 + αμ)). With α = 0 it is Poisson's.
"""

from typing import Annotated

import numpy as np
from msgspec import Meta
from scipy.special import betaln, digamma

from service.blocks import Block, Floats
from service.families.log_link import LogLinkFamily, capped_exp
from service.families.poisson import Poisson

# Beyond this share from 1, a ratio's own logarithm is more accurate than log1p of its excess.
FAR_BELOW_ONE = -0.5


class NegativeBinomial(LogLinkFamily, frozen=True, tag="negative_binomial"):
    title = "Negative binomial"
    is_canonical = False
    fitted_parameters = 1

    dispersion: Annotated[float, Meta(ge=0, le=1e12)] = 1.0

    def variance(self, means: Floats) -> Floats:
        return means * (1 + self.dispersion * means)

    def losses_and_slopes(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        if not (alpha := self.dispersion):
            return Poisson().losses_and_slopes(targets, scores)
        means = capped_exp(scores)
        errors, fitted, actual = means - targets, 1 + alpha * means, 1 + alpha * targets
        losses = _log(fitted / actual, alpha * errors / actual) / alpha
        rows = np.flatnonzero(targets > 0)
        below = np.maximum(means[rows], 1e-200) * actual[rows]
        ratios = targets[rows] * (fitted[rows] / below)
        losses[rows] += targets[rows] * _log(ratios, -errors[rows] / below)
        return np.abs(losses), errors / fitted

    def curvatures(self, targets: Floats, scores: Floats) -> Floats:
        means = capped_exp(scores)
        fitted = 1 + self.dispersion * means
        return means / fitted * ((1 + self.dispersion * targets) / fitted)

    def saturated(self, block: Block, dispersion: float) -> float | None:
        if not self.dispersion:
            return Poisson().saturated(block, dispersion)
        rows, size = np.flatnonzero(block.targets > 0), 1 / self.dispersion
        counts = block.targets[rows]
        each = counts * np.log1p(size / counts) + size * np.log1p(counts / size)
        return -float(block.row_counts[rows] @ (each + betaln(counts, size) + np.log(counts)))

    def dispersion_slope(self, coefficients: Floats, block: Block) -> float:
        """Of the log-likelihood, in 1/α. It is above 0 where α should be smaller."""
        size, means = 1 / self.dispersion, capped_exp(block.scores(coefficients))
        slopes = (means - block.targets) / (size + means) - np.log1p(means / size)
        rows = np.flatnonzero(block.targets > 0)
        slopes[rows] += digamma(block.targets[rows] + size) - digamma(size)
        return float(block.weighted(slopes).sum())


def _log(ratios: Floats, excess: Floats) -> Floats:
    """`excess` is ratios − 1, worked out without cancellation."""
    logs: Floats = np.log1p(np.maximum(excess, FAR_BELOW_ONE))
    return np.log(ratios, out=logs, where=excess < FAR_BELOW_ONE)
