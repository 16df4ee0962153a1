"""The inverse of one term's own Hessian: its loss's curvature plus its penalty."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from service.blocks import Floats
from service.descent.inverse import inverse_root
from service.training.shapes.blockwise import Factor


class Whole(NamedTuple):
    """A matrix, or a diagonal."""

    matrix: Floats
    freedom: float

    @staticmethod
    def of(gram: Floats, penalty: Floats) -> Whole:
        matrix = inverted(gram + penalty)
        return Whole(matrix, max(float(np.vdot(matrix, gram)), 0))

    @property
    def factor(self) -> Factor:
        return self.matrix


class Spectrum(NamedTuple):
    """Of one side of a pair: directions in which its penalty is 1, and the curvature in each."""

    curvatures: Floats
    directions: Floats

    @staticmethod
    def of(gram: Floats, penalty: Floats) -> Spectrum:
        curvatures, directions = eigh(gram, penalty, check_finite=False)
        return Spectrum(curvatures.clip(0), directions)


class Separable(NamedTuple):
    """A pair's, as if its columns were independent. That takes its sides' sizes, not its grid's."""

    first: Floats
    second: Floats
    variances: Floats
    freedom: float

    @staticmethod
    def of(first: Spectrum, second: Spectrum, total: float, strength: float) -> Separable:
        curvatures = np.outer(first.curvatures / total, second.curvatures)
        variances = 1 / (curvatures + strength)
        freedom = float(np.vdot(curvatures, variances))
        return Separable(first.directions, second.directions, variances, freedom)

    @property
    def factor(self) -> Factor:
        return self._solve

    def _solve(self, values: Floats) -> Floats:
        turned = self.first.T @ values.reshape(-1, *self.variances.shape) @ self.second
        return np.asarray(
            (self.first @ (turned * self.variances) @ self.second.T).reshape(values.shape)
        )


def inverted(matrix: Floats) -> Floats:
    if matrix.ndim == 1:
        return 1 / matrix
    try:
        root = inverse_root(matrix)
    except np.linalg.LinAlgError:
        return np.asarray(np.linalg.pinv(matrix, hermitian=True))
    return np.asarray(np.dot(root.T, root))
