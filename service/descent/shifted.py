"""Solves (M + shift·I)·x = b for many shifts, at about the price of one."""

import threading
from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_solve, lapack

from service.blocks import Floats

STEPS_PER_CHECK = 8
# Past this share of the size in steps, a factor for each shift is quicker.
MAX_STEP_SHARE = 0.2
# Of the diagonal: what rounding may have taken from a matrix that has no negative direction.
ROUNDING = 1e-12


class ShiftedSystem:
    """By Lanczos's method, whose basis is the same for every shift.

    M is symmetric, with no negative direction.
    `times` is M's product with a vector. `matrix` makes M itself, which few systems need.
    """

    def __init__(
        self, times: Callable[[Floats], Floats], matrix: Callable[[], Floats], right: Floats
    ) -> None:
        self._times, self._matrix, self._right = times, matrix, right
        self._length = float(np.linalg.norm(right))
        self._basis = np.empty((int(MAX_STEP_SHARE * len(right)) + STEPS_PER_CHECK + 1, len(right)))
        self._basis[0] = right / (self._length or 1)
        self._diagonal: list[float] = []
        self._beside: list[float] = []
        self._lock = threading.Lock()

    def solve(self, shift: float, tolerance: float) -> Floats:
        """`tolerance` is the residual's share of b. No earlier call changes the result."""
        with self._lock:
            for steps in range(STEPS_PER_CHECK, len(self._basis), STEPS_PER_CHECK):
                while len(self._diagonal) < steps:
                    self._step()
                diagonal, beside = np.array(self._diagonal[:steps]), self._beside[:steps]
                *_, shares, failed = lapack.dptsv(diagonal + shift, beside[:-1], np.eye(steps, 1))
                if not failed and abs(beside[-1] * shares[-1, 0]) <= tolerance:
                    return np.asarray(np.dot(self._length * shares[:, 0], self._basis[:steps]))
        matrix = self._matrix()
        matrix.flat[:: len(matrix) + 1] += max(shift, ROUNDING * matrix.trace())
        factor = np.linalg.cholesky(matrix).T
        return np.asarray(cho_solve((factor, False), self._right, check_finite=False))

    def _step(self) -> None:
        known = self._basis[: len(self._diagonal) + 1]
        product = self._times(known[-1])
        self._diagonal.append(float(product @ known[-1]))
        # The last two carry all of it in theory. The rest remove what rounding has let in.
        for earlier in (known[-2:], known):
            product -= np.dot(np.dot(earlier, product), earlier)
        self._beside.append(length := float(np.linalg.norm(product)))
        self._basis[len(known)] = product / (length or 1)
