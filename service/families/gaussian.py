"""Least squares: the loss is (z − y)² / 2."""

import math
from typing import Any

import numpy as np

from service.blocks import Floats
from service.families.family import Deviances, ValueFamily, likelihood_figures
from service.families.links import IDENTITY


class Gaussian(ValueFamily, frozen=True, tag="gaussian"):
    title = "Linear"
    link = IDENTITY
    max_curvature = 1.0
    is_least_squares = True
    has_dispersion = True

    def losses_and_slopes(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        residuals = scores - targets
        return residuals**2 / 2, residuals

    def curvatures(self, targets: Floats, scores: Floats) -> Floats:
        return np.ones_like(scores)

    def unit(self, mean: float, sd: float, intercept: bool) -> float:
        # A score near a large mean is itself rounded, and no descent can get below that.
        return math.hypot(sd, mean * (1e-5 if intercept else 1))

    def figures(self, fit: Deviances) -> dict[str, Any]:
        residual, total = fit.deviance, fit.null_deviance
        if not fit.intercept:
            total += fit.rows * fit.baseline[0] ** 2  # The model to beat then predicts zero.
        freedom, slopes = fit.rows - fit.rank, fit.rank - fit.intercept
        variance = residual / freedom
        has_f = slopes > 0 and variance
        figures = {
            "r2": 1 - residual / total if total else None,
            "adjusted_r2": 1 - variance * (freedom + slopes) / total if total else None,
            "residual_sd": math.sqrt(variance),
            "f_statistic": (total - residual) / slopes / variance if has_f else None,
        }
        if not residual:
            return figures
        doubled = (fit.log_weights or 0) - fit.rows * (
            math.log(2 * math.pi * residual / fit.rows) + 1
        )
        return figures | likelihood_figures(fit._replace(null_deviance=total), doubled / 2)
