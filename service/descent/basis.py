"""The coordinates in which a solver descends and a penalty applies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from service.blocks import Floats
from service.descent.penalty import PenaltyMatrix

SMALL_MATRIX_CELLS = 2**14


@dataclass
class Basis:
    """A linear map B from one output's θ to coefficients on the design's columns.

    Blocks are encoded once, and every way to centre and scale them is just another B. The first
    `dense` entries of θ touch only dense columns. With `intercept`, θ[0] is the intercept.
    """

    matrix: csr_array
    dense: int
    intercept: bool
    penalty: PenaltyMatrix

    @staticmethod
    def plain(width: int) -> "Basis":
        """θ is the coefficients themselves, on a dense design."""
        penalty = PenaltyMatrix(np.minimum(np.arange(width), 1.0))
        return Basis(eye_array(width, format="csr"), width, True, penalty)

    @property
    def size(self) -> int:
        return int(self.matrix.shape[1])

    def only(self, terms: NDArray[np.intp]) -> tuple["Basis", NDArray[np.intp]]:
        """For those entries of θ alone, in order; and the design's columns that it is then on."""
        matrix = self.matrix[:, terms]
        columns = np.union1d([0], matrix.nonzero()[0]).astype(np.intp)
        dense, penalty = int((terms < self.dense).sum()), self.penalty.only(terms)
        return Basis(matrix[columns], dense, self.intercept, penalty), columns

    def coefficients(self, theta: Floats) -> Floats:
        """B·θ for each output: (width,) for one, (outputs, width) for several."""
        shaped = theta if len(theta) == self.size else theta.reshape(-1, self.size)
        coefficients: Floats = (self._forward @ shaped.T).T
        return coefficients

    def pull(self, sums: Floats) -> Floats:
        """v·B: from the design's columns to θ, along the last axis."""
        rows = sums.reshape(-1, sums.shape[-1])
        pulled: Floats = (self._backward @ rows.T).T
        return pulled.reshape(*sums.shape[:-1], self.size)

    def pull_gram(self, gram: Floats) -> Floats:
        """Bᵀ·G·B, output by output."""
        outputs = len(gram) // self.matrix.shape[0]
        for _ in range(2):
            gram = self.pull(gram.reshape(len(gram), outputs, -1)).reshape(len(gram), -1).T
        return np.ascontiguousarray(gram)

    @cached_property
    def _forward(self) -> csr_array | Floats:
        # Sparse products carry an overhead that is most of the work in a small fit.
        small = self.matrix.shape[0] * self.size <= SMALL_MATRIX_CELLS
        return self.matrix.toarray() if small else self.matrix

    @cached_property
    def _backward(self) -> csr_array | Floats:
        return self._forward.T
