"""Amounts that are often exactly 0, such as a year's claims: the variance is φ·μᵖ, 1 < p < 2.

The slope is μ²⁻ᵖ − y·μ¹⁻ᵖ, and the loss is its integral from μ = y.
"""

from typing import Annotated

import numpy as np
from msgspec import Meta

from service.blocks import Floats
from service.families.log_link import LogLinkFamily, capped_exp, capped_expm1


class Tweedie(LogLinkFamily, frozen=True, tag="tweedie"):
    title = "Tweedie"
    is_canonical = False
    has_dispersion = True

    power: Annotated[float, Meta(gt=1, lt=2)] = 1.5

    @property
    def variance_power(self) -> float:
        return self.power

    def losses_and_slopes(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        up, down = 2 - self.power, 1 - self.power
        slopes = capped_exp(up * scores)
        losses = slopes / up
        rows = np.flatnonzero(targets > 0)
        logs = np.log(targets[rows])
        gaps, sizes = scores[rows] - logs, np.exp(up * logs)
        rising, falling = capped_expm1(up * gaps), capped_expm1(down * gaps)
        losses[rows] = sizes * np.abs(rising / up - falling / down)
        slopes[rows] = sizes * (rising - falling)
        return losses, slopes

    def curvatures(self, targets: Floats, scores: Floats) -> Floats:
        up, down = 2 - self.power, 1 - self.power
        return up * capped_exp(up * scores) - down * targets * capped_exp(down * scores)
