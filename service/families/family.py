"""What a row costs, given its target and its raw score z = x·θ. A loss never sees X.

Scores are (rows,), or (classes, rows) for softmax. A slope is ∂loss/∂z and a curvature ∂²loss/∂z².
"""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from service.blocks import Floats

Task = Literal["regression", "classification", "clustering"]


class Loss(Protocol):
    @property
    def outputs(self) -> int:
        """Scores per row."""

    @property
    def max_curvature(self) -> float:
        """A bound on the curvature, whatever the scores."""

    def response(self, scores: Floats) -> Floats:
        """The predicted values, or the probability of every class as (classes, rows)."""

    def losses_and_slopes(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]: ...

    def curvatures(self, scores: Floats) -> Floats: ...

    def hessian_product(self, scores: Floats, changes: Floats) -> Floats:
        """How the slopes change, to first order, when the scores do."""


@dataclass(frozen=True)
class SquaredLoss:
    """(z − y)² / 2"""

    outputs = 1
    max_curvature = 1.0

    def response(self, scores: Floats) -> Floats:
        return scores

    def losses_and_slopes(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        residuals = scores - targets
        return residuals**2 / 2, residuals

    def curvatures(self, scores: Floats) -> Floats:
        return np.ones_like(scores)

    def hessian_product(self, scores: Floats, changes: Floats) -> Floats:
        return changes


@dataclass(frozen=True)
class LogisticLoss:
    """log(1 + exp(t)), where t = z for class 0 and −z for class 1."""

    outputs = 1
    max_curvature = 0.25

    def response(self, scores: Floats) -> Floats:
        # Each class has its own quotient: 1 − p would lose a small probability's digits.
        odds = _capped_exp(np.array([-scores, scores]))
        return odds / (1 + odds)

    def losses_and_slopes(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        signs = 1 - 2 * targets
        wrongness = signs * scores
        odds = _capped_exp(wrongness)
        losses = np.log1p(odds)
        np.maximum(losses, wrongness, out=losses)
        signs *= odds
        odds += 1
        signs /= odds
        return losses, signs

    def curvatures(self, scores: Floats) -> Floats:
        odds: Floats = np.exp(-np.abs(scores))
        return odds / (1 + odds) ** 2

    def hessian_product(self, scores: Floats, changes: Floats) -> Floats:
        return self.curvatures(scores) * changes


@dataclass(frozen=True)
class SoftmaxLoss:
    """log Σₖ exp(zₖ) − z_y. `curvatures` gives only each class's own, pₖ(1 − pₖ)."""

    outputs: int
    max_curvature = 0.5

    def response(self, scores: Floats) -> Floats:
        odds: Floats = np.exp(scores - scores.max(axis=0))
        odds /= odds.sum(axis=0)
        return odds

    def losses_and_slopes(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        own = targets.astype(np.intp) * len(targets) + np.arange(len(targets))
        slopes = np.subtract(scores, scores.max(axis=0), order="C")
        own_scores = slopes.take(own)
        np.exp(slopes, out=slopes)
        totals = slopes.sum(axis=0)
        slopes *= 1 / totals
        slopes.reshape(-1)[own] -= 1
        return np.log(totals) - own_scores, slopes

    def curvatures(self, scores: Floats) -> Floats:
        probabilities = self.response(scores)
        return probabilities * (1 - probabilities)

    def hessian_product(self, scores: Floats, changes: Floats) -> Floats:
        # Measured from the likeliest class, whose own change would otherwise cancel.
        likeliest = np.arange(self.outputs)[:, None] == scores.argmax(axis=0)
        changes = changes - (changes * likeliest).sum(axis=-2, keepdims=True)
        probabilities = self.response(scores)
        mean: Floats = (probabilities * changes).sum(axis=-2, keepdims=True)
        return np.asarray(probabilities * (changes - mean))


def loss_for(classes: int) -> Loss:
    """The loss for a target with this many classes; none means regression."""
    if classes == 0:
        return SquaredLoss()
    return LogisticLoss() if classes == 2 else SoftmaxLoss(classes)


def _capped_exp(exponents: Floats) -> Floats:
    """Never overflows. Past the cap, 1 + eᵗ is eᵗ to the last digit, so no result changes."""
    capped = np.minimum(exponents, 40.0)
    return np.exp(capped, out=capped)
