"""The Gram matrix of one-hot columns, by counting pairs of levels."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float64]


def as_slots(terms: csr_array) -> NDArray[np.intp] | None:
    """(factors, rows), if every row has a 1 in each of a few ranges of columns, and no more."""
    rows = terms.shape[0]
    factors = terms.nnz // max(rows, 1)
    if not factors or (np.diff(terms.indptr) != factors).any() or (terms.data != 1).any():
        return None
    slots = np.array(terms.indices.reshape(rows, factors).T, dtype=np.intp, order="C")
    return slots if (slots[:-1].max(axis=1) < slots[1:].min(axis=1)).all() else None


def count_pairs(slots: NDArray[np.intp], weights: Floats, table: Floats) -> None:
    """Writes the weight of the rows that have both of two levels. It overwrites `slots`."""
    starts = slots.min(axis=1)
    slots -= starts[:, None]
    sizes, pairs = slots.max(axis=1) + 1, np.empty(len(weights), np.intp)
    spans = [slice(start, start + size) for start, size in zip(starts, sizes, strict=True)]
    for first, span in enumerate(spans):
        np.fill_diagonal(table[span, span], np.bincount(slots[first], weights))
        for second, other in enumerate(spans[:first]):
            np.multiply(slots[first], sizes[second], out=pairs)
            pairs += slots[second]
            totals = np.bincount(pairs, weights, sizes[first] * sizes[second])
            table[span, other] = totals.reshape(sizes[first], -1)
            table[other, span] = table[span, other].T
