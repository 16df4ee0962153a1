"""The products of rows with rows. Where terms outnumber rows, a ridge fit needs nothing else."""

import threading
from collections.abc import Sequence
from itertools import accumulate, combinations_with_replacement

import numpy as np

from service.blocks import Block, Floats, Source
from service.descent.basis import Basis


class Rows:
    """A part's rows in θ's coordinates, less the intercept, each times the root of its weight."""

    def __init__(self, block: Block, basis: Basis) -> None:
        self.roots, self.targets = np.sqrt(block.row_weights), block.targets
        self.offsets = np.zeros(block.rows) if block.offsets is None else block.offsets
        design = block.design
        terms = design.dense if design.sparse is None else design.to_rows().T
        self.cells: Floats = (basis.matrix.T @ terms)[1:].T
        if block.weights is not None:
            self.cells *= self.roots[:, None]
        self._products: dict[int, Floats] = {}
        self._multiplying = threading.Lock()

    def products(self, other: Rows) -> Floats:
        with self._multiplying:
            if id(other) not in self._products:
                self._products[id(other)] = np.dot(self.cells, other.cells.T)
        return self._products[id(other)]


class Kernel:
    """Parts come in the same order in every union, so that they share their products."""

    def __init__(self, parts: Sequence[Rows]) -> None:
        ends = list(accumulate(len(part.roots) for part in parts))
        spans = list(map(slice, [0, *ends[:-1]], ends, strict=True))
        self._parts = list(zip(parts, spans, strict=True))
        pairs = Source.of(combinations_with_replacement(self._parts, 2))
        self._blocks = pairs.map(_products).gather()
        self.roots = np.concatenate([part.roots for part in parts])
        self.targets = np.concatenate([part.targets for part in parts])
        self.offsets = np.concatenate([part.offsets for part in parts])

    def times(self, vector: Floats) -> Floats:
        product = np.zeros_like(vector)
        for rows, others, block in self._blocks:
            product[rows] += np.dot(block, vector[others])
            if rows != others:
                product[others] += np.dot(vector[rows], block)
        return product

    def matrix(self) -> Floats:
        matrix = np.empty((len(self.roots),) * 2)
        for rows, others, block in self._blocks:
            matrix[rows, others], matrix[others, rows] = block, block.T
        return matrix

    def sum_of_rows(self, factors: Floats) -> Floats:
        sums = [np.dot(factors[span], part.cells) for part, span in self._parts]
        return np.asarray(np.sum(sums, axis=0))


def _products(pair: tuple[tuple[Rows, slice], tuple[Rows, slice]]) -> tuple[slice, slice, Floats]:
    (first, rows), (second, others) = pair
    return rows, others, first.products(second)
