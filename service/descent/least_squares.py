"""The squared cost from a small factor of the rows, so that a step no longer reads them."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from service.blocks import Block, Floats, Source
from service.descent.cost import RowCost
from service.descent.hessian import Hessian
from service.descent.inverse import cholesky

# A Gram matrix holds an eigenvalue this small, against its largest, to only about 11 digits.
WEAK = 1e-5
ROUGH_RIDGE = 1e-11


@dataclass(frozen=True)
class Factor:
    """The triangular R with RᵀR = [X y]ᵀ[X y]. The squared error of w is |R·(w, −1)|².

    Unlike a cost expanded from XᵀX, that does not cancel when the fit is nearly perfect.
    """

    triangle: Floats
    well_conditioned: bool

    @staticmethod
    def of(source: Source[Block], offset: float) -> "Factor":
        """`offset` is near the targets' mean. It is taken out while squares are summed."""
        gram = source.reduce(partial(augmented_gram, offset))
        triangle = cholesky(gram, WEAK / len(gram))
        well_conditioned = triangle is not None
        if triangle is None:
            triangle = np.asarray(np.linalg.qr(_remeasured_root(source, offset, gram), mode="r"))
        return Factor(_restored(triangle, offset), well_conditioned)

    @staticmethod
    def rough(gram: Floats, offset: float) -> "Factor":
        """From `augmented_gram` alone, with a trace of ridge: enough to compare models."""
        ridge = np.diag(ROUGH_RIDGE * gram.diagonal() + np.finfo(float).tiny)
        triangle = np.asarray(np.linalg.cholesky(gram + ridge, upper=True), dtype=np.float64)
        return Factor(_restored(triangle, offset), False)


@dataclass
class FactoredCost(RowCost):
    """The same cost, gradient and iterates as by passes, at O(terms²) a step."""

    factor: Factor | None = None

    @property
    def work(self) -> int:
        return self._terms.size

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        residuals = np.dot(self._terms, theta)
        residuals -= self._targets
        return float(np.dot(residuals, residuals)) / 2, np.dot(residuals, self._terms)

    def hessian(self, theta: Floats) -> Hessian:
        return self._curvature

    def bound(self) -> Hessian:
        return self._curvature

    def sample(self) -> None:
        return None

    @cached_property
    def _scaled(self) -> Floats:
        assert self.factor is not None
        return self.factor.triangle / float(np.sqrt(self.extent.weight))

    @cached_property
    def _terms(self) -> Floats:
        return np.ascontiguousarray(self.basis.pull(self._scaled[:, :-1]))

    @cached_property
    def _targets(self) -> Floats:
        return self._scaled[:, -1].copy()

    @cached_property
    def _curvature(self) -> Hessian:
        return Hessian.whole(self._terms.T @ self._terms, self._terms)


def augmented_gram(offset: float, block: Block) -> Floats:
    """[X y]ᵀ[X y], with `offset` taken from y."""
    targets = block.targets - offset
    weighted = block.weighted(targets)
    gram = np.empty((block.design.width + 1,) * 2)
    gram[:-1, :-1] = block.design.gram(block.weights)
    gram[-1, :-1] = gram[:-1, -1] = block.design.sums(weighted)
    gram[-1, -1] = np.dot(weighted, targets)
    return gram


def _restored(triangle: Floats, offset: float) -> Floats:
    """X's first column is all ones, so the offset belongs to the first row alone."""
    triangle[0, -1] += offset * triangle[0, 0]
    return triangle


def _remeasured_root(source: Source[Block], offset: float, gram: Floats) -> Floats:
    """As accurate as a QR of the rows: a second pass measures `gram`'s weak directions."""
    scale = np.sqrt(gram.diagonal())
    used = scale > 0
    values, vectors = np.linalg.eigh(gram[np.ix_(used, used)] / np.outer(scale[used], scale[used]))
    directions = np.zeros((len(values), len(gram)))
    directions[:, used] = vectors.T / scale[used]

    rotated, weak = np.diag(values), values < WEAK * values[-1]
    if weak.any():
        across, within = source.reduce(partial(_along, offset, directions[weak]))
        rotated[weak] = across @ directions.T
        rotated[:, weak] = rotated[weak].T
        rotated[np.ix_(weak, weak)] = within

    lengths = np.sqrt(np.maximum(rotated.diagonal(), np.finfo(float).eps ** 2))
    values, mixing = np.linalg.eigh(rotated / np.outer(lengths, lengths))
    root = np.sqrt(np.maximum(values, 0))[:, None] * mixing.T * lengths
    return np.asarray(root @ directions * scale**2)


def _along(offset: float, directions: Floats, block: Block) -> tuple[Floats, Floats]:
    targets = block.targets - offset
    lengths = block.design.scores(directions[:, :-1]) + directions[:, -1:] * targets
    weighted = block.weighted(lengths)
    across = np.column_stack([block.design.sums(weighted), np.dot(weighted, targets)])
    return across, np.dot(weighted, lengths.T)
