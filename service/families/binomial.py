"""Two classes: the loss is log(1 + exp(t)), where t = z for class 0 and −z for class 1."""

from collections.abc import Callable

import numpy as np

from service.blocks import Block, Floats
from service.families.family import Baseline, ClassFamily, Evaluation
from service.families.links import MAX_LOG_ODDS, quick_exp
from service.families.metrics.classification import ClassificationMetrics
from service.families.metrics.ranking import Ranking

# The product of 2⁴ capped odds is still within a double's range.
FOLDS = 4
MIN_FOLDED_ROWS = 3000


class Binomial(ClassFamily, frozen=True, tag="binomial"):
    title = "Logistic"
    max_curvature = 0.25

    def response(self, scores: Floats) -> Floats:
        # Each class has its own quotient: 1 − p would lose a small probability's digits.
        odds = _capped_exp(np.array([-scores, scores]))
        return odds / (1 + odds)

    def losses_and_slopes(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        against, odds, slopes = _odds_against(targets, scores, np.exp)
        losses = np.log1p(odds)
        return np.maximum(losses, against, out=losses), slopes

    def total_loss_and_slopes(self, block: Block, scores: Floats) -> tuple[float, Floats]:
        if block.weights is not None or block.rows < MIN_FOLDED_ROWS:
            return super().total_loss_and_slopes(block, scores)
        against, odds, slopes = _odds_against(block.targets, scores, quick_exp)
        beyond_cap = (against[against > MAX_LOG_ODDS] - MAX_LOG_ODDS).sum()
        return float(_sum_of_log1p(odds) + beyond_cap), slopes

    def curvatures(self, targets: Floats, scores: Floats) -> Floats:
        odds = quick_exp(np.copysign(scores, -1))
        return odds / (1 + odds) ** 2

    def evaluate(self, block: Block, scores: Floats, baseline: Baseline) -> Evaluation:
        actual = block.targets.astype(np.intp)
        totals = np.bincount(actual, block.weights, 2)[:, None].astype(np.float64)
        ranking = Ranking.of(scores, actual == 1, block.weights)
        loss = self.total_loss(block, scores)
        return ClassificationMetrics(block.observations, loss, totals, (ranking,), baseline)


def _capped_exp(exponents: Floats) -> Floats:
    capped = np.minimum(exponents, MAX_LOG_ODDS)
    return np.exp(capped, out=capped)


def _odds_against(
    targets: Floats, scores: Floats, exp: Callable[..., Floats]
) -> tuple[Floats, Floats, Floats]:
    """The log-odds t against each row's own class, their capped odds, and the slopes."""
    slopes = targets * -2.0
    slopes += 1
    against = slopes * scores
    odds = np.minimum(against, MAX_LOG_ODDS)
    exp(odds, out=odds)
    slopes *= odds
    slopes /= odds + 1
    return against, odds, slopes


def _sum_of_log1p(odds: Floats) -> float:
    """Few logarithms, since (1 + a)(1 + b) = 1 + (a + b + ab), which keeps small odds' digits."""
    whole = len(odds) - len(odds) % 2**FOLDS
    folded = odds[:whole]
    for _ in range(FOLDS):
        first, second = folded.reshape(2, -1)
        folded = first * second
        folded += first
        folded += second
    return float(np.log1p(folded).sum() + np.log1p(odds[whole:]).sum())
