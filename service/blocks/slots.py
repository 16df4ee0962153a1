"""One-hot columns, held as the column that each row fills in each factor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Slots:
    """`columns` is (factors, rows), and each factor has its own range of the `width` columns."""

    columns: NDArray[np.int32]
    width: int

    @staticmethod
    def of(terms: csr_array) -> Slots | None:
        """None unless every row has a 1 in each of a few ranges of columns, and no more."""
        rows, width = terms.shape
        factors = terms.nnz // max(rows, 1)
        if not factors or (np.diff(terms.indptr) != factors).any() or (terms.data != 1).any():
            return None
        columns = np.ascontiguousarray(terms.indices.reshape(rows, factors).T)
        do_overlap = (columns.max(axis=1)[:-1] >= columns.min(axis=1)[1:]).any()
        return None if do_overlap else Slots(columns, width)

    # These two are named as a sparse matrix's are.
    @property
    def shape(self) -> tuple[int, int]:
        return self.columns.shape[1], self.width

    @property
    def nnz(self) -> int:
        return self.columns.size

    @cached_property
    def matrix(self) -> csr_array:
        starts = np.arange(0, self.nnz + 1, len(self.columns), dtype=self.columns.dtype)
        return csr_array((np.ones(self.nnz), self.columns.T.flatten(), starts), self.shape)

    def add_scores(self, coefficients: Floats, scores: Floats) -> None:
        scores += np.add.reduce(coefficients.take(self.columns))

    def sums(self, values: Floats) -> Floats:
        repeated = np.concatenate([values] * len(self.columns))
        return np.asarray(np.bincount(self.columns.ravel(), repeated, self.width), np.float64)
