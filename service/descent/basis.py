"""The coordinates in which a solver descends and a penalty applies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from service.blocks import Floats
from service.descent.linear_map import LinearMap
from service.descent.penalty import PenaltyMatrix


class Span(NamedTuple):
    """Some entries of θ, and the design's columns that they act on."""

    entries: NDArray[np.intp]
    columns: NDArray[np.intp]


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
    # Whether each dense entry's column has a mean square near 1.
    is_standard: bool = False
    # Those of each factor, which follow the dense columns.
    factors: Sequence[Span] = ()

    @staticmethod
    def plain(width: int) -> Basis:
        """θ is the coefficients themselves, on a dense design."""
        penalty = PenaltyMatrix(np.minimum(np.arange(width), 1.0))
        return Basis(eye_array(width, format="csr"), width, True, penalty)

    @property
    def size(self) -> int:
        return int(self.matrix.shape[1])

    @cached_property
    def idle(self) -> tuple[int, ...]:
        """The design's columns, after the ones, that no θ touches: those of reference levels."""
        return tuple((np.flatnonzero(np.diff(self.matrix.indptr)[1:] == 0) + 1).tolist())

    @cached_property
    def has_even_penalty(self) -> bool:
        """Whether there is an intercept, and every other entry has a penalty of 1."""
        is_even = not self.penalty.blocks and (self.penalty.diagonal[1:] == 1).all()
        return self.intercept and bool(is_even)

    def only(self, terms: NDArray[np.intp]) -> tuple[Basis, NDArray[np.intp]]:
        """For those entries of θ alone, in order; and the design's columns that it is then on."""
        matrix = self.matrix[:, terms]
        columns = np.union1d([0], matrix.nonzero()[0]).astype(np.intp)
        dense, penalty = int((terms < self.dense).sum()), self.penalty.only(terms)
        return Basis(matrix[columns], dense, self.intercept, penalty, self.is_standard), columns

    def coefficients(self, theta: Floats) -> Floats:
        """B·θ for each output: (width,) for one, (outputs, width) for several."""
        shaped = theta if len(theta) == self.size else theta.reshape(-1, self.size)
        return self._map.forward(shaped)

    def pull(self, sums: Floats) -> Floats:
        """v·B: from the design's columns to θ, along the last axis."""
        pulled = self._map.backward(sums.reshape(-1, sums.shape[-1]))
        return pulled.reshape(*sums.shape[:-1], self.size)

    def pull_gram(self, gram: Floats) -> Floats:
        """Bᵀ·G·B, output by output."""
        outputs = len(gram) // self.matrix.shape[0]
        for _ in range(2):
            gram = self.pull(gram.reshape(len(gram), outputs, -1)).reshape(len(gram), -1).T
        return np.ascontiguousarray(gram)

    @cached_property
    def squared(self) -> csr_array:
        """Bᵀ with each cell squared."""
        return self.matrix.T.power(2).tocsr()

    @cached_property
    def _map(self) -> LinearMap:
        return LinearMap(self.matrix)
