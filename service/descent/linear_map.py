"""Products with a sparse matrix that is mostly an identity, as a basis is for words and levels."""

import math
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from service.blocks import Floats
from service.blocks.products import products

# Sparse products carry an overhead that is most of the work in a small fit.
SMALL_MATRIX_CELLS = 2**14
# A dense product is quicker while one cell in this many is filled.
DENSE_ADVANTAGE = 8
MIN_COPIED = 128


class LinearMap:
    """Its long runs of an identity are copied, and only the other rows are multiplied."""

    def __init__(self, matrix: csr_array) -> None:
        self._shape, self._runs = matrix.shape, _identity_runs(matrix)
        is_mixed = np.ones(matrix.shape[0], dtype=bool)
        for rows, _ in self._runs:
            is_mixed[rows] = False
        self._mixed = np.flatnonzero(is_mixed)
        rest = matrix[self._mixed] if self._runs else matrix
        is_dense = math.prod(rest.shape) <= max(SMALL_MATRIX_CELLS, DENSE_ADVANTAGE * rest.nnz)
        self._rest = rest.toarray() if is_dense else rest
        self._transposed = self._rest.T

    def forward(self, vectors: Floats) -> Floats:
        """B·v, for one vector or for each row."""
        mixed = _product(self._rest, vectors)
        if not self._runs:
            return mixed
        mapped = np.empty((*vectors.shape[:-1], self._shape[0]))
        mapped[..., self._mixed] = mixed
        for rows, columns in self._runs:
            mapped[..., rows] = vectors[..., columns]
        return mapped

    def backward(self, vectors: Floats) -> Floats:
        """Bᵀ·v"""
        mapped = _product(self._transposed, vectors[..., self._mixed] if self._runs else vectors)
        for rows, columns in self._runs:
            mapped[..., columns] += vectors[..., rows]
        return mapped


def _product(matrix: csr_array | Floats, vectors: Floats) -> Floats:
    if isinstance(matrix, np.ndarray):
        return np.asarray(np.dot(vectors, matrix.T))
    whole = np.empty((*vectors.shape[:-1], matrix.shape[0]))
    for some, product in products(matrix, vectors):
        whole[some] = product
    return whole


def _identity_runs(matrix: csr_array) -> list[tuple[slice, slice]]:
    """The rows and the columns of each."""
    if min(matrix.shape) < MIN_COPIED:
        return []
    rows = np.flatnonzero(np.diff(matrix.indptr) == 1)
    rows = rows[matrix.data[matrix.indptr[rows]] == 1]
    columns = matrix.indices[matrix.indptr[rows]]
    breaks = np.flatnonzero((np.diff(rows) != 1) | (np.diff(columns) != 1)) + 1
    return [
        (slice(rows[start], rows[stop - 1] + 1), slice(columns[start], columns[stop - 1] + 1))
        for start, stop in pairwise([0, *breaks.tolist(), len(rows)])
        if stop - start >= MIN_COPIED
    ]
