"""How near predicted values are to their targets, beside the baseline's predictions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from service.blocks import Block, Floats
from service.blocks.moments import Moments


@dataclass(frozen=True)
class RegressionMetrics:
    """`sums` holds Σw·e², Σw·|e| and Σw·loss, for the model and then for the baseline."""

    # As many as the counts stand for.
    rows: float
    sums: Floats
    targets: Moments

    auc = ranking = None

    @staticmethod
    def of(block: Block, predicted: Sequence[Floats], losses: Floats | None) -> "RegressionMetrics":
        """No `losses` means those of least squares."""
        errors = np.abs([block.targets - values for values in predicted])
        weighted = block.weighted(errors)
        squares = np.einsum("ij,ij->i", weighted, errors)
        sums = np.array([squares, weighted.sum(axis=1), squares / 2 if losses is None else losses])
        targets = Moments.of([block.targets], block.weights)
        return RegressionMetrics(block.observations, sums.T, targets)

    def __add__(self, other: "RegressionMetrics") -> "RegressionMetrics":
        rows, sums = self.rows + other.rows, self.sums + other.sums
        return RegressionMetrics(rows, sums, self.targets + other.targets)

    @property
    def loss(self) -> float:
        return float(self.sums[0, 2] / self.targets.weight[0])

    @property
    def baseline_loss(self) -> float:
        return float(self.sums[1, 2] / self.targets.weight[0])

    @property
    def unexplained(self) -> float:
        """The error that is left, as a share of the baseline's."""
        return self.loss / self.baseline_loss if self.baseline_loss else 1.0

    def metrics(self, threshold: float | None = None) -> dict[str, Any]:
        model, baseline = (self._figures(*sums[:2]) for sums in self.sums.tolist())
        return model | {"rows": int(self.rows), "baseline": baseline}

    def _figures(self, squared: float, absolute: float) -> dict[str, Any]:
        weight, variation = float(self.targets.weight[0]), float(self.targets.spread[0]) ** 2
        r2 = 1 - squared / variation if variation else None
        return {"r2": r2, "rmse": math.sqrt(squared / weight), "mae": absolute / weight}
