"""Least squares under every strength of ridge, on whichever is fewer: the terms or the rows.

Both take a penalty of 1 on each entry of θ but the intercept.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from service.blocks import Floats
from service.descent.basis import Basis
from service.descent.kernel import Kernel, RowPath
from service.descent.shifted import ShiftedSystem

# From an l2 and a tolerance to θ, or to None if that l2 needs an ordinary descent.
RidgePath = Callable[[float, float], Floats | None]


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


def on_rows(kernel: Kernel, interrupt: Callable[[], None]) -> RidgePath:
    roots = kernel.roots
    targets, shares = (kernel.targets - kernel.offsets) * roots, roots / (roots @ roots)
    # Each row's product with the mean row.
    overlaps = kernel.times(shares)
    centred = partial(_centred, roots, shares)

    def times(vector: Floats) -> Floats:
        interrupt()
        return centred(kernel.times(centred(vector)))

    system = ShiftedSystem(times, lambda: centred(centred(kernel.matrix()).T), centred(targets))

    def solve(l2: float, tolerance: float) -> Floats:
        factors = centred(system.solve(l2, tolerance))
        return np.append(shares @ targets - overlaps @ factors, factors)

    return RowPath(kernel, solve)


def _centred(roots: Floats, shares: Floats, values: Floats) -> Floats:
    """Along the last axis, with what the intercept explains taken out."""
    return np.asarray(values - np.multiply.outer(values @ shares, roots))
