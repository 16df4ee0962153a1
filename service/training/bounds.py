"""Quantiles of the target by predicted value, for any family.

The errors' centre and size take few rows to estimate, and their tails take many. So narrow groups
of rows give the first two, and each group borrows the shape of its tails from its neighbours.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from service.blocks import Floats, Mask
from service.model.intervals import Bounds, along
from service.training.outcomes import Outcomes

MISSES = np.array([1, 0.8, 0.6, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.02, 0.01, 0.003, 0.001])
MAX_GROUPS = 30
# A tail's shape comes from this share of the rows, or from this many if that is more.
SHAPE_SHARE, MIN_SHAPE_ROWS = 0.1, 400


def learn_bounds(outcomes: Outcomes, nonnegative: bool) -> Bounds:
    predictions, targets, count = outcomes.predictions, outcomes.targets, len(outcomes.targets)
    groups = _groups(outcomes)
    knots = np.array([predictions[(rows.start + rows.stop) // 2] for rows in groups])
    centres = knots + [_median(outcomes.errors[rows]) for rows in groups]
    errors = targets - along(knots, centres, predictions, nonnegative)
    sizes = _means(np.abs(errors), groups)
    sizes = np.maximum(sizes, max(1e-6 * sizes.max(), 1e-300))
    # As the bounds will be drawn, so that they hold for these rows between and beyond the knots.
    ends = [along(knots, edge, predictions, nonnegative) for edge in (0 * sizes, sizes)]
    shapes = errors / np.maximum(ends[1] - ends[0], sizes.min())

    share = min(max(SHAPE_SHARE, MIN_SHAPE_ROWS / outcomes.worth), 1)
    window, worth = math.ceil(share * count), share * outcomes.worth
    starts = np.clip([(rows.start + rows.stop - window) // 2 for rows in groups], 0, count - window)
    near = sliding_window_view(shapes, window)[starts]
    near.sort()
    # Where a tail would lie among the zeros, they are all covered and the other tail gets it.
    zeros = _means(targets == 0, groups)
    is_zero = nonnegative & (zeros[:, None] >= MISSES / 2)
    below = _exceeded(-near[:, ::-1], MISSES[None] / 2, worth)
    above = _exceeded(near, np.where(is_zero, np.minimum(MISSES, 0.5), MISSES / 2), worth)
    lows = np.where(is_zero, 0, centres[:, None] - sizes[:, None] * below)
    highs = np.maximum(centres[:, None] + sizes[:, None] * above, lows)
    # A higher level's interval holds every lower one's.
    nested = np.minimum.accumulate(lows, axis=1), np.maximum.accumulate(highs, axis=1)
    return Bounds(knots, 1 - MISSES, *(np.ascontiguousarray(end.T) for end in nested))


def _groups(outcomes: Outcomes) -> list[slice]:
    """Narrower at both ends, where the errors change fastest. Equal predictions stay together."""
    predictions = outcomes.predictions
    even = np.linspace(0, 1, min(round(math.sqrt(outcomes.worth) / 3), MAX_GROUPS) + 1)[:-1]
    shares = (even + np.sin(even * np.pi / 2) ** 2) / 2
    starts = np.unique(
        predictions.searchsorted(predictions[(shares * len(predictions)).astype(int)])
    )
    return list(map(slice, starts.tolist(), [*starts[1:].tolist(), len(predictions)], strict=True))


def _means(values: Floats | Mask, groups: list[slice]) -> Floats:
    totals = np.add.reduceat(values, [rows.start for rows in groups], dtype=np.float64)
    return np.asarray(totals / [rows.stop - rows.start for rows in groups])


def _median(values: Floats) -> float:
    """A fifth of the time that numpy's takes on a short group."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] / 2 + ordered[len(values) // 2] / 2)


def _exceeded(values: Floats, chances: Floats, worth: float) -> Floats:
    """What a new value exceeds with each chance. Past the largest seen, the tail is exponential.

    Each group has a row of `values`, in order.
    """
    # Of n values, the k-th largest is exceeded by a new one with a chance of k / (n + 1).
    ranks, count = chances * (worth + 1), values.shape[1]
    seen = _quantiles(values, 1 - (ranks - 1) / (worth - 1))
    beyond = values[:, int(0.9 * (count - 1)) :] - _quantiles(values, np.array([[0.9]]))
    excess = beyond.clip(0).sum(axis=1, keepdims=True) / (0.1 * count)
    found: Floats = seen - excess * np.log(np.minimum(ranks, 1))
    return found


def _quantiles(values: Floats, shares: Floats) -> Floats:
    """Unlike numpy's, these need no sorting, and may differ from row to row."""
    places = shares.clip(0, 1) * (values.shape[1] - 1)
    under, over = (
        np.take_along_axis(values, whole(places).astype(np.intp), 1)
        for whole in (np.floor, np.ceil)
    )
    return np.asarray(under + places % 1 * (over - under))
