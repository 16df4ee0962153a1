"""How sure a fit is: standard errors for its terms, and the spread of a new y."""

import math
from typing import Any

import numpy as np

from service.blocks import Floats
from service.descent.hessian import MAX_EXACT, Hessian
from service.descent.inverse import invert
from service.families.metrics.classification import Evaluation
from service.model.uncertainty import Inference, PredictionVariance
from service.notices import quoted
from service.training.diagnostics.collinearity import NULL_SHARE
from service.training.options import Options
from service.training.solver import Solution
from service.training.training_set import TrainingSet

# The most terms for which a model stores θ's covariance. Past it, intervals use the mean leverage.
MAX_COVARIANCE_TERMS = 400
COLLINEAR = "The term is constant or collinear with others, so the rows do not determine it."


def why_invalid(
    solution: Solution, data: TrainingSet, options: Options, separating: list[str] | None
) -> str | None:
    if separating and not data.plan.words:
        return (
            f"Some rows' class follows without error from {quoted(separating)}, so θ has no finite "
            "best value to measure errors about. Exclude those columns, or pool their rare levels."
        )
    if solution.penalty:
        return "A penalty biases θ, so its standard errors would mislead. Train with l2 set to 0."
    if not solution.converged:
        return "The descent has not reached the optimum, about which standard errors are measured."
    if not solution.objective.cost.exact:
        return f"Standard errors are computed for up to {MAX_EXACT:,} entries of θ."
    if data.target.classes and (options.class_weight or not data.counted):
        return "Weights that are not counts of rows leave a classifier no likelihood to go by."
    return None


def infer(solution: Solution, data: TrainingSet, hessian: Hessian, train: Evaluation) -> Inference:
    """`hessian` is the unpenalised one at the optimum."""
    inverse, rows = hessian.inverses[0], data.observations
    outputs = data.problem.loss.outputs
    rank = inverse.rank
    if outputs > 1:
        # The shift common to all classes has curvature here, but is no parameter.
        rank = (outputs - 1) * round(rank / outputs)
    freedom = None if data.target.classes else rows - rank
    if freedom is not None and freedom <= 0:
        return Inference(
            reason="There are no more rows than terms, so the noise cannot be measured."
        )
    variance = 1 / rows if freedom is None else 2 * train.cost / freedom

    roots, nulls = (_reported(solution, matrix, outputs) for matrix in (inverse.root, inverse.null))
    reach = abs(solution.scaling.reporting).max(axis=1).toarray()
    determined = np.abs(nulls).max(axis=-1, initial=0) < NULL_SHARE * reach
    errors = np.hypot.reduce(roots, axis=-1, initial=0) * math.sqrt(variance)
    found = [
        e if ok else None for e, ok in zip(errors.ravel().tolist(), determined.flat, strict=True)
    ]
    figures = _figures(data, train, rank)
    return Inference(found, None if determined.all() else COLLINEAR, freedom, figures)


def scatter(solution: Solution, data: TrainingSet, train: Evaluation) -> PredictionVariance | None:
    """Under a penalty, this uses the penalised curvature and the effective number of terms."""
    objective, rows, theta = solution.objective, data.observations, solution.theta
    active = (theta != 0) | (objective.lasso == 0)
    spent, root = float(active.sum()), None
    if objective.cost.exact:
        hessian = objective.hessian(theta)
        inverse = (
            hessian.inverses[0]
            if active.all()
            else invert(hessian.cores[0][np.ix_(active, active)])
        )
        spent = inverse.rank - float(objective.ridge[active] @ (inverse.root**2).sum(axis=1))
        if inverse.rank and len(theta) <= MAX_COVARIANCE_TERMS:
            root = (solution.scaling.basis.matrix[:, np.flatnonzero(active)] @ inverse.root).T
            root = np.ascontiguousarray(root) / math.sqrt(rows)
    if rows - spent < 1:
        return None
    sd = math.sqrt(2 * train.cost * rows / (rows - spent))
    return PredictionVariance(sd, rows - spent, spent / rows if root is None else 0.0, root)


def _reported(solution: Solution, matrix: Floats, outputs: int) -> Floats:
    """Each column of `matrix` is a θ. Gives (contrasts, terms, columns) in the user's units."""
    blocks = matrix.reshape(outputs, len(matrix) // outputs, -1 if matrix.size else 0)
    contrasts = blocks if outputs == 1 else blocks[1:] - blocks[0]
    return np.array([solution.scaling.reporting @ block for block in contrasts])


def _figures(data: TrainingSet, train: Evaluation, rank: int) -> dict[str, Any]:
    rows, intercept = data.observations, data.plan.intercept
    deviance, null_deviance = 2 * rows * train.cost, 2 * rows * train.baseline_loss
    if data.target.classes:
        likelihood = -deviance / 2
        figures = {"pseudo_r2": 1 - deviance / null_deviance}
    else:
        # With no intercept, the model to beat predicts zero.
        null_deviance += 0 if intercept else rows * data.target.guess[0] ** 2
        figures = _regression_figures(deviance, null_deviance, rows - rank, rank - intercept)
        if not deviance:
            return figures
        likelihood = -rows / 2 * (math.log(2 * math.pi * deviance / rows) + 1)
        likelihood += _weights_term(data)
    return figures | {
        "deviance": deviance,
        "null_deviance": null_deviance,
        "log_likelihood": likelihood,
        "aic": 2 * rank - 2 * likelihood,
        "bic": math.log(rows) * rank - 2 * likelihood,
    }


def _weights_term(data: TrainingSet) -> float:
    """Weights that are not counts are precisions, and each adds its own part to the likelihood."""
    extent = data.problem.extent
    if data.counted:
        return 0.0
    logs = data.problem.source.reduce(lambda block: np.log(block.row_weights).sum())
    return float(logs - extent.rows * math.log(extent.weight / extent.rows)) / 2


def _regression_figures(
    residual: float, total: float, freedom: float, slopes: int
) -> dict[str, Any]:
    variance = residual / freedom
    return {
        "r2": 1 - residual / total if total else None,
        "adjusted_r2": 1 - variance * (freedom + slopes) / total if total else None,
        "residual_sd": math.sqrt(variance),
        "f_statistic": (total - residual) / slopes / variance if slopes > 0 and variance else None,
    }
