"""The penalty on θ's size: l2/(2m)·θᵀPθ + l1/m·Σ|θⱼ|, where m is the rows' total weight."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from service.blocks import Floats
from service.descent.hessian import Hessian


@dataclass(frozen=True)
class Penalty:
    """The strengths."""

    l2: float = 0.0
    l1: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.l2 or self.l1)

    def scaled(self, factor: float) -> Penalty:
        return Penalty(self.l2 * factor, self.l1 * factor)


@dataclass(frozen=True)
class PenaltyMatrix:
    """P for one output: a diagonal, plus RᵀR on some entries for each of the `blocks`' roots R.

    l1 applies where the diagonal is not 0.
    """

    diagonal: Floats
    blocks: Sequence[tuple[NDArray[np.intp], Floats]] = ()

    @staticmethod
    def of_blocks(parts: Sequence[Floats]) -> PenaltyMatrix:
        """Each part is a diagonal or a root, on the entries that follow the last part's."""
        sizes = [part.shape[-1] for part in parts]
        spans = zip(parts, sizes, accumulate(sizes), strict=True)
        return PenaltyMatrix(
            np.concatenate([part if part.ndim == 1 else np.zeros(part.shape[1]) for part in parts]),
            [(np.arange(end - size, end), part) for part, size, end in spans if part.ndim == 2],
        )

    def only(self, entries: NDArray[np.intp]) -> PenaltyMatrix:
        """With all other entries at 0. These are in order."""
        kept = ((at, root, np.isin(at, entries)) for at, root in self.blocks)
        blocks = [(entries.searchsorted(at[used]), root[:, used]) for at, root, used in kept]
        return PenaltyMatrix(self.diagonal[entries], blocks)


class Regulariser:
    """The penalty as a function of a flat θ, which is the last axis of its arguments."""

    def __init__(self, penalty: Penalty, matrix: PenaltyMatrix, outputs: int, rows: float) -> None:
        size, self._outputs, self._l1 = len(matrix.diagonal), outputs, penalty.l1
        # Both are of one output, since a long θ's every pass through memory counts.
        self._diagonal = matrix.diagonal / rows
        self._ridge = penalty.l2 * self._diagonal
        self._blocks = [
            (entries + output * size, root * math.sqrt(penalty.l2 / rows))
            for output in range(outputs)
            for entries, root in matrix.blocks
            if penalty.l2
        ]

    @cached_property
    def lasso(self) -> Floats:
        return np.tile(self._l1 * self._diagonal, self._outputs)

    def value(self, theta: Floats) -> Floats:
        value: Floats = np.vecdot(self.gradient(theta), theta) / 2 + np.abs(theta) @ self.lasso
        return value

    def gradient(self, theta: Floats) -> Floats:
        """Of the l2 part, which is linear in θ."""
        gradient = (theta.reshape(-1, len(self._ridge)) * self._ridge).reshape(theta.shape)
        for entries, root in self._blocks:
            gradient[..., entries] += theta[..., entries] @ root.T @ root
        return gradient

    def added_to(self, hessian: Hessian) -> Hessian:
        """One that is not exact gets only the diagonal."""
        if not hessian.exact:
            return hessian.plus(self.diagonal())
        hessian = hessian.plus(ridge := np.tile(self._ridge, self._outputs))
        if not self._blocks:
            return hessian
        rows = [np.zeros((len(root), len(ridge))) for _, root in self._blocks]
        for widened, (entries, root) in zip(rows, self._blocks, strict=True):
            widened[:, entries] = root
        return hessian.with_rows(np.vstack(rows))

    def diagonal(self) -> Floats:
        """Of the l2 part's curvature."""
        diagonal = np.tile(self._ridge, self._outputs)
        for entries, root in self._blocks:
            diagonal[entries] += np.square(root).sum(axis=0)
        return diagonal
