"""The two products that BLAS and SciPy are slow at if they are called in the plain way."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import sparray

Floats = NDArray[np.float64]

# BLAS spends most of a thin product on packing its sides, so a call for each term is quicker.
MAX_THIN_TERMS, MIN_THIN_ROWS = 16, 3000
# A sparse product jumps about one of its sides, which must fit the cache.
MAX_CACHED_CELLS, VECTORS_AT_ONCE = 2**17, 8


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


def products(matrix: sparray | Floats, vectors: Floats) -> Iterator[tuple[slice, Floats]]:
    """The matrix times one vector, or times each row of `vectors`, a few of them at a time."""
    is_large = vectors.ndim > 1 and len(vectors) * max(matrix.shape) > MAX_CACHED_CELLS
    if not is_large or isinstance(matrix, np.ndarray):
        yield slice(None), (matrix @ vectors.T).T
        return
    for start in range(0, len(vectors), VECTORS_AT_ONCE):
        some = slice(start, start + VECTORS_AT_ONCE)
        yield some, (matrix @ vectors[some].T).T
