"""The price on θ's size."""

from dataclasses import dataclass

import numpy as np

from service.blocks import Floats


@dataclass(frozen=True)
class Penalty:
    """l2/(2m)·Σθⱼ² + l1/m·Σ|θⱼ|, where m is the rows' total weight; never on an intercept."""

    l2: float = 0.0
    l1: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.l2 or self.l1)

    def scaled(self, factor: float) -> "Penalty":
        return Penalty(self.l2 * factor, self.l1 * factor)

    def rates(self, rows: float, outputs: int, size: int, intercept: bool) -> tuple[Floats, Floats]:
        """l2/m and l1/m for each entry of θ."""
        share = np.full((outputs, size), 1 / rows)
        share[:, : int(intercept)] = 0
        return self.l2 * share.ravel(), self.l1 * share.ravel()
