"""Inverting a curvature matrix that may be singular, whatever the scale of its terms."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from service.blocks import Floats, Mask

# Below these shares of the largest, an eigenvalue of a matrix or a singular value of its root is
# rounding error.
NULL_EIGENVALUE = 1e-14
NULL_SINGULAR_VALUE = 1e-10
# A Gram matrix holds an eigenvalue this small, against its largest, to only about 11 digits.
WEAK = 1e-5
# Larger matrices are halved.
MAX_LAPACK_SIZE = 96


@dataclass(frozen=True)
class Inverse:
    """H⁺ = root·rootᵀ. `null` has an orthonormal column for each direction with no curvature.

    Steps have no part in those directions, so a descent from zero ends at the smallest θ that fits,
    and that does not depend on the order of the terms.
    """

    root: Floats
    null: Floats

    @property
    def rank(self) -> int:
        return int(self.root.shape[1])

    def solve(self, gradients: Floats) -> Floats:
        solution: Floats = (gradients @ self.root) @ self.root.T
        return solution


def cholesky(matrix: Floats, least: float) -> Floats | None:
    """The upper factor, or None if the reciprocal condition after scaling is below `least`."""
    if not (len(matrix) and matrix.diagonal().min() > 0):
        return None
    scale = np.sqrt(matrix.diagonal())
    scaled = matrix / scale / scale[:, None]
    factor, failed = lapack.dpotrf(scaled)
    if failed or not lapack.dpocon(factor, lapack.dlange("1", scaled.T))[0] > least:
        return None
    return np.asarray(factor * scale)


def inverse_root(matrix: Floats) -> Floats:
    """The inverse of the lower Cholesky factor. Raises `LinAlgError` if there is no such factor.

    By halves, since numpy's products free the GIL and outrun LAPACK's triangular routines.
    """
    if len(matrix) <= MAX_LAPACK_SIZE:
        return np.asarray(lapack.dtrtri(np.linalg.cholesky(matrix).T)[0].T)
    half, root = len(matrix) // 2, np.zeros_like(matrix)
    root[:half, :half] = first = inverse_root(matrix[:half, :half])
    across = np.dot(matrix[half:, :half], first.T)
    root[half:, half:] = second = inverse_root(matrix[half:, half:] - np.dot(across, across.T))
    root[half:, :half] = np.dot(second, np.dot(across, -first))
    return root


def invert(matrix: Floats, root: Floats | None = None) -> Inverse:
    """The pseudo-inverse of `matrix`. Its `root` (matrix = rootᵀ·root) doubles the digits."""
    return regular_inverse(matrix, root is not None) or pseudo_inverse(matrix, root)


def regular_inverse(matrix: Floats, has_root: bool) -> Inverse | None:
    """None if `pseudo_inverse` would be more accurate."""
    factor = cholesky(matrix, min(1e-6, WEAK / max(len(matrix), 1)) if has_root else 1e-12)
    if factor is None:
        return None
    return Inverse(lapack.dtrtri(factor)[0], np.empty((len(matrix), 0)))


def pseudo_inverse(matrix: Floats, root: Floats | None) -> Inverse:
    scale = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
    if root is None:
        values, vectors = np.linalg.eigh(matrix / scale / scale[:, None])
        kept = values > NULL_EIGENVALUE * values.max(initial=0)
        return _from_spectrum(np.sqrt(np.abs(values)), vectors / scale[:, None], kept)
    _, values, vectors = np.linalg.svd(np.linalg.qr(root / scale, mode="r"))
    values = np.pad(values, (0, len(matrix) - len(values)))
    kept = values > NULL_SINGULAR_VALUE * values.max(initial=0)
    return _from_spectrum(values, vectors.T / scale[:, None], kept)


def _from_spectrum(singular_values: Floats, vectors: Floats, kept: Mask) -> Inverse:
    root = vectors[:, kept] / singular_values[kept]
    null = np.linalg.qr(vectors[:, ~kept]).Q
    return Inverse(root - null @ (null.T @ root), null)


def row_lengths(matrix: Floats) -> Floats:
    """Along the last axis, even where the squares are out of a double's range."""
    with np.errstate(over="ignore", under="ignore"):
        lengths: Floats = np.sqrt(np.vecdot(matrix, matrix))
    doubtful = ~((lengths > 1e-140) & (lengths < 1e140))
    lengths[doubtful] = np.hypot.reduce(matrix[doubtful], axis=-1, initial=0)
    return lengths
