"""How sure a fit is: θ's standard errors, and the tests and effects that rest on them."""

import math
from typing import Any

import numpy as np

from service.blocks import Block, Floats, Mask
from service.descent.hessian import MAX_EXACT
from service.descent.inverse import Inverse, row_lengths
from service.families import Evaluation, Family
from service.families.family import Deviances
from service.model.uncertainty import Inference, Statistics
from service.notices import quoted
from service.training.covariance import Covariance, contrasts, dispersion, measured_at, parameters
from service.training.diagnostics.collinearity import NULL_SHARE
from service.training.diagnostics.separation import FREE_SHARE
from service.training.margins import marginal_effects
from service.training.options import Options
from service.training.sandwich import on_design
from service.training.solution import Solution
from service.training.training_set import TrainingSet
from service.training.wald import Wald

COLLINEAR = "The term is constant or collinear with others, so the rows do not determine it."
HELD_BACK = "The term separates the rows, so it has no finite best value, and was held back."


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


def infer(
    solution: Solution, data: TrainingSet, inverse: Inverse, found: Covariance, train: Evaluation
) -> tuple[Inference, Statistics]:
    plan, basis = data.plan, solution.scaling.basis
    faults = {COLLINEAR: _takes_part(solution, inverse.null, NULL_SHARE)}
    if solution.held_back:
        faults[HELD_BACK] = _takes_part(solution, solution.held_back.free, FREE_SHARE)
    is_faulty = np.any(list(faults.values()), axis=0)
    sizes = row_lengths(_reported(solution, found.root)).ravel()
    errors = [None if bad else error for error, bad in zip(sizes.tolist(), is_faulty, strict=True)]
    reason = " Or: ".join(reason for reason, marks in faults.items() if marks.any()) or None

    wald = Wald(solution, inverse, found)
    figures = _figures(data, train, parameters(solution, inverse))
    if found.kind != "classical" and "f_statistic" in figures:
        whole = wald.test("", list(range(plan.intercept, plan.size)))
        figures["f_statistic"] = whole.chi_squared and whole.chi_squared / whole.terms

    by_position = np.zeros(plan.width, dtype=bool)
    by_position[plan.shown_positions] = is_faulty.reshape(-1, plan.size).any(axis=0)
    coefficients = basis.coefficients(measured_at(solution))
    margins = marginal_effects(data, coefficients, on_design(basis, found.root), by_position)
    clusters = (found.clustering.column, found.clustering.count) if found.clustering else ()
    statistics = Statistics(found.kind, list(wald.of_columns(plan)), *margins, *clusters)
    return Inference(errors, reason, found.freedom, figures), statistics


def _figures(data: TrainingSet, train: Evaluation, rank: int) -> dict[str, Any]:
    rows, is_weighted = data.observations, data.weighting.weights is not None
    # Weights have no scale of their own, so the figures take their mean as 1.
    total = rows if is_weighted else data.problem.extent.weight
    deviances = 2 * total * train.loss, 2 * total * train.baseline_loss
    fit = Deviances(*deviances, rows, rank, data.plan.intercept, data.target.baseline)
    if is_weighted:
        fit = fit._replace(log_weights=_log_weights(data))
    elif noise := dispersion(data, train, rank):
        fit = fit._replace(saturated=_saturated(data, noise), dispersion=noise)
    return data.target.family.figures(fit)


def _takes_part(solution: Solution, directions: Floats, least_share: float) -> Mask:
    """By entry of the user's θ."""
    reporting = solution.scaling.reporting
    reach = np.maximum.reduceat(np.abs(reporting.data), reporting.indptr[:-1])
    moves = np.abs(_reported(solution, directions)).max(axis=-1, initial=0)
    return np.asarray(moves >= least_share * reach).ravel()


def _reported(solution: Solution, matrix: Floats) -> Floats:
    """Each column of `matrix` is a θ. Gives (contrasts, terms, columns) in the user's units."""
    return np.array([solution.scaling.reporting @ part for part in contrasts(solution, matrix)])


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
