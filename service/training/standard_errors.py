"""How sure a fit is: the standard errors of θ."""

import math

import numpy as np

from service.blocks import Block, Floats, Mask
from service.descent.hessian import MAX_EXACT
from service.descent.inverse import Inverse
from service.families import Evaluation
from service.families.family import Deviances
from service.model.uncertainty import Inference
from service.notices import quoted
from service.training.diagnostics.collinearity import NULL_SHARE
from service.training.diagnostics.separation import FREE_SHARE
from service.training.options import Options
from service.training.sandwich import sandwich_root
from service.training.solution import Solution
from service.training.training_set import TrainingSet

COLLINEAR = "The term is constant or collinear with others, so the rows do not determine it."
HELD_BACK = "The term separates the rows, so it has no finite best value, and was held back."
NO_FREEDOM = "There are no more rows than terms, so the noise cannot be measured."


def why_invalid(
    solution: Solution, data: TrainingSet, options: Options, separating: list[str] | None
) -> str | None:
    if separating and not (data.plan.has_text or solution.held_back):
        return (
            f"Some rows' target follows without error from {quoted(separating)}, so θ has no "
            "finite best value to measure errors about. Exclude those columns, or pool rare levels."
        )
    if solution.penalty:
        return "A penalty biases θ, so its standard errors would mislead. Train with l2 set to 0."
    if not solution.converged:
        return "The descent has not reached the optimum, about which standard errors are measured."
    if not solution.objective.loss.exact:
        return f"Standard errors are computed for up to {MAX_EXACT:,} entries of θ."
    if options.class_weight:
        return "class_weight changes the odds on purpose, so their standard errors would mislead."
    return None


def inverse_curvature(solution: Solution) -> Inverse:
    """That of the mean loss at the unpenalised optimum."""
    if solution.held_back:
        return solution.held_back.inverse
    return solution.objective.hessian(solution.theta, precise=True).inverses[0]


def infer(solution: Solution, data: TrainingSet, inverse: Inverse, train: Evaluation) -> Inference:
    family, rows, held_back = data.target.family, data.observations, solution.held_back
    loss, theta, rank = train.loss, solution.theta, inverse.rank
    if held_back:
        theta, rank = held_back.limit, rank + held_back.free.shape[1]
        loss = solution.objective.loss.evaluate(theta)[0]
    elif family.outputs > 1:
        # The shift common to all classes has curvature here, but is no parameter.
        rank = (family.outputs - 1) * round(rank / family.outputs)
    freedom = rows - rank if family.has_dispersion else None
    if freedom is not None and freedom <= 0:
        return Inference(reason=NO_FREEDOM)
    if data.weighting.weights and family.task == "classification":
        root = sandwich_root(solution.objective.loss, theta, inverse.root)
    else:
        root = inverse.root * math.sqrt(1 / rows if freedom is None else 2 * loss / freedom)

    errors = np.hypot.reduce(_reported(solution, root), axis=-1, initial=0).ravel()
    faults = {COLLINEAR: _takes_part(solution, inverse.null, NULL_SHARE)}
    if held_back:
        faults[HELD_BACK] = _takes_part(solution, held_back.free, FREE_SHARE)
    is_faulty = np.any(list(faults.values()), axis=0)
    found = [None if bad else error for error, bad in zip(errors.tolist(), is_faulty, strict=True)]
    reason = " Or: ".join(reason for reason, marks in faults.items() if marks.any()) or None
    deviances = 2 * rows * loss, 2 * rows * train.baseline_loss
    fit = Deviances(*deviances, rows, rank, data.plan.intercept, data.target.baseline)
    figures = family.figures(fit._replace(log_weights=_log_weights(data)))
    return Inference(found, reason, freedom, figures)


def _takes_part(solution: Solution, directions: Floats, least_share: float) -> Mask:
    """By entry of the user's θ."""
    reach = abs(solution.scaling.reporting).max(axis=1).toarray()
    moves = np.abs(_reported(solution, directions)).max(axis=-1, initial=0)
    return np.asarray(moves >= least_share * reach).ravel()


def _reported(solution: Solution, matrix: Floats) -> Floats:
    """Each column of `matrix` is a θ. Gives (contrasts, terms, columns) in the user's units."""
    outputs = solution.objective.loss.family.outputs
    blocks = matrix.reshape(outputs, len(matrix) // outputs, -1 if matrix.size else 0)
    contrasts = blocks if outputs == 1 else blocks[1:] - blocks[0]
    return np.array([solution.scaling.reporting @ block for block in contrasts])


def _log_weights(data: TrainingSet) -> float | None:
    if data.weighting.weights is None:
        return None

    def summed(block: Block) -> float:
        counts = np.ones(block.rows) if block.counts is None else block.counts
        return float(counts @ np.log(block.row_weights / counts))

    mean = data.problem.extent.weight / data.observations
    return data.problem.source.reduce(summed) - data.observations * math.log(mean)
