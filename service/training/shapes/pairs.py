"""Finds the pairs of axes that act together, from the residuals in a coarse grid over each."""

import math
from collections.abc import Collection, Sequence
from itertools import batched, combinations
from typing import NamedTuple

import numpy as np

from service.blocks import Floats, Mask
from service.features.terms.axes import Axis, LevelAxis
from service.features.terms.shapes import MAX_GRID, Shape

BINS, COARSENINGS, PAIRS_AT_ONCE = 12, 2, 32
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
    values, found = np.concatenate([slopes, curvatures, squares]), list[Candidate]()
    # Tables are filled up to one size with empty cells, which count for nothing.
    size = max((count for _, count in bins.values()), default=0)
    merges = {at: _merges(axes[at], count, size) for at, (_, count) in bins.items()}
    for some in batched(pairs, PAIRS_AT_ONCE, strict=False):
        cells = (bins[first][0] * size + bins[other][0] for first, other in some)
        counted = [[np.bincount(own, each, size**2) for each in values] for own in cells]
        tables: Floats = np.reshape(counted, (len(some), 3, len(outputs), size, size))
        down, across = (np.array([merges[pair[side]] for pair in some]) for side in (0, 1))
        are_two = np.array([first != other for first, other in some])
        scores = [_scores(tables, are_two, padding, dispersion)]
        for step in range(COARSENINGS):
            tables = down[:, step, None, None] @ tables @ across[:, step, None, None].mT
            scores.append(_scores(tables, are_two, padding, dispersion))
        found += map(Candidate, *np.max(scores, axis=0).tolist(), some, strict=True)
    return sorted(found, reverse=True)


def _merges(axis: Axis, count: int, size: int) -> Floats:
    """For each coarsening, the matrix that adds up neighbouring bins. Levels stay apart."""
    merges, bins = [], np.arange(size)
    for _ in range(COARSENINGS):
        width = 1 if isinstance(axis, LevelAxis) or count <= 3 else 2
        merges.append(bins[:, None] == bins // width)
        count = math.ceil(count / width)
    return np.array(merges, np.float64)


def _scores(tables: Floats, are_two: Mask, padding: Floats, dispersion: float) -> Floats:
    """Each pair's gain, and its evidence."""
    sums, totals, noise = tables.swapaxes(0, 1)
    shrink = 1 / (totals + padding + 1e-300) / dispersion
    # The columns' own terms have already taken the noise out of the table's margins.
    filled = totals[:, 0] > 0
    margins = filled.any(axis=1).sum(axis=1) + filled.any(axis=2).sum(axis=1) - 1
    left = np.where(are_two, 1 - margins / filled.sum(axis=(1, 2)), 1)
    found, by_chance = ((each * shrink).reshape(len(tables), -1) for each in (sums**2, noise))
    gains = found.sum(axis=1) - left * by_chance.sum(axis=1)
    return np.array([gains, gains / np.sqrt(2 * np.vecdot(by_chance, by_chance) + 1e-9)])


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
