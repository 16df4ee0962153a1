"""Products of one-hot columns, by counting levels and their combinations."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import batched, combinations, product

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from service.blocks.products import dense_gram
from service.blocks.slots import Slots

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]

# A table of counts pays only if it is this much shorter than the rows.
MIN_ROWS_PER_CELL = 4
# Past this many counts of dense terms, it pays to turn them round for one product with each table.
MAX_COUNTS = 60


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

    def axes(self) -> Sequence[tuple[Group, Indexes]]:
        """Each group, with each row's combination in it."""
        if len(self.groups) == 1:
            return [(self.groups[0], self.places)]
        first, second = self.groups
        along_first = self.places // second.size
        return [(first, along_first), (second, self.places - along_first * second.size)]

    def totals(self, values: Floats) -> Floats:
        return _counted(self.places, values, self.size)

    def weighted_totals(self, by_row: Floats, weights: Floats) -> Floats:
        """From (rows, terms) to (terms, cells)."""
        rows = len(by_row)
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
    def of(slots: Slots, pays: Callable[[int], bool]) -> Levels | None:
        """None unless the number of tables `pays`."""
        columns, tables = slots.columns, []
        starts = columns.min(axis=1)
        sizes = columns.max(axis=1) + 1 - starts
        if not pays(len(arranged := _arranged(sizes.tolist(), columns.shape[1]))):
            return None
        for axes in arranged:
            groups = [Group.of(starts[own].tolist(), sizes[own].tolist()) for own in axes]
            first, *others = (at for own in axes for at in own)
            places = columns[first] - starts[first]
            for at in others:
                places *= sizes[at]
                places += columns[at] - starts[at]
            tables.append(Table(groups, places.astype(np.intp), math.prod(g.size for g in groups)))
        return Levels(tables, slots.width)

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
        """Of the `dense` terms, whose first is all ones, followed by these columns."""
        split = len(dense)
        gram = np.zeros((split + self.width,) * 2)
        gram[:split, :split] = dense_gram(dense, weights)
        across, own = gram[:split, split:], gram[split:, split:]
        for table, totals in zip(self.tables, self._totals(dense, weights), strict=True):
            for group, margin in table.margins(totals):
                across[:, group.columns] = group.by_level(margin)
                group.fill_own(own, margin[0])
            for group, other in combinations(table.groups, 2):
                group.fill_shared(own, other, totals[0])
        gram[split:, :split] = across.T
        self._fill_pairs(own, dense[0] if weights is None else weights)
        return gram

    def _totals(self, dense: Floats, weights: Floats | None) -> list[Floats]:
        """For each table, (terms, cells)."""
        if len(dense) * (len(self.tables) - 1) > MAX_COUNTS:
            by_row, weights = dense.T.copy(), dense[0] if weights is None else weights
            return [table.weighted_totals(by_row, weights) for table in self.tables]
        totals = [np.empty((len(dense), table.size)) for table in self.tables]
        for at, term in enumerate(dense):
            weighted = term if weights is None else term * weights
            for table, own in zip(self.tables, totals, strict=True):
                own[at] = table.totals(weighted)
        return totals

    def _fill_pairs(self, gram: Floats, weights: Floats) -> None:
        """Of groups in different tables."""
        if len(self.tables) == 1:
            return
        pairs = np.empty(len(weights), np.intp)
        for one, another in combinations([table.axes() for table in self.tables], 2):
            for (first, along_first), (second, along_second) in product(one, another):
                np.multiply(along_first, second.size, out=pairs)
                pairs += along_second
                first.fill_shared(gram, second, _counted(pairs, weights, first.size * second.size))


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
    side = math.isqrt(2 * cells)
    for factor in largest_first:
        home = next((at for at, room in enumerate(rooms) if room >= sizes[factor]), len(rooms))
        if home == len(rooms):
            groups.append([])
            rooms.append(side)
        groups[home].append(factor)
        rooms[home] //= sizes[factor]
    tables = [[group] for group in groups if size(group) > side]
    return tables + [
        [*two] for two in batched((g for g in groups if size(g) <= side), 2, strict=False)
    ]
