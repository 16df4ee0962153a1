"""How far a new value may lie from its prediction."""

import math

import numpy as np

from service.descent.inverse import invert
from service.families import Evaluation
from service.model.intervals import PredictionVariance
from service.training.solver import Solution
from service.training.training_set import TrainingSet
from service.training.validation.validator import Validator

# The most terms for which a model stores θ's covariance. Past it, intervals use the mean leverage.
MAX_COVARIANCE_TERMS = 400


def prediction_variance(
    solution: Solution, data: TrainingSet, train: Evaluation, validator: Validator | None
) -> PredictionVariance | None:
    """Under a penalty, this uses the penalised curvature and the effective number of terms."""
    if not data.target.family.is_least_squares:
        return None
    objective, rows, theta = solution.objective, data.observations, solution.theta
    active = (theta != 0) | (objective.lasso == 0)
    spent, root = float(active.sum()), None
    if objective.loss.exact:
        hessian = objective.hessian(theta)
        inverse = (
            hessian.inverses[0]
            if active.all()
            else invert(hessian.cores[0][np.ix_(active, active)])
        )
        roots = np.zeros((inverse.rank, len(theta)))
        roots[:, active] = inverse.root.T
        spent = inverse.rank - float((objective.regulariser.gradient(roots) * roots).sum())
        if inverse.rank and len(theta) <= MAX_COVARIANCE_TERMS:
            root = (solution.scaling.basis.matrix[:, np.flatnonzero(active)] @ inverse.root).T
            root = np.ascontiguousarray(root) / math.sqrt(rows)
    if rows - spent < 1:
        return None
    sd = math.sqrt(2 * train.loss * rows / (rows - spent))
    return PredictionVariance(sd, rows - spent, spent / rows if root is None else 0.0, root)
