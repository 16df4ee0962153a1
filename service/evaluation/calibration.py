"""What was predicted beside what was observed, for values and for three or more classes."""

import numpy as np

from service.blocks import Floats
from service.evaluation.scored import Scored
from service.families import Family
from service.families.family import MAX_SCORE
from service.families.metrics.thresholds import CALIBRATION_BINS

# Past this many points, neighbouring predictions are pooled, so that memory stays bounded.
MAX_POINTS, POOLED_POINTS = 2**17, 2**12


class Calibration:
    """Values go by tenths of the rows, and classes by tenths of the likeliest's probability."""

    def __init__(self, family: Family) -> None:
        self._family = family
        # Predicted, observed and weight, as (3, points).
        self._points: Floats = np.empty((3, 0))

    def add(self, scored: Scored) -> None:
        family, block, scores = self._family, scored.block, scored.scores
        if family.outputs > 1:
            likeliest = family.response(scores).max(axis=0)
            new = [likeliest, scores.argmax(axis=0) == block.targets, block.row_weights]
        else:
            held = scores if family.is_least_squares else np.minimum(scores, MAX_SCORE)
            new = [family.response(held), block.targets, block.row_weights]
        self._points = np.hstack([self._points, new])
        if self._points.shape[1] > MAX_POINTS:
            self._points = self._pooled(POOLED_POINTS)

    def curve(self) -> dict[str, list[float]]:
        columns = self._pooled(CALIBRATION_BINS).tolist()
        return dict(zip(("predicted", "observed", "rows"), columns, strict=True))

    def _pooled(self, groups: int) -> Floats:
        predicted, observed, weights = self._points
        if self._family.outputs > 1:
            # A whole number of groups in each tenth, so that no pooled point straddles two.
            groups -= groups % CALIBRATION_BINS
            shares = np.nan_to_num(predicted)
        else:
            # Equal predictions stay together, at the middle of their share of the weight.
            places = np.unique(predicted, return_inverse=True)[1]
            tied = np.bincount(places, weights)
            shares = ((tied.cumsum() - tied / 2) / tied.sum())[places]
        bins = np.minimum((shares * groups).astype(np.intp), groups - 1)
        totals = np.bincount(bins, weights)
        parts = weights / totals[bins]
        means = [np.bincount(bins, parts * values) for values in (predicted, observed)]
        pooled: Floats = np.array([*means, totals])[:, totals > 0]
        return pooled
