"""Products of one-hot columns, by counting levels and their combinations."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

Floats = NDArray[np.float64]
Slots = NDArray[np.integer]

# Pooling takes a pass for each dense term, and pays only if it shortens the table this much.
MAX_POOLED_TERMS, MIN_ROWS_PER_CELL = 16, 8


def as_slots(terms: csr_array) -> Slots | None:
    """(factors, rows), if every row has a 1 in each of a few ranges of columns, and no more."""
    rows = terms.shape[0]
    factors = terms.nnz // max(rows, 1)
    if not factors or (np.diff(terms.indptr) != factors).any() or (terms.data != 1).any():
        return None
    slots = np.array(terms.indices.reshape(rows, factors).T, dtype=np.int32, order="C")
    return slots if (slots[:-1].max(axis=1) < slots[1:].min(axis=1)).all() else None


@dataclass(frozen=True)
class Combinations:
    """Rows with the same levels, taken together. That leaves a far shorter table to work on."""

    # Each row's place in `table`, which has the one-hot columns of every combination.
    places: NDArray[np.intp]
    table: csr_array
    transposed: csc_array

    @staticmethod
    def of(slots: Slots, width: int) -> "Combinations | None":
        starts = slots.min(axis=1)
        sizes = (slots.max(axis=1) - starts + 1).tolist()
        if MIN_ROWS_PER_CELL * math.prod(sizes) > slots.shape[1]:
            return None
        places = slots[0] - starts[0]
        for each, start, size in zip(slots[1:], starts[1:], sizes[1:], strict=True):
            places *= size
            places += each - start
        columns = (np.indices(sizes).reshape(len(sizes), -1).T + starts).ravel()
        rows = np.arange(0, len(columns) + 1, len(sizes))
        table = csr_array((np.ones(len(columns)), columns, rows), (len(rows) - 1, width))
        return Combinations(places.astype(np.intp), table, table.T)

    def scores(self, coefficients: Floats) -> Floats:
        # Every place is in range, and this mode is the quickest.
        return np.asarray((self.table @ coefficients).take(self.places, mode="clip"))

    def totals(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.places, values, self.table.shape[0]), np.float64)

    def sums(self, values: Floats) -> Floats:
        return np.asarray(self.transposed @ self.totals(values))

    def fill_gram(self, dense: Floats, weights: Floats, gram: Floats) -> None:
        split, totals = len(dense), []
        for index, term in enumerate(dense):
            weighted = term * weights
            totals.append(self.totals(weighted))
            gram[: index + 1, index] = gram[index, : index + 1] = np.dot(
                dense[: index + 1], weighted
            )
        gram[split:, :split] = self.transposed @ np.reshape(totals, (split, self.table.shape[0])).T
        gram[:split, split:] = gram[split:, :split].T
        slots = self.table.indices.reshape(self.table.shape[0], -1).T
        _count_pairs(slots, self.totals(weights), gram[split:, split:])


def fill_gram(dense: Floats, terms: csr_array, slots: Slots, weights: Floats, gram: Floats) -> None:
    """`terms` are the one-hot columns, which follow the `dense` ones."""
    split = len(dense)
    if split <= MAX_POOLED_TERMS and (combinations := Combinations.of(slots, terms.shape[1])):
        combinations.fill_gram(dense, weights, gram)
        return
    weighted = np.multiply(dense.T, weights[:, None], order="C")
    gram[:split, :split] = np.dot(dense, weighted)
    gram[split:, :split] = terms.T @ weighted
    gram[:split, split:] = gram[split:, :split].T
    _count_pairs(slots, weights, gram[split:, split:])


def _count_pairs(slots: Slots, weights: Floats, table: Floats) -> None:
    """Writes the weight of the rows that have both of two levels."""
    starts, pairs = slots.min(axis=1), np.empty(len(weights), np.intp)
    slots = np.subtract(slots, starts[:, None], dtype=np.intp, order="C")
    sizes = (slots.max(axis=1) + 1).tolist()
    spans = [slice(start, start + size) for start, size in zip(starts, sizes, strict=True)]
    for first, span in enumerate(spans):
        np.fill_diagonal(table[span, span], np.bincount(slots[first], weights))
        for second, other in enumerate(spans[:first]):
            np.multiply(slots[first], sizes[second], out=pairs)
            pairs += slots[second]
            totals = np.bincount(pairs, weights, sizes[first] * sizes[second])
            table[span, other] = totals.reshape(sizes[first], -1)
            table[other, span] = table[span, other].T
