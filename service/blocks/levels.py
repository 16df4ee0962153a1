"""Products of one-hot columns, by counting levels and their combinations."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]

# A table of counts pays only if it is this much shorter than the rows.
MIN_ROWS_PER_CELL = 4
# Up to this many terms or cells, a count for each term beats one sparse product with all.
MAX_COUNTED_TERMS, MAX_COUNTED_CELLS = 3, 2**14


@dataclass(frozen=True)
class Group:
    """Factors that are taken as one, whose levels are their combinations."""

    size: int
    columns: Indexes
    # Which of the `columns` each combination has. None for a single factor.
    membership: Floats | None

    @staticmethod
    def of(starts: list[int], sizes: list[int]) -> Group:
        columns = np.concatenate([np.arange(n) + at for at, n in zip(starts, sizes, strict=True)])
        membership, size = None, math.prod(sizes)
        if len(sizes) > 1:
            levels = np.indices(sizes).reshape(len(sizes), -1).T + np.cumsum([0, *sizes[:-1]])
            membership = np.zeros((size, len(columns)))
            membership[np.arange(size)[:, None], levels] = 1
        return Group(size, columns, membership)

    def scores(self, coefficients: Floats) -> Floats:
        """By combination."""
        own = coefficients[self.columns]
        return own if self.membership is None else np.dot(self.membership, own)

    def by_level(self, totals: Floats) -> Floats:
        """From (..., combinations) to (..., columns)."""
        return totals if self.membership is None else np.dot(totals, self.membership)

    def fill_own(self, gram: Floats, counts: Floats) -> None:
        if self.membership is None:
            gram[self.columns, self.columns] = counts
        else:
            gram[self.columns[:, None], self.columns] = self.by_level(self.membership.T * counts)

    def fill_shared(self, gram: Floats, other: Group, counts: Floats) -> None:
        """`counts` is by this group's combination and then the other's."""
        both = self.by_level(other.by_level(counts.reshape(self.size, -1)).T)
        gram[other.columns[:, None], self.columns] = both
        gram[self.columns[:, None], other.columns] = both.T


@dataclass(frozen=True)
class Table:
    """Each row's cell in a table that has an axis for each of one or two groups."""

    groups: list[Group]
    places: Indexes
    size: int

    def scores(self, coefficients: Floats) -> Floats:
        cells = self.groups[0].scores(coefficients)
        for group in self.groups[1:]:
            cells = np.add.outer(cells, group.scores(coefficients))
        # Every place is in range, and this mode is the quickest.
        return cells.take(self.places, mode="clip")

    def totals(self, values: Floats) -> Floats:
        return _counted(self.places, values, self.size)

    def weighted_totals(self, by_row: Floats, weights: Floats) -> Floats:
        """From (rows, terms) to (terms, cells)."""
        rows, terms = by_row.shape
        if terms <= MAX_COUNTED_TERMS or by_row.size <= MAX_COUNTED_CELLS:
            return np.reshape([self.totals(each * weights) for each in by_row.T], (-1, self.size))
        members = csc_array((weights, self.places, np.arange(rows + 1)), (self.size, rows))
        return np.asarray((members @ by_row).T)

    def margins(self, totals: Floats) -> Sequence[tuple[Group, Floats]]:
        """From (..., cells) to each group's (..., combinations)."""
        if len(self.groups) == 1:
            return [(self.groups[0], totals)]
        first, second = self.groups
        grid = totals.reshape(*totals.shape[:-1], first.size, second.size)
        return [(first, grid @ np.ones(second.size)), (second, np.ones(first.size) @ grid)]


@dataclass(frozen=True)
class Levels:
    """One-hot columns in a few tables. A pass costs a lookup for each table, not each factor."""

    tables: list[Table]
    width: int

    @staticmethod
    def of(terms: csr_array, pays: Callable[[int], bool]) -> Levels | None:
        """None unless every row has a 1 in each of a few ranges of columns, and no more, and the
        number of tables `pays`.
        """
        rows, width = terms.shape
        factors = terms.nnz // max(rows, 1)
        if not factors or (np.diff(terms.indptr) != factors).any() or (terms.data != 1).any():
            return None
        slots = np.ascontiguousarray(terms.indices.reshape(rows, factors).T)
        starts, ends = slots.min(axis=1), slots.max(axis=1) + 1
        if (ends[:-1] > starts[1:]).any():
            return None
        sizes, tables = ends - starts, []
        if not pays(len(arranged := _arranged(sizes.tolist(), rows))):
            return None
        for axes in arranged:
            groups = [Group.of(starts[own].tolist(), sizes[own].tolist()) for own in axes]
            first, *others = (at for own in axes for at in own)
            places = slots[first] - starts[first]
            for at in others:
                places *= sizes[at]
                places += slots[at] - starts[at]
            tables.append(Table(groups, places.astype(np.intp), math.prod(g.size for g in groups)))
        return Levels(tables, width)

    def add_scores(self, coefficients: Floats, scores: Floats) -> None:
        for table in self.tables:
            scores += table.scores(coefficients)

    def sums(self, values: Floats) -> Floats:
        sums = np.zeros(self.width)
        for table in self.tables:
            for group, totals in table.margins(table.totals(values)):
                sums[group.columns] = group.by_level(totals)
        return sums

    def gram(self, dense: Floats, weights: Floats | None) -> Floats:
        """Of the `dense` terms followed by these columns."""
        split, rows = dense.shape
        roots = np.ones(rows) if weights is None else np.sqrt(weights)
        by_row = np.ascontiguousarray((dense if weights is None else dense * roots).T)
        gram = np.zeros((split + self.width,) * 2)
        gram[:split, :split] = np.dot(by_row.T, by_row)
        across = gram[:split, split:]
        for table in self.tables:
            for group, totals in table.margins(table.weighted_totals(by_row, roots)):
                across[:, group.columns] = group.by_level(totals)
        gram[split:, :split] = across.T
        self._fill_counts(gram[split:, split:], roots if weights is None else weights)
        return gram

    def _fill_counts(self, gram: Floats, weights: Floats) -> None:
        for table in self.tables:
            counts = table.totals(weights)
            for group, own in table.margins(counts):
                group.fill_own(gram, own)
            for group, other in combinations(table.groups, 2):
                group.fill_shared(gram, other, counts)
        # Where there are several tables, each has one group.
        pairs = np.empty(len(weights), np.intp)
        for first, second in combinations(self.tables, 2):
            np.multiply(first.places, second.size, out=pairs)
            pairs += second.places
            counts = _counted(pairs, weights, first.size * second.size)
            first.groups[0].fill_shared(gram, second.groups[0], counts)


def one_hot(columns: NDArray[np.integer], width: int) -> csr_array:
    """With a 1 in each row at its `columns`, which are (rows, factors)."""
    starts = np.arange(0, columns.size + 1, columns.shape[1], dtype=columns.dtype)
    return csr_array((np.ones(columns.size), columns.reshape(-1), starts), (len(columns), width))


def _counted(places: Indexes, values: Floats, size: int) -> Floats:
    return np.asarray(np.bincount(places, values, size), np.float64)


def _arranged(sizes: list[int], rows: int) -> list[list[list[int]]]:
    """The factors by table and group. One table if it is short; else that of any two must be."""
    cells = rows // MIN_ROWS_PER_CELL
    largest_first = sorted(range(len(sizes)), key=lambda at: -sizes[at])

    def size(group: list[int]) -> int:
        return math.prod(sizes[at] for at in group)

    if math.prod(sizes) <= cells:
        halves: list[list[int]] = [[], []]
        for factor in largest_first:
            min(halves, key=size).append(factor)
        return [[half for half in halves if half]]
    groups: list[list[int]] = []
    rooms: list[int] = []
    for factor in largest_first:
        home = next((at for at, room in enumerate(rooms) if room >= sizes[factor]), len(rooms))
        if home == len(rooms):
            groups.append([])
            rooms.append(math.isqrt(2 * cells))
        groups[home].append(factor)
        rooms[home] //= sizes[factor]
    return [[group] for group in groups]
