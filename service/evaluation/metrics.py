"""The metrics of coefficients on a source of rows."""

from functools import partial
from typing import Any

import numpy as np

from service.blocks import Block, Floats, Source
from service.families.metrics.classification import ClassificationMetrics, Evaluation
from service.families.metrics.regression import RegressionMetrics
from service.model.target import Target


def evaluate(
    source: Source[Block], coefficients: Floats, target: Target, class_factors: Floats | None = None
) -> Any:
    """The `Evaluation` of these rows. Those of different rows add up."""
    return source.reduce(partial(_evaluate, coefficients, target, class_factors))


def _evaluate(
    coefficients: Floats, target: Target, factors: Floats | None, block: Block
) -> Evaluation:
    scores, weights = block.design.scores(coefficients), block.weights
    if not target.classes:
        return RegressionMetrics.of(block, scores, weights, target.guess[0])
    if factors is not None and weights is not None:
        weights = weights / factors[block.targets.astype(np.intp)]
    return ClassificationMetrics.of(block, scores, weights, target.guess)
