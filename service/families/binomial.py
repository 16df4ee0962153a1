"""Two classes: the loss is log(1 + exp(t)), where t = z for class 0 and −z for class 1."""

import numpy as np

from service.blocks import Block, Floats
from service.families.family import Baseline, ClassFamily, Evaluation
from service.families.links import MAX_LOG_ODDS
from service.families.metrics.classification import ClassificationMetrics
from service.families.metrics.ranking import Ranking


class Binomial(ClassFamily, frozen=True, tag="binomial"):
    title = "Logistic"
    max_curvature = 0.25

    def response(self, scores: Floats) -> Floats:
        # Each class has its own quotient: 1 − p would lose a small probability's digits.
        odds = _capped_exp(np.array([-scores, scores]))
        return odds / (1 + odds)

    def losses_and_slopes(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        signs = 1 - 2 * targets
        against = signs * scores
        odds = _capped_exp(against)
        losses = np.log1p(odds)
        np.maximum(losses, against, out=losses)
        signs *= odds
        odds += 1
        signs /= odds
        return losses, signs

    def curvatures(self, targets: Floats, scores: Floats) -> Floats:
        odds: Floats = np.exp(-np.abs(scores))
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
