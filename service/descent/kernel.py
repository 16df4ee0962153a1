"""The products of rows with rows. Where terms outnumber rows, a ridge fit needs nothing else."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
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
        terms = design.dense if design.rest is None else design.to_rows().T
        self.cells: Floats = (basis.matrix.T @ terms)[1:].T
        if block.weights is not None:
            self.cells *= self.roots[:, None]
        # Any order that is the same in every run, so that rounding is too.
        self._rank = block.rows, float(self.cells[0].sum())
        self._products: dict[int, Floats] = {}
        self._locks: dict[int, threading.Lock] = {}

    def products(self, other: Rows) -> Floats:
        """(these rows, the other's). Each pair is multiplied once, whichever of them is asked."""
        if other._rank < self._rank:
            return other.products(self).T
        with self._locks.setdefault(id(other), threading.Lock()):
            if id(other) not in self._products:
                self._products[id(other)] = np.dot(self.cells, other.cells.T)
        return self._products[id(other)]


@dataclass(frozen=True)
class RowPath:
    """A ridge fit whose slopes are a sum of the rows."""

    kernel: Kernel
    # From an l2 and a tolerance to the intercept followed by each row's factor, or to None.
    solve: Callable[[float, float], Floats | None]

    def __call__(self, l2: float, tolerance: float) -> Floats | None:
        """θ"""
        if (found := self.solve(l2, tolerance)) is None:
            return None
        return np.append(found[0], self.kernel.sum_of_rows(found[1:]))

    def scores(self, l2: float, tolerance: float, rows: Rows) -> Floats | None:
        if (found := self.solve(l2, tolerance)) is None:
            return None
        return np.asarray(found[0] + self.kernel.times_from(rows, found[1:]) + rows.offsets)


class Kernel:
    """Unions of the same parts share their products."""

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

    def times_from(self, other: Rows, factors: Floats) -> Floats:
        """The products of other rows with `sum_of_rows`, which is dearer to form."""
        each = [np.dot(factors[span], part.products(other)) for part, span in self._parts]
        return np.asarray(np.sum(each, axis=0) / other.roots)

    def sum_of_rows(self, factors: Floats) -> Floats:
        sums = [np.dot(factors[span], part.cells) for part, span in self._parts]
        return np.asarray(np.sum(sums, axis=0))


def _products(pair: tuple[tuple[Rows, slice], tuple[Rows, slice]]) -> tuple[slice, slice, Floats]:
    (first, rows), (second, others) = pair
    return rows, others, first.products(second)
