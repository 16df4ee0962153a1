"""Newton's method with an unknown for each row, for a ridge fit of one score with many terms.

The slopes are a sum of the rows, so a point is an intercept and then each row's factor in that sum.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.linalg import lapack

from service.blocks import Floats
from service.descent.history import History
from service.descent.kernel import Kernel
from service.descent.line_search import MAX_BACKTRACKS, SUFFICIENT_DECREASE
from service.descent.loop import Iterate, Limits, Stop, descend
from service.families import Family

MAX_STEPS = 40
# A step is divided by the l2, so one below this share of the kernel's trace loses its digits.
MIN_STRENGTH = 1e-9
# Closer than this, rounding hides what a step gains.
MIN_TOLERANCE = 1e-7


class DualNewton:
    """Each fit starts where the one with the nearest l2 ended."""

    def __init__(self, kernel: Kernel, family: Family, interrupt: Callable[[], None]) -> None:
        self._kernel, self._family, self._interrupt = kernel, family, interrupt
        self._matrix = kernel.matrix()
        self._weight = float(kernel.roots @ kernel.roots)
        self._ends: dict[float, Floats] = {}

    def solve(self, l2: float, tolerance: float) -> Floats | None:
        """None where it cannot be relied on, which leaves the fit to a descent on the terms."""
        if l2 < MIN_STRENGTH * self._matrix.trace():
            return None
        nearest = min(list(self._ends), key=lambda known: abs(math.log(known / l2)), default=0)
        start = self._ends.get(nearest, np.zeros(len(self._matrix) + 1))
        limits = Limits(MAX_STEPS, max(tolerance, MIN_TOLERANCE))
        outcome = descend(self._iterates(l2, start), limits, History())
        if outcome.stop is not Stop.CONVERGED:
            return None
        assert outcome.last.step is not None
        self._ends[l2] = outcome.last.theta + outcome.last.step
        return self._ends[l2]

    def _iterates(self, l2: float, point: Floats) -> Iterator[Iterate]:
        cost, scores, slopes = self._at(l2, point)
        newton_step, is_fresh = self._stepper(l2, scores), True
        while True:
            self._interrupt()
            # The last factor is good enough to tell that the descent has ended.
            step, slope = newton_step(point, slopes)
            decrement = math.sqrt(abs(slope) / self._weight)
            yield Iterate(point, cost, decrement, step=step)
            if not is_fresh:
                newton_step = self._stepper(l2, scores)
                step, slope = newton_step(point, slopes)
            for _ in range(MAX_BACKTRACKS):
                reached, scores, slopes = self._at(l2, point + step)
                if reached <= cost + SUFFICIENT_DECREASE * slope:
                    break
                step, slope = step / 2, slope / 2
            else:
                yield Iterate(point, cost, math.inf, Stop.STALLED)
            point, cost, is_fresh = point + step, reached, False

    def _at(self, l2: float, point: Floats) -> tuple[float, Floats, Floats]:
        """The cost summed over the rows, their scores, and their slopes times their roots."""
        kernel, pulls = self._kernel, np.dot(self._matrix, point[1:])
        scores = point[0] + pulls / kernel.roots + kernel.offsets
        losses, slopes = self._family.losses_and_slopes(kernel.targets, scores)
        cost = float(losses @ kernel.roots**2 + l2 / 2 * (pulls @ point[1:]))
        return cost, scores, slopes * kernel.roots

    def _stepper(
        self, l2: float, scores: Floats
    ) -> Callable[[Floats, Floats], tuple[Floats, float]]:
        """From a point and its slopes to a step and the cost's slope along it."""
        matrix, roots = self._matrix, self._kernel.roots
        scale = np.sqrt(self._family.curvatures(self._kernel.targets, scores))
        system = matrix * scale
        system *= scale[:, None]
        system.flat[:: len(system) + 1] += l2
        solve = partial(lapack.dpotrs, lapack.dpotrf(system.T, 1, 0, 1)[0], lower=1)
        # How the factors answer a rise of the intercept.
        answer = -scale * solve(scale * roots)[0]

        def newton_step(point: Floats, slopes: Floats) -> tuple[Floats, float]:
            excess = slopes + l2 * point[1:]
            gradient = np.dot(matrix, excess)
            change = (scale * solve(scale * gradient)[0] - excess) / l2
            # With a free intercept, the factors of the rows as they are given sum to 0.
            rise = -(roots @ (point[1:] + change)) / (roots @ answer)
            change += rise * answer
            return np.append(rise, change), float(rise * (roots @ slopes) + gradient @ change)

        return newton_step
