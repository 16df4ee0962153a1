"""Counts whose variance equals their mean: the loss is y·log(y/μ) − (y − μ)."""

import numpy as np
from scipy.special import gammaln

from service.blocks import Block, Floats
from service.families.log_link import LogLinkFamily, capped_exp, capped_expm1


class Poisson(LogLinkFamily, frozen=True, tag="poisson"):
    title = "Poisson"

    def losses_and_slopes(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        losses = capped_exp(scores)
        slopes = losses - targets
        rows = np.flatnonzero(targets > 0)
        counts = targets[rows]
        gaps = scores[rows] - np.log(counts)
        losses[rows] = counts * (capped_expm1(gaps) - gaps)
        return losses, slopes

    def curvatures(self, targets: Floats, scores: Floats) -> Floats:
        return capped_exp(scores)

    def saturated(self, block: Block, dispersion: float) -> float | None:
        rows = np.flatnonzero(block.targets > 0)
        counts = block.targets[rows]
        return float(block.row_counts[rows] @ (counts * (np.log(counts) - 1) - gammaln(counts + 1)))
