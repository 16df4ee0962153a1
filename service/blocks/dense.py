"""The Gram matrix of dense terms."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# BLAS spends most of a thin product on packing its sides, so a call for each term is quicker.
MAX_THIN_TERMS, MIN_THIN_ROWS = 16, 3000


def dense_gram(terms: Floats, weights: Floats | None) -> Floats:
    """`terms` is (terms, rows)."""
    count, rows = terms.shape
    if count > MAX_THIN_TERMS or rows < MIN_THIN_ROWS or not terms.flags.c_contiguous:
        rooted = terms if weights is None else terms * np.sqrt(weights)
        return np.asarray(np.dot(rooted, rooted.T))
    gram = np.empty((count, count))
    for at, term in enumerate(terms):
        weighted = term if weights is None else term * weights
        gram[at, at:] = gram[at:, at] = np.dot(terms[at:], weighted)
    return gram
