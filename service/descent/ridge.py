"""Least squares under every strength of ridge, on whichever is fewer: the terms or the rows.

Both take a penalty of 1 on each entry of θ but the intercept.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, combinations_with_replacement

import numpy as np

from service.blocks import Block, Floats, Source
from service.descent.basis import Basis
from service.descent.shifted import ShiftedSystem

# From an l2 and a tolerance to θ.
RidgePath = Callable[[float, float], Floats]


def on_terms(
    augmented: Floats, centre: float, basis: Basis, interrupt: Callable[[], None]
) -> RidgePath:
    """`augmented` is the `augmented_gram` about that centre."""
    gram, sums = basis.pull_gram(augmented[:-1, :-1]), basis.pull(augmented[-1, :-1])
    means, mean = gram[0, 1:] / gram[0, 0], sums[0] / gram[0, 0]
    spread = gram[1:, 1:] - np.outer(means, gram[0, 1:])

    def times(vector: Floats) -> Floats:
        interrupt()
        return np.asarray(np.dot(spread, vector))

    system = ShiftedSystem(times, spread.copy, sums[1:] - means * sums[0])

    def theta(l2: float, tolerance: float) -> Floats:
        slopes = system.solve(l2, tolerance)
        return np.append(centre + mean - means @ slopes, slopes)

    return theta


class Rows:
    """A part's rows in θ's coordinates, less the intercept, and their products with others'."""

    def __init__(self, block: Block, basis: Basis) -> None:
        self.roots, self.targets = np.sqrt(block.row_weights), block.targets_less_offsets
        self.cells = np.ascontiguousarray(basis.pull(block.design.to_rows())[:, 1:])
        self.cells *= self.roots[:, None]
        self._products: dict[int, Floats] = {}

    def products(self, other: Rows) -> Floats:
        if id(other) not in self._products:
            self._products[id(other)] = np.dot(self.cells, other.cells.T)
        return self._products[id(other)]


def on_rows(parts: Sequence[Rows], interrupt: Callable[[], None]) -> RidgePath:
    """Parts come in the same order in every union, so that they share their products."""
    ends = list(accumulate(len(part.roots) for part in parts))
    spans = list(map(slice, [0, *ends[:-1]], ends, strict=True))
    pairs = list(combinations_with_replacement(range(len(parts)), 2))
    products = Source.of(pairs).map(lambda pair: parts[pair[0]].products(parts[pair[1]])).gather()
    blocks = [(spans[a], spans[b], each) for (a, b), each in zip(pairs, products, strict=True)]
    roots = np.concatenate([part.roots for part in parts])
    targets = np.concatenate([part.targets for part in parts]) * roots
    shares = roots / (roots @ roots)
    means = _sum_of_rows(parts, spans, shares)
    centred = partial(_centred, roots, shares)

    def times(vector: Floats) -> Floats:
        interrupt()
        vector, product = centred(vector), np.zeros_like(vector)
        for rows, others, block in blocks:
            product[rows] += np.dot(block, vector[others])
            if rows != others:
                product[others] += np.dot(vector[rows], block)
        return centred(product)

    def matrix() -> Floats:
        kernel = np.empty((len(roots),) * 2)
        for rows, others, block in blocks:
            kernel[rows, others], kernel[others, rows] = block, block.T
        return centred(centred(kernel).T)

    system = ShiftedSystem(times, matrix, centred(targets))

    def theta(l2: float, tolerance: float) -> Floats:
        slopes = _sum_of_rows(parts, spans, centred(system.solve(l2, tolerance)))
        return np.append(shares @ targets - means @ slopes, slopes)

    return theta


def _centred(roots: Floats, shares: Floats, values: Floats) -> Floats:
    """Along the last axis, with what the intercept explains taken out."""
    return np.asarray(values - np.multiply.outer(values @ shares, roots))


def _sum_of_rows(parts: Sequence[Rows], spans: Sequence[slice], factors: Floats) -> Floats:
    sums = [np.dot(factors[span], part.cells) for part, span in zip(parts, spans, strict=True)]
    return np.asarray(np.sum(sums, axis=0))
