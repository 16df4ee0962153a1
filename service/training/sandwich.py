"""The covariance of θ from the rows' own slopes, which holds whatever their noise and weights.

It is H⁻¹·M·H⁻¹, where the meat M sums squared gradients, and H⁻¹ = bread·breadᵀ.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from service.blocks import Block, Floats
from service.descent.basis import Basis
from service.descent.inverse import NULL_EIGENVALUE
from service.descent.mean_loss import MeanLoss
from service.families import Family

# Past this ratio between the bread's columns, a Gram matrix of the design loses too many digits.
MAX_GRAM_SPREAD = 1e3


@dataclass(frozen=True)
class Sandwich:
    """A meat here is breadᵀ·M·bread."""

    loss: MeanLoss
    theta: Floats
    bread: Floats

    def of_rows(self) -> Floats:
        return self.loss.source.reduce(self.gradients.squared)

    @cached_property
    def gradients(self) -> Gradients:
        loss = self.loss
        whitening = on_design(loss.basis, self.bread)
        sizes = np.hypot.reduce(self.bread, axis=0)
        is_tame = bool(sizes.max(initial=0) <= MAX_GRAM_SPREAD * sizes.min(initial=np.inf))
        coefficients = loss.basis.coefficients(self.theta)
        return Gradients(loss.family, coefficients, loss.extent.weight, whitening, is_tame)

    def root(self, meat: Floats) -> Floats:
        """An R with RRᵀ the covariance, and no column for what is only rounding."""
        values, vectors = np.linalg.eigh(meat)
        kept = values > NULL_EIGENVALUE * values.max(initial=0)
        return np.asarray(self.bread @ vectors[:, kept] * np.sqrt(values[kept]))


@dataclass(frozen=True)
class Gradients:
    """What a pass needs. It holds no rows, since it may be sent to another process."""

    family: Family
    coefficients: Floats
    total_weight: float
    # From a gradient on the design's columns, output after output, to the bread's columns.
    whitening: Floats
    is_tame: bool

    def slopes(self, block: Block) -> Floats:
        """Of the mean loss, so that no scale of weights overflows: (outputs, rows)."""
        scores = block.scores(self.coefficients)
        slopes = self.family.losses_and_slopes(block.targets, scores)[1]
        return np.atleast_2d(slopes * (block.row_weights / self.total_weight))

    def squared(self, block: Block) -> Floats:
        """The meat of rows that are independent, as are those that a count stands for."""
        slopes, whitening = self.slopes(block), self.whitening
        if block.counts is not None:
            slopes = slopes / np.sqrt(block.counts)
        if self.is_tame and len(slopes) == 1:
            return np.asarray(whitening.T @ block.design.gram(slopes[0] ** 2) @ whitening)
        meat = np.zeros((whitening.shape[1],) * 2)
        for rows, slab in block.design.slabs():
            whitened = np.dot(
                whitening.T, (slopes[:, None, rows] * slab).reshape(len(whitening), -1)
            )
            meat += np.dot(whitened, whitened.T)
        return meat


def on_design(basis: Basis, thetas: Floats) -> Floats:
    """Each column is a θ. Gives its coefficients on the design, output after output."""
    return np.vstack([basis.matrix @ part for part in np.split(thetas, len(thetas) // basis.size)])
