"""How sure a fit is: the standard errors of θ."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from service.blocks import Block, Floats, Mask
from service.descent.hessian import MAX_EXACT
from service.descent.inverse import Inverse, invert
from service.descent.objective import Objective
from service.families import Evaluation, Family
from service.families.family import Deviances
from service.families.links import LOGIT
from service.model.uncertainty import Inference
from service.notices import quoted
from service.training.diagnostics.collinearity import NULL_SHARE
from service.training.diagnostics.separation import FREE_SHARE
from service.training.dispersion import pearson_dispersion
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
    """That of the mean loss at the unpenalised optimum, as expected of the family's targets."""
    objective, held_back = solution.objective, solution.held_back
    loss, theta = objective.loss, held_back.limit if held_back else solution.theta
    if not loss.family.is_canonical:
        source = loss.source.map(partial(_expected, loss.family, loss.basis.coefficients(theta)))
        objective = Objective(replace(loss, source=source), objective.penalty)
    if held_back is None:
        return objective.hessian(theta, precise=True).inverses[0]
    if loss.family.is_canonical:
        return held_back.inverse
    root = held_back.inverse.root
    within = invert(root.T @ objective.hessian(theta).cores[0] @ root)
    return Inverse(root @ within.root, held_back.inverse.null)


def _expected(family: Family, coefficients: Floats, block: Block) -> Block:
    """A curvature is linear in the target, so its mean is that at the target's mean."""
    return replace(block, targets=family.response(block.scores(coefficients)))


def parameters(solution: Solution, inverse: Inverse) -> int:
    outputs = solution.objective.loss.family.outputs
    if solution.held_back:
        return inverse.rank + int(solution.held_back.free.shape[1])
    # The shift common to all classes has curvature here, but is no parameter.
    return max(outputs - 1, 1) * round(inverse.rank / outputs)


def infer(solution: Solution, data: TrainingSet, inverse: Inverse, train: Evaluation) -> Inference:
    family, rows, held_back = data.target.family, data.observations, solution.held_back
    theta, rank = held_back.limit if held_back else solution.theta, parameters(solution, inverse)
    is_weighted = data.weighting.weights is not None
    is_sandwich = is_weighted and family.link is LOGIT
    freedom = rows - rank if family.has_dispersion or (is_weighted and not is_sandwich) else None
    if freedom is not None and freedom <= 0:
        return Inference(reason=NO_FREEDOM)
    weight = data.problem.extent.weight
    dispersion = 1.0 if freedom is None else pearson_dispersion(data, train, rank) or 0.0
    if is_sandwich:
        root = sandwich_root(solution.objective.loss, theta, inverse.root)
    else:
        root = inverse.root * math.sqrt(dispersion / weight)

    errors = np.hypot.reduce(_reported(solution, root), axis=-1, initial=0).ravel()
    faults = {COLLINEAR: _takes_part(solution, inverse.null, NULL_SHARE)}
    if held_back:
        faults[HELD_BACK] = _takes_part(solution, held_back.free, FREE_SHARE)
    is_faulty = np.any(list(faults.values()), axis=0)
    found = [None if bad else error for error, bad in zip(errors.tolist(), is_faulty, strict=True)]
    reason = " Or: ".join(reason for reason, marks in faults.items() if marks.any()) or None
    # Weights have no scale of their own, so the figures take their mean as 1.
    total = rows if is_weighted else weight
    deviances = 2 * total * train.loss, 2 * total * train.baseline_loss
    fit = Deviances(*deviances, rows, rank, data.plan.intercept, data.target.baseline)
    if is_weighted:
        fit = fit._replace(log_weights=_log_weights(data))
    elif dispersion:
        fit = fit._replace(saturated=_saturated(data, dispersion), dispersion=dispersion)
    figures = family.figures(fit)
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


def _saturated(data: TrainingSet, dispersion: float) -> float | None:
    family = data.target.family
    if type(family).saturated is Family.saturated:
        return None
    return data.problem.source.reduce(lambda block: family.saturated(block, dispersion))


def _log_weights(data: TrainingSet) -> float:
    def summed(block: Block) -> float:
        return float(block.row_counts @ np.log(block.row_weights / block.row_counts))

    mean = data.problem.extent.weight / data.observations
    return data.problem.source.reduce(summed) - data.observations * math.log(mean)
