"""Quantiles of the target by predicted value, for any family.

The errors' centre and size take few rows to estimate, and their tails take many. So narrow groups
of rows give the first two, and each group borrows the shape of its tails from its neighbours.
"""

import math

import numpy as np

from service.blocks import Floats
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
    centres = knots + [np.median(outcomes.errors[rows]) for rows in groups]
    errors = targets - along(knots, centres, predictions, nonnegative)
    sizes = np.array([np.abs(errors[rows]).mean() for rows in groups])
    sizes = np.maximum(sizes, max(1e-6 * sizes.max(), 1e-300))
    # As the bounds will be drawn, so that they hold for these rows between and beyond the knots.
    ends = [along(knots, edge, predictions, nonnegative) for edge in (0 * sizes, sizes)]
    shapes = errors / np.maximum(ends[1] - ends[0], sizes.min())

    share = min(max(SHAPE_SHARE, MIN_SHAPE_ROWS / outcomes.worth), 1)
    window, lows, highs = math.ceil(share * count), [], []
    for rows, centre, size in zip(groups, centres, sizes, strict=True):
        start = min(max((rows.start + rows.stop - window) // 2, 0), count - window)
        near, worth = np.sort(shapes[start : start + window]), share * outcomes.worth
        # Where a tail would lie among the zeros, they are all covered and the other tail gets it.
        is_zero = nonnegative & (np.mean(targets[rows] == 0) >= MISSES / 2)
        above = np.where(is_zero, np.minimum(MISSES, 0.5), MISSES / 2)
        lows.append(np.where(is_zero, 0, centre - size * _exceeded(-near[::-1], MISSES / 2, worth)))
        highs.append(np.maximum(centre + size * _exceeded(near, above, worth), lows[-1]))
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


def _exceeded(values: Floats, chances: Floats, worth: float) -> Floats:
    """What a new value exceeds with each chance. Past the largest seen, the tail is exponential.

    The `values` are in order.
    """
    # Of n values, the k-th largest is exceeded by a new one with a chance of k / (n + 1).
    ranks = chances * (worth + 1)
    places = np.append(1 - (ranks - 1) / (worth - 1), 0.9) * (len(values) - 1)
    quantiles = np.interp(places, np.arange(len(values)), values)
    seen, edge = quantiles[:-1], quantiles[-1]
    excess = (values[int(places[-1]) :] - edge).clip(0).sum() / (0.1 * len(values))
    found: Floats = seen - excess * np.log(np.minimum(ranks, 1))
    return found
