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
    """`sums` holds Σw·e², Σw·|e|, Σw·loss and Σw·prediction, for the model and the baseline."""

    # As many as the counts stand for.
    rows: float
    sums: Floats
    targets: Moments
    # Σw·e²/variance, for any family but least squares.
    chi_squared: float | None = None

    auc = ranking = None

    @staticmethod
    def of(
        block: Block,
        predicted: Sequence[Floats],
        losses: Sequence[float] | None = None,
        chi_squared: float | None = None,
    ) -> RegressionMetrics:
        """No `losses` means those of least squares."""
        errors = np.empty((len(predicted), block.rows))
        for values, own in zip(predicted, errors, strict=True):
            np.subtract(block.targets, values, out=own)
        weighted = block.weighted(np.abs(errors, out=errors))
        squares = np.vecdot(weighted, errors)
        totals = [block.weighted(values).sum() for values in predicted]
        sums = np.array([squares, weighted.sum(axis=1), losses or squares / 2, totals])
        targets = Moments.of([block.targets], block.weights)
        return RegressionMetrics(block.observations, sums.T, targets, chi_squared)

    def __add__(self, other: RegressionMetrics) -> RegressionMetrics:
        rows, sums = self.rows + other.rows, self.sums + other.sums
        pooled = None if self.chi_squared is None else self.chi_squared + (other.chi_squared or 0)
        return RegressionMetrics(rows, sums, self.targets + other.targets, pooled)

    @property
    def pearson(self) -> float:
        """The mean squared error, each row's in units of its own variance."""
        total = self.sums[0, 0] if self.chi_squared is None else self.chi_squared
        return float(total / self.targets.weight[0])

    @property
    def actual_total(self) -> float:
        return float(self.targets.mean[0] * self.targets.weight[0])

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
        model, baseline = (self._figures(*sums) for sums in self.sums.tolist())
        return model | {"rows": int(self.rows), "baseline": baseline}

    def _figures(
        self, squared: float, absolute: float, loss: float, total: float
    ) -> dict[str, Any]:
        weight, variation = float(self.targets.weight[0]), float(self.targets.spread[0]) ** 2
        r2 = 1 - squared / variation if variation else None
        figures = {"r2": r2, "rmse": math.sqrt(squared / weight), "mae": absolute / weight}
        figures["deviance"], null = 2 * loss / weight, float(self.sums[1, 2])
        if self.chi_squared is not None:
            figures["deviance_explained"] = 1 - loss / null if null else None
            figures |= {"predicted_total": total, "actual_total": self.actual_total}
        return figures
