"""From a fitted θ to a model: its last digits, metrics, statistics, warnings and diagnosis."""

from typing import Any

import numpy as np

from service.blocks import Floats
from service.blocks.aside import Aside, beside
from service.descent.least_squares import FactoredLoss
from service.descent.refinement import correction
from service.errors import InvalidInputError
from service.families import Evaluation
from service.families.metrics import thresholds
from service.features.scaling import report_exactly
from service.model.model import Fit, Model
from service.model.uncertainty import Inference
from service.notices import Notice
from service.training.covariance import (
    Covariance,
    covariance,
    error_kind,
    inverse_curvature,
    parameters,
)
from service.training.diagnostics import collinearity
from service.training.diagnostics.assessment import assess
from service.training.diagnostics.learning_curve import learning_curve
from service.training.dispersion import overdispersion, reported_dispersion
from service.training.fit import Fitted
from service.training.intervals import prediction_variance
from service.training.options import Options
from service.training.probability_variance import probability_variance
from service.training.solution import Solution
from service.training.solver import Solver
from service.training.standard_errors import infer, why_invalid
from service.training.training_set import TrainingSet
from service.training.validation.validator import Validator

# Up to this many cells the last digits are always refined; above it, only where they are at risk.
CHEAP_CELLS = 2**21


def report(
    data: TrainingSet, options: Options, solver: Solver, validator: Validator | None, fitted: Fitted
) -> Model:
    if validator is None:  # The work is then all short calls, which two threads only slow.
        return _report(data, options, solver, None, fitted, Aside())
    with beside(data.problem.source.runner) as aside:
        return _report(data, options, solver, validator, fitted, aside)


def _report(
    data: TrainingSet,
    options: Options,
    solver: Solver,
    validator: Validator | None,
    fitted: Fitted,
    aside: Aside,
) -> Model:
    solution, held_out = fitted.solution, fitted.held_out
    curve = None
    if validator and held_out:
        curve = aside.start(learning_curve, validator, solution, held_out)
    coefficients, theta = _last_digits(data, solution)
    trained = data.target.evaluate(data.problem.source, coefficients, data.class_factors)
    scatter = aside.start(prediction_variance, solution, data, trained, validator)
    at_limit = _at_limit(data, solution) or trained
    threshold, curves = chosen_threshold(options, trained, held_out)
    reason = why_invalid(solution, data, options, fitted.separating)
    inverse = None if reason else inverse_curvature(solution)

    null = inverse.null if inverse else None
    is_comparable = data.target.family.outputs == 1 and solver.name == "auto"
    if null is not None and null.size and not is_comparable:
        null = None
    collinear = aside.start(collinearity.collinear, data, lambda: solver.best_scaling, null)
    warnings = [*fitted.warnings]
    rank = parameters(solution, inverse) if inverse else int(np.count_nonzero(solution.theta))
    if options.errors in (None, "classical") and not options.cluster:
        warnings += overdispersion(data, at_limit, rank)
    kind = error_kind(data, options)
    found = covariance(solution, data, kind, inverse, at_limit) if inverse else reason
    if inverse and isinstance(found, Covariance):
        inference, statistics = infer(solution, data, inverse, found, at_limit)
        warnings += found.clustering.notices(data) if found.clustering else ()
    else:
        inference, statistics = Inference(reason=str(found)), None
        if options.errors:
            warnings.append(Notice("no_errors", f"There are no standard errors. {found}"))
    known = found.root if isinstance(found, Covariance) else None
    judged = assess(
        data, validator, solution, trained, held_out, threshold, fitted.separating, options, aside
    )
    return Model(
        plan=data.plan,
        target=data.target,
        coefficients=coefficients,
        theta=theta,
        fit=_fit(data, options, solution),
        threshold=threshold,
        metrics={"train": trained.metrics(threshold), **judged.metrics},
        warnings=[*collinearity.constant(data.plan), *collinear(), *warnings, *judged.warnings],
        inference=inference,
        statistics=statistics,
        probability_variance=probability_variance(solution, data, kind, known),
        scatter=scatter(),
        dispersion=reported_dispersion(data, at_limit, rank),
        curves=curves,
        diagnosis={**(judged.diagnosis or {}), "learning_curve": curve()} if curve else None,
    )


def _at_limit(data: TrainingSet, solution: Solution) -> Evaluation | None:
    """Statistics are those of the fit before its separating terms were held back."""
    if solution.held_back is None:
        return None
    coefficients = solution.scaling.basis.coefficients(solution.held_back.limit)
    found: Evaluation = data.target.evaluate(data.problem.source, coefficients, data.class_factors)
    return found


def _last_digits(data: TrainingSet, solution: Solution) -> tuple[Floats, Floats]:
    """The design's coefficients, and θ in the user's units."""
    loss, coefficients = solution.objective.loss, solution.coefficients
    theta = solution.scaling.report(solution.theta)
    if not np.isfinite(theta).all():
        detail = "θ overflows in the columns' own units. Rescale the columns, or lower the degree."
        raise InvalidInputError("overflow", detail)
    at_optimum = solution.converged and solution.learning_rate is None and not solution.penalty
    if not (at_optimum and isinstance(loss, FactoredLoss)):
        return coefficients, theta
    if loss.extent.cells > CHEAP_CELLS and loss.factor.well_conditioned:
        return coefficients, theta
    remainder = correction(loss, solution.theta)
    return coefficients + remainder, report_exactly(data.plan, coefficients, remainder)


def chosen_threshold(
    options: Options, trained: Evaluation, held_out: Evaluation | None
) -> tuple[float | None, dict[str, Any] | None]:
    """With its curves, for two classes."""
    judge = held_out or trained
    if (ranking := judge.ranking) is None:
        return None, None
    rows = {"measured_on": "validation" if held_out else "train"}
    threshold = thresholds.choose(options.threshold, ranking)
    return threshold, rows | thresholds.curves(ranking, threshold)


def _fit(data: TrainingSet, options: Options, solution: Solution) -> Fit:
    return Fit(
        solver=options.chosen_solver,
        learning_rate=solution.learning_rate,
        iterations=solution.outcome.iterations,
        converged=solution.converged,
        cost=solution.outcome.last.cost,
        l2=solution.penalty.l2,
        l1=solution.penalty.l1,
        standardize=options.standardize,
        rows=data.problem.extent.rows,
    )
