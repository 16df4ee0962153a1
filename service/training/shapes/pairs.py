"""Finds the pairs of axes that act together, from the residuals in a coarse grid over each."""

import math
from collections.abc import Collection, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from service.blocks import Floats
from service.features.terms.axes import Axis, LevelAxis
from service.features.terms.shapes import MAX_GRID, Shape

BINS, COARSENINGS = 12, (1, 2, 4)
# A cell counts as if it also had this many rows with no residual.
PRIOR_ROWS = 8
MAX_OUTPUTS = 6
# By the gain that it needs, in units of the noise: the points on each side of a pair's grid.
SIDES = {0: 10, 60: 14, 200: 18, 600: 24}


class Candidate(NamedTuple):
    # What a table of the cells' means would save of twice the loss, beyond what it saves of noise.
    gain: float
    # In standard deviations of that.
    evidence: float
    axes: tuple[int, int]


def ranked(
    axes: Sequence[Axis],
    pairs: Collection[tuple[int, int]],
    places: Floats,
    slopes: Floats,
    curvatures: Floats,
    dispersion: float,
) -> list[Candidate]:
    """The best first. Slopes and curvatures are (outputs, rows). An axis may pair with itself."""
    outputs = np.argsort(-curvatures.sum(axis=1))[:MAX_OUTPUTS]
    slopes, curvatures = slopes[outputs], curvatures[outputs]
    # A cell's own squared slopes measure its noise, lest a noisy corner pass for a pattern.
    squares = (slopes**2 + dispersion * curvatures) / 2
    bins = {at: _binned(axes[at], places[at]) for at in {at for pair in pairs for at in pair}}
    padding = PRIOR_ROWS * curvatures.mean(axis=1)[:, None, None]
    values, found = np.concatenate([slopes, curvatures, squares]), []
    for pair in pairs:
        (first, height), (other, across) = (bins[at] for at in pair)
        cells, width = (first, 1) if pair[0] == pair[1] else (first * across + other, across)
        table = np.array([np.bincount(cells, each, height * width) for each in values])
        table = table.reshape(-1, height, width)
        scores = []
        for factor in COARSENINGS:
            for side, at in enumerate(pair, 1):
                if factor > 1 and not isinstance(axes[at], LevelAxis) and table.shape[side] > 3:
                    table = np.add.reduceat(table, range(0, table.shape[side], 2), axis=side)
            sums, totals, noise = table.reshape(3, len(outputs), *table.shape[1:])
            shrink = 1 / (totals + padding + 1e-300) / dispersion
            # The columns' own terms have already taken the noise out of the table's margins.
            filled = totals[0] > 0
            margins = filled.any(axis=0).sum() + filled.any(axis=1).sum() - 1
            left = 1 - margins / filled.sum() if pair[0] != pair[1] else 1
            gain = float(((sums**2 - left * noise) * shrink).sum())
            scores.append((gain, gain / math.sqrt(2 * ((noise * shrink) ** 2).sum() + 1e-9)))
        gain, evidence = map(max, *scores, strict=True)
        found.append(Candidate(gain, evidence, pair))
    return sorted(found, reverse=True)


def all_pairs(chosen: Sequence[int]) -> list[tuple[int, int]]:
    return list(combinations(sorted(chosen), 2))


def grid(axes: Sequence[Axis], candidate: Candidate) -> Shape:
    """The more a pair has to give, the finer its grid."""
    side = max(points for gain, points in SIDES.items() if max(candidate.gain, 0) >= gain)
    both = [axes[at] for at in candidate.axes]
    sizes = [a.size if isinstance(a, LevelAxis) else min(a.size, side) for a in both]
    for own, axis in enumerate(both):
        if not isinstance(axis, LevelAxis):
            # A short axis leaves room for more points on the other.
            room = max(min(side**2 // sizes[1 - own], 2 * side), side)
            sizes[own] = min(axis.size, room, MAX_GRID // sizes[1 - own])
    return Shape(list(candidate.axes), sizes)


def _binned(axis: Axis, places: Floats) -> tuple[np.ndarray, int]:
    if isinstance(axis, LevelAxis) or axis.size <= BINS:
        return np.rint(places).astype(np.intp), axis.size
    return np.minimum(places * (BINS / (axis.size - 1)), BINS - 1).astype(np.intp), BINS
