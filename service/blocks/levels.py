"""The Gram matrix of one-hot columns, by counting pairs of levels."""

import math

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


def fill_gram(dense: Floats, terms: csr_array, slots: Slots, weights: Floats, gram: Floats) -> None:
    """`terms` are the one-hot columns, which follow the `dense` ones. It overwrites `slots`."""
    split, starts = len(dense), slots.min(axis=1)
    slots -= starts[:, None]
    sizes = (slots.max(axis=1) + 1).tolist()
    if split <= MAX_POOLED_TERMS and MIN_ROWS_PER_CELL * math.prod(sizes) <= len(weights):
        # Rows with the same levels are summed first, which leaves a far shorter table.
        cells, count = slots[0], math.prod(sizes)
        for each, size in zip(slots[1:], sizes[1:], strict=True):
            cells *= size
            cells += each
        slots = np.indices(sizes).reshape(len(sizes), -1)
        columns = (slots + starts[:, None]).ravel()
        rows = np.arange(len(cells) + 1, dtype=cells.dtype)
        pool = csc_array((weights, cells, rows), (count, len(cells)))
        for index, term in enumerate(dense):
            totals = np.tile(pool @ term, len(sizes))
            gram[: index + 1, index] = gram[index, : index + 1] = np.dot(
                dense[: index + 1], term * weights
            )
            gram[split:, index] = np.bincount(columns, totals, terms.shape[1])
        weights = pool @ np.ones(len(cells))
    else:
        weighted = np.multiply(dense.T, weights[:, None], order="C")
        gram[:split, :split] = np.dot(dense, weighted)
        gram[split:, :split] = terms.T @ weighted
    gram[:split, split:] = gram[split:, :split].T
    _count_pairs(slots, starts.tolist(), sizes, weights, gram[split:, split:])


def _count_pairs(
    slots: Slots, starts: list[int], sizes: list[int], weights: Floats, table: Floats
) -> None:
    """Writes the weight of the rows that have both of two levels."""
    slots, pairs = slots.astype(np.intp, copy=False), np.empty(len(weights), np.intp)
    spans = [slice(start, start + size) for start, size in zip(starts, sizes, strict=True)]
    for first, span in enumerate(spans):
        np.fill_diagonal(table[span, span], np.bincount(slots[first], weights))
        for second, other in enumerate(spans[:first]):
            np.multiply(slots[first], sizes[second], out=pairs)
            pairs += slots[second]
            totals = np.bincount(pairs, weights, sizes[first] * sizes[second])
            table[span, other] = totals.reshape(sizes[first], -1)
            table[other, span] = table[span, other].T
