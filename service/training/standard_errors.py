"""How sure a fit is: the standard errors of θ."""

import math

import numpy as np

from service.blocks import Floats
from service.descent.hessian import MAX_EXACT, Hessian
from service.families import Evaluation
from service.families.family import Deviances
from service.model.uncertainty import Inference
from service.notices import quoted
from service.training.diagnostics.collinearity import NULL_SHARE
from service.training.options import Options
from service.training.solver import Solution
from service.training.training_set import TrainingSet

COLLINEAR = "The term is constant or collinear with others, so the rows do not determine it."


def why_invalid(
    solution: Solution, data: TrainingSet, options: Options, separating: list[str] | None
) -> str | None:
    if separating and not data.plan.has_text:
        return (
            f"Some rows' class follows without error from {quoted(separating)}, so θ has no finite "
            "best value to measure errors about. Exclude those columns, or pool their rare levels."
        )
    if solution.penalty:
        return "A penalty biases θ, so its standard errors would mislead. Train with l2 set to 0."
    if not solution.converged:
        return "The descent has not reached the optimum, about which standard errors are measured."
    if not solution.objective.loss.exact:
        return f"Standard errors are computed for up to {MAX_EXACT:,} entries of θ."
    if not data.target.family.has_dispersion and (options.class_weight or data.weighting.weights):
        return "Weights that are not counts of rows leave a classifier no likelihood to go by."
    return None


def infer(solution: Solution, data: TrainingSet, hessian: Hessian, train: Evaluation) -> Inference:
    """`hessian` is the unpenalised one at the optimum."""
    inverse, rows = hessian.inverses[0], data.observations
    outputs = data.problem.family.outputs
    rank = inverse.rank
    if outputs > 1:
        # The shift common to all classes has curvature here, but is no parameter.
        rank = (outputs - 1) * round(rank / outputs)
    freedom = rows - rank if data.target.family.has_dispersion else None
    if freedom is not None and freedom <= 0:
        return Inference(
            reason="There are no more rows than terms, so the noise cannot be measured."
        )
    variance = 1 / rows if freedom is None else 2 * train.loss / freedom

    roots, nulls = (_reported(solution, matrix, outputs) for matrix in (inverse.root, inverse.null))
    reach = abs(solution.scaling.reporting).max(axis=1).toarray()
    determined = np.abs(nulls).max(axis=-1, initial=0) < NULL_SHARE * reach
    errors = np.hypot.reduce(roots, axis=-1, initial=0) * math.sqrt(variance)
    found = [
        e if ok else None for e, ok in zip(errors.ravel().tolist(), determined.flat, strict=True)
    ]
    figures = data.target.family.figures(_deviances(data, train, rank))
    return Inference(found, None if determined.all() else COLLINEAR, freedom, figures)


def _reported(solution: Solution, matrix: Floats, outputs: int) -> Floats:
    """Each column of `matrix` is a θ. Gives (contrasts, terms, columns) in the user's units."""
    blocks = matrix.reshape(outputs, len(matrix) // outputs, -1 if matrix.size else 0)
    contrasts = blocks if outputs == 1 else blocks[1:] - blocks[0]
    return np.array([solution.scaling.reporting @ block for block in contrasts])


def _deviances(data: TrainingSet, train: Evaluation, rank: int) -> Deviances:
    rows, extent, log_weights = data.observations, data.problem.extent, 0.0
    if data.weighting.weights:
        logs = data.problem.source.reduce(lambda block: np.log(block.row_weights).sum())
        log_weights = float(logs - extent.rows * math.log(extent.weight / extent.rows))
    deviances = 2 * rows * train.loss, 2 * rows * train.baseline_loss
    return Deviances(*deviances, rows, rank, data.plan.intercept, data.target.baseline, log_weights)
