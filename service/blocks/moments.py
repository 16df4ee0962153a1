"""The mean, spread and range of columns, in a form that adds up over blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from service.blocks.design import Floats, Mask


@dataclass(frozen=True)
class Moments:
    """Each field has an entry per column, over the cells that are not missing.

    `spread` is √Σw(x − mean)². Unlike its square, it neither overflows nor underflows.
    """

    weight: Floats
    mean: Floats
    spread: Floats
    low: Floats
    high: Floats
    missing: Floats

    @staticmethod
    def of(columns: Sequence[Floats] | Floats, weights: Floats | None) -> Moments:
        cells = np.array(columns, ndmin=2)
        low, high = cells.min(axis=1), cells.max(axis=1)
        missing, holes = np.zeros(len(cells)), None
        if np.isnan(low).any():
            low, high = np.fmin.reduce(cells, axis=1), np.fmax.reduce(cells, axis=1)
            holes = np.isnan(cells)
            missing, cells[holes] = _totals(holes, weights), 0
        total = cells.shape[1] if weights is None else weights.sum()
        weight = np.where(np.isnan(low), 0, total - missing)
        with np.errstate(over="ignore", invalid="ignore"):
            mean = _totals(cells, weights) / np.where(weight > 0, weight, 1)
            mean = np.where(weight > 0, np.clip(mean, low, high), 0)
            span = np.where(high > low, np.maximum(high - low, 1e-300), 1)
            cells -= mean[:, None]
            cells *= 1 / span[:, None]
            if holes is not None:
                cells[holes] = 0
            squares = np.vecdot(cells, cells if weights is None else cells * weights)
        return Moments(weight, mean, span * np.sqrt(squares), low, high, missing)

    @staticmethod
    def joined(parts: Sequence[Moments]) -> Moments:
        """Of other columns of the same rows."""
        return Moments(*np.hstack([list(vars(part).values()) for part in parts]))

    def __add__(self, other: Moments) -> Moments:
        weight = self.weight + other.weight
        share = other.weight / np.where(weight > 0, weight, 1)
        with np.errstate(over="ignore", invalid="ignore"):
            gap = other.mean - self.mean
            between = gap * np.sqrt(self.weight * share)
            spread = np.hypot(np.hypot(self.spread, other.spread), between)
            mean = self.mean + gap * share
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return Moments(weight, mean, spread, low, high, self.missing + other.missing)


def _totals(cells: Floats | Mask, weights: Floats | None) -> Floats:
    return np.asarray(cells.sum(axis=1) if weights is None else np.dot(cells, weights), np.float64)
