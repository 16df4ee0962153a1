"""Products with a block-diagonal matrix, in fewer calls than it has blocks."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from service.blocks import Floats
from service.features.terms.term import Indexes

# A symmetric matrix, its diagonal, or the function that multiplies by it.
Factor = Floats | Callable[[Floats], Floats]

# Smaller matrices are padded to a multiple of the step, and multiplied in stacks.
MAX_STACKED, SIZE_STEP = 64, 16


class Blockwise:
    """Each block acts on its own positions, along the last axis. All others give 0."""

    def __init__(self, width: int, blocks: Iterable[tuple[Indexes, Factor]]) -> None:
        self._diagonal = np.zeros(width)
        self._singles: list[tuple[Indexes, Factor]] = []
        by_size = defaultdict(list)
        for positions, factor in blocks:
            if callable(factor) or (factor.ndim > 1 and len(factor) > MAX_STACKED):
                self._singles.append((positions, factor))
            elif factor.ndim == 1:
                self._diagonal[positions] = factor
            else:
                by_size[len(factor) + -len(factor) % SIZE_STEP].append((positions, factor))
        self._stacks = [_stacked(size, own) for size, own in by_size.items()]

    def __call__(self, values: Floats) -> Floats:
        rows = np.atleast_2d(values)
        products = rows * self._diagonal
        for places, is_used, matrices in self._stacks:
            found = (rows[:, places].swapaxes(0, 1) @ matrices).swapaxes(0, 1)
            products[:, places[is_used]] = found[:, is_used]
        for positions, factor in self._singles:
            products[:, positions] = times(factor, rows[:, positions])
        return products.reshape(values.shape)


def times(factor: Factor, values: Floats) -> Floats:
    if callable(factor):
        return factor(values)
    return values * factor if factor.ndim == 1 else np.asarray(np.dot(values, factor))


def _stacked(size: int, blocks: list[tuple[Indexes, Floats]]) -> tuple[Indexes, np.ndarray, Floats]:
    """The positions as (blocks, size), which of those are no padding, and the matrices."""
    places, matrices = np.full((len(blocks), size), -1), np.zeros((len(blocks), size, size))
    for at, (positions, matrix) in enumerate(blocks):
        places[at, : len(matrix)] = positions
        matrices[at, : len(matrix), : len(matrix)] = matrix
    return places, places >= 0, matrices
