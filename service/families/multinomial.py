"""Three or more classes, by softmax: the loss is log Σₖ exp(zₖ) − z_y."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from service.blocks import Block, Floats
from service.families.family import Baseline, ClassFamily, Evaluation
from service.families.links import quick_exp
from service.families.metrics.classification import ClassificationMetrics
from service.families.metrics.ranking import Ranking

MAX_CLASSES = 200


class Multinomial(ClassFamily, frozen=True, tag="multinomial"):
    classes: Annotated[int, Meta(ge=3, le=MAX_CLASSES)]

    title = "Softmax"
    max_curvature = 0.5

    @property
    def outputs(self) -> int:
        return self.classes

    def response(self, scores: Floats) -> Floats:
        odds: Floats = np.exp(scores - scores.max(axis=0))
        odds /= odds.sum(axis=0)
        return odds

    def losses_and_slopes(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        own = targets.astype(np.intp) * len(targets) + np.arange(len(targets))
        slopes = np.subtract(scores, scores.max(axis=0), order="C")
        own_scores = slopes.take(own)
        quick_exp(slopes, out=slopes)
        totals = slopes.sum(axis=0)
        slopes *= 1 / totals
        slopes.reshape(-1)[own] -= 1
        return np.log(totals) - own_scores, slopes

    def curvatures(self, targets: Floats, scores: Floats) -> Floats:
        """Only each class's own, pₖ(1 − pₖ)."""
        probabilities = self.response(scores)
        return probabilities * (1 - probabilities)

    def hessian_product(self, targets: Floats, scores: Floats, changes: Floats) -> Floats:
        # Measured from the likeliest class, whose own change would otherwise cancel.
        likeliest = np.arange(self.outputs)[:, None] == scores.argmax(axis=0)
        changes = changes - (changes * likeliest).sum(axis=-2, keepdims=True)
        probabilities = self.response(scores)
        mean: Floats = (probabilities * changes).sum(axis=-2, keepdims=True)
        return np.asarray(probabilities * (changes - mean))

    def hessian(self, block: Block, scores: Floats) -> Floats:
        """Between classes k and l it is −Xᵀ·diag(pₖpₗ)·X."""
        roots = self.response(scores) * np.sqrt(block.row_weights)
        classes, width = self.classes, block.design.width
        gram = -block.design.crossed_grams(roots)
        # Each row of blocks sums to zero, which gives a class's own block with no cancellation.
        blocks, own = gram.reshape(classes, width, classes, width), np.arange(classes)
        blocks[own, :, own] = 0
        blocks[own, :, own] = -blocks.sum(axis=2)
        return gram

    def evaluate(self, block: Block, scores: Floats, baseline: Baseline) -> Evaluation:
        classes, actual, weights = self.classes, block.targets.astype(np.intp), block.weights
        pairs = actual * classes + scores.argmax(axis=0)
        confusion = np.bincount(pairs, weights, classes**2).reshape(classes, -1).astype(np.float64)
        chances = self.response(scores).clip(1e-300, 1 - 2**-53)
        odds = np.log(chances / (1 - chances))
        rankings = (Ranking.of(odds[k], actual == k, weights, classes) for k in range(classes))
        loss = self.total_loss(block, scores)
        return ClassificationMetrics(block.observations, loss, confusion, tuple(rankings), baseline)
