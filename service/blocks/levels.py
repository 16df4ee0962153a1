"""Products of one-hot columns, by counting levels and their combinations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]

# A table of counts pays only if it is this much shorter than the rows.
MIN_ROWS_PER_CELL = 4
MAX_MEMBERSHIP_CELLS = 2**18
# Up to this many dense terms or cells, a count for each term beats one sparse product with all.
MAX_COUNTED_TERMS, MAX_COUNTED_CELLS = 4, 2**16


@dataclass(frozen=True)
class Group:
    """Factors that are taken as one, whose levels are their combinations."""

    # Each row's combination.
    places: Indexes
    size: int
    columns: Indexes
    # Which of the `columns` each combination has. None for a single factor.
    membership: Floats | None

    @staticmethod
    def of(slots: Sequence[NDArray[np.integer]], starts: list[int], sizes: list[int]) -> Group:
        places = np.subtract(slots[0], starts[0], dtype=np.intp)
        for each, start, size in zip(slots[1:], starts[1:], sizes[1:], strict=True):
            places *= size
            places += each - start
        columns = np.concatenate([np.arange(n) + at for at, n in zip(starts, sizes, strict=True)])
        membership, size = None, math.prod(sizes)
        if len(sizes) > 1:
            levels = np.indices(sizes).reshape(len(sizes), -1).T + np.cumsum([0, *sizes[:-1]])
            membership = np.zeros((size, len(columns)))
            membership[np.arange(size)[:, None], levels] = 1
        return Group(places, size, columns, membership)

    def scores(self, coefficients: Floats) -> Floats:
        own = coefficients[self.columns]
        # Every place is in range, and this mode is the quickest.
        return (own if self.membership is None else self.membership @ own).take(
            self.places, mode="clip"
        )

    def totals(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.places, values, self.size), np.float64)

    def by_level(self, totals: Floats) -> Floats:
        """From (..., combinations) to (..., columns)."""
        return totals if self.membership is None else np.dot(totals, self.membership)


@dataclass(frozen=True)
class Levels:
    """One-hot columns in a few groups. A pass costs a lookup for each group, not each factor."""

    groups: list[Group]
    width: int

    @staticmethod
    def of(terms: csr_array) -> Levels | None:
        """None unless every row has a 1 in each of a few ranges of columns, and no more."""
        rows, width = terms.shape
        factors = terms.nnz // max(rows, 1)
        if not factors or (np.diff(terms.indptr) != factors).any() or (terms.data != 1).any():
            return None
        slots = np.ascontiguousarray(terms.indices.reshape(rows, factors).T)
        starts, ends = slots.min(axis=1), slots.max(axis=1) + 1
        if (ends[:-1] > starts[1:]).any():
            return None
        sizes = ends - starts
        groups = [
            Group.of([slots[at] for at in own], starts[own].tolist(), sizes[own].tolist())
            for own in _grouped(sizes.tolist(), rows)
        ]
        return Levels(groups, width)

    def add_scores(self, coefficients: Floats, scores: Floats) -> None:
        for group in self.groups:
            scores += group.scores(coefficients)

    def sums(self, values: Floats) -> Floats:
        sums = np.zeros(self.width)
        for group in self.groups:
            sums[group.columns] = group.by_level(group.totals(values))
        return sums

    def gram(self, dense: Floats, weights: Floats) -> Floats:
        """Of the `dense` terms followed by these columns."""
        split, weighted = len(dense), dense * weights
        gram = np.zeros((split + self.width,) * 2)
        gram[:split, :split] = np.dot(dense, weighted.T)
        across, table = gram[:split, split:], gram[split:, split:]
        for group, totals in zip(self.groups, self._totals(weighted), strict=True):
            across[:, group.columns] = group.by_level(totals)
            own = group.totals(weights)
            if group.membership is None:
                table[group.columns, group.columns] = own
            else:
                within = group.by_level(group.membership.T * own)
                table[group.columns[:, None], group.columns] = within
        gram[split:, :split] = across.T
        pairs = np.empty(len(weights), np.intp)
        for first, second in combinations(self.groups, 2):
            np.multiply(first.places, second.size, out=pairs)
            pairs += second.places
            counts = np.asarray(np.bincount(pairs, weights, first.size * second.size), np.float64)
            both = first.by_level(second.by_level(counts.reshape(first.size, -1)).T)
            table[second.columns[:, None], first.columns] = both
            table[first.columns[:, None], second.columns] = both.T
        return gram

    def _totals(self, terms: Floats) -> list[Floats]:
        """For each group, (terms, combinations)."""
        if len(terms) <= MAX_COUNTED_TERMS or terms.size <= MAX_COUNTED_CELLS:
            return [np.reshape([*map(g.totals, terms)], (-1, g.size)) for g in self.groups]
        by_row, rows = np.ascontiguousarray(terms.T), terms.shape[1]
        ones, starts = np.ones(rows), np.arange(rows + 1)
        return [
            (csr_array((ones, g.places, starts), (rows, g.size)).T @ by_row).T for g in self.groups
        ]


def _grouped(sizes: list[int], rows: int) -> list[list[int]]:
    """One group if its table is short. Otherwise the table of any two groups must be."""
    cells, whole = rows // MIN_ROWS_PER_CELL, math.prod(sizes)
    if whole <= cells and whole * sum(sizes) <= MAX_MEMBERSHIP_CELLS:
        return [list(range(len(sizes)))]
    groups: list[list[int]] = []
    for factor in sorted(range(len(sizes)), key=lambda at: -sizes[at]):
        room = math.isqrt(2 * cells) // sizes[factor]
        home = next((g for g in groups if math.prod(sizes[at] for at in g) <= room), None)
        if home is None:
            groups.append(home := [])
        home.append(factor)
    return groups
