"""How near predicted values are to their targets."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from service.blocks import Block, Floats
from service.blocks.moments import Moments

Metrics = dict[str, Any]


@dataclass(frozen=True)
class RegressionMetrics:
    """Regression. `sums` holds Σw·e² and Σw·|e|, for the model and then for the guess."""

    rows: int
    sums: Floats
    targets: Moments

    @staticmethod
    def of(
        block: Block, scores: Floats, weights: Floats | None, guess: float
    ) -> "RegressionMetrics":
        errors = np.abs([block.targets - scores, block.targets - guess])
        weighted = errors if weights is None else errors * weights
        sums = np.array([np.einsum("ij,ij->i", weighted, errors), weighted.sum(axis=1)]).T
        return RegressionMetrics(block.rows, sums, Moments.of([block.targets], weights))

    def __add__(self, other: "RegressionMetrics") -> "RegressionMetrics":
        return RegressionMetrics(
            self.rows + other.rows, self.sums + other.sums, self.targets + other.targets
        )

    @property
    def cost(self) -> float:
        return float(self.sums[0, 0] / self.targets.weight[0]) / 2

    @property
    def baseline_loss(self) -> float:
        return float(self.sums[1, 0] / self.targets.weight[0]) / 2

    def metrics(self, threshold: float | None = None) -> Metrics:
        model, guess = (self._figures(*sums) for sums in self.sums.tolist())
        return model | {"rows": self.rows, "baseline": guess}

    def _figures(self, squared: float, absolute: float) -> Metrics:
        weight, variation = float(self.targets.weight[0]), float(self.targets.spread[0]) ** 2
        r2 = 1 - squared / variation if variation else None
        return {"r2": r2, "rmse": math.sqrt(squared / weight), "mae": absolute / weight}
