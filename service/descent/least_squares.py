"""The squared loss from a small factor of the rows, so that a step no longer reads them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from service.blocks import Block, Floats, Source
from service.descent.hessian import Hessian
from service.descent.mean_loss import MeanLoss
from service.descent.remeasuring import remeasured_root, sound_root

ROUGH_RIDGE = 1e-11


@dataclass(frozen=True)
class GramFactor:
    """The triangular R with RᵀR = [X y]ᵀ[X y]. The squared error of w is |R·(w, −1)|².

    Unlike a loss expanded from XᵀX, that does not cancel when the fit is nearly perfect.
    """

    triangle: Floats
    well_conditioned: bool

    @staticmethod
    def of(source: Source[Block], centre: float, idle: Sequence[int] = ()) -> GramFactor:
        """`centre` is near the targets' mean. It is taken out while squares are summed.

        The `idle` columns are left out, since with them a factor's levels sum to the intercept.
        """
        gram = source.reduce(partial(augmented_gram, centre))
        gram[list(idle)] = gram[:, list(idle)] = 0
        filled = np.flatnonzero(gram.diagonal())
        used, triangle = np.ix_(filled, filled), np.zeros_like(gram)
        if (sound := sound_root(gram[used])) is not None:
            triangle[used] = sound
        else:
            root = remeasured_root(gram, lambda weak: source.reduce(partial(_along, centre, weak)))
            triangle = np.asarray(np.linalg.qr(root, mode="r"))
        return GramFactor(_restored(triangle, centre), sound is not None)

    @staticmethod
    def rough(gram: Floats, centre: float) -> GramFactor:
        """From `augmented_gram` alone, with a trace of ridge: enough to compare models."""
        ridge = np.diag(ROUGH_RIDGE * gram.diagonal() + np.finfo(float).tiny)
        triangle = np.asarray(np.linalg.cholesky(gram + ridge, upper=True), dtype=np.float64)
        # A term that these rows lack has no curvature. With a trace of it, rounding would set θ.
        triangle[gram.diagonal() == 0] = 0
        return GramFactor(_restored(triangle, centre), False)


@dataclass
class FactoredLoss(MeanLoss):
    """The same loss, gradient and iterates as by passes, at O(terms²) a step."""

    # Called only when the loss is used.
    make_factor: Callable[[], GramFactor] = field(kw_only=True)

    @property
    def factor(self) -> GramFactor:
        return self.make_factor()

    @property
    def work(self) -> int:
        return self.size * (int(self.basis.matrix.shape[0]) + 1)

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        residuals = np.dot(self._terms, theta)
        residuals -= self._targets
        return float(np.dot(residuals, residuals)) / 2, np.dot(residuals, self._terms)

    def hessian(self, theta: Floats, precise: bool = False) -> Hessian:
        return self._curvature

    def bound(self) -> Hessian:
        return self._curvature

    def sample(self) -> None:
        return None

    @cached_property
    def _scaled(self) -> Floats:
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


def augmented_gram(centre: float, block: Block) -> Floats:
    """[X y]ᵀ[X y], with `centre` taken from y."""
    targets = block.targets_less_offsets - centre
    weighted = block.weighted(targets)
    gram = np.empty((block.design.width + 1,) * 2)
    gram[:-1, :-1] = block.design.gram(block.weights)
    gram[-1, :-1] = gram[:-1, -1] = block.design.sums(weighted)
    gram[-1, -1] = np.dot(weighted, targets)
    return gram


def _restored(triangle: Floats, centre: float) -> Floats:
    """X's first column is all ones, so the centre belongs to the first row alone."""
    triangle[0, -1] += centre * triangle[0, 0]
    return triangle


def _along(centre: float, directions: Floats, block: Block) -> tuple[Floats, Floats]:
    targets = block.targets_less_offsets - centre
    lengths = block.design.scores(directions[:, :-1]) + directions[:, -1:] * targets
    weighted = block.weighted(lengths)
    across = np.column_stack([block.design.sums(weighted), np.dot(weighted, targets)])
    return across, np.dot(weighted, lengths.T)
