"""A job from end to end: load the rows, descend, choose the penalty, and measure the result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from service.blocks import Floats, Runner, Threads
from service.descent.history import History
from service.descent.least_squares import FactoredCost
from service.descent.loop import Stop
from service.descent.refinement import correction
from service.errors import InvalidInputError
from service.features.units import report_exactly
from service.model import inference, soundness, thresholds
from service.model.clustering import cluster
from service.model.diagnosis import diagnose
from service.model.leakage import leakage
from service.model.metrics import Evaluation, Verdicts, evaluate
from service.model.model import Fit, Model
from service.model.options import Label, Options
from service.model.recipe import make_recipe
from service.model.scoring import Labelled, labelled_blocks
from service.model.search import Search
from service.model.solving import Solution, Solver, not_converged
from service.model.splitting import Scheme
from service.model.training_set import TrainingSet, load
from service.model.validation import Validator
from service.notices import Notice
from service.table import Description, StoredTable

# Up to this many cells the last digits are always refined; above it, only where they are at risk.
CHEAP_CELLS = 2**21


@dataclass(frozen=True)
class _Fitted:
    solution: Solution
    search: Search
    # The columns that separate the classes; None if they are not separated.
    separating: list[str] | None


def train(
    table: StoredTable,
    description: Description,
    options: Options,
    history: History,
    previous_classes: Sequence[Label] | None = None,
    validation: Labelled | None = None,
    memory_bytes: float = math.inf,
    runner: Runner | None = None,
    spill_to: Path | None = None,
) -> Model:
    """`previous_classes` are those of the name's last version, and `validation` a named dataset."""
    recipe = make_recipe(options, description)
    runner = runner or Threads(history.stop_if_cancelled)
    data = load(table, recipe, options, previous_classes, runner, memory_bytes, spill_to)
    model = (
        cluster(data, options, history)
        if recipe.target is None
        else _supervised(data, options, history, validation)
    )
    return replace(
        model, warnings=[*description.warnings, *recipe.notices, *data.notices, *model.warnings]
    )


def _supervised(
    data: TrainingSet, options: Options, history: History, validation: Labelled | None
) -> Model:
    solver = Solver(options, data)
    fitted = _first_fit(data, solver, options, history)
    solution, held_out = fitted.solution, None

    validator = _validator(data, solver, validation, options)
    if isinstance(validator, Validator):
        penalty = fitted.search.choose(validator, validator.tuning)
        if penalty != solution.penalty:
            solution = solver.solve(penalty, history)
        penalties = [fitted.search.choose(validator, split.inner) for split in validator.splits]
        held_out = validator.evaluate(solution, penalties)

    model, trained = _measured(data, solver, solution, options)
    warnings = list(model.warnings)
    # Rare words always separate, which is no news.
    if fitted.separating is not None and not data.plan.words:
        penalty = solution.penalty
        warnings.append(soundness.separation(fitted.separating, penalty.l2, penalty.l1))
    model = _judged(replace(model, warnings=warnings), options, trained, held_out)
    if isinstance(validator, Validator) and held_out is not None:
        return _diagnosed(model, validator, solution, trained, held_out)
    return (
        replace(model, warnings=[*warnings, validator]) if isinstance(validator, Notice) else model
    )


def _first_fit(data: TrainingSet, solver: Solver, options: Options, history: History) -> _Fitted:
    """Without a penalty where the options allow, unless that turns out to have no optimum."""
    search = Search(options)
    levelled = [] if search.unsearched() else soundness.one_sided(data)
    # A penalty that is to be searched for need not wait for a fit that is bound to lose.
    crowded = len(data.plan.terms) > data.problem.extent.rows and isinstance(data.scheme, Scheme)
    search = Search(options, needed=bool(levelled) or (crowded and search.open))
    solution = solver.solve(search.unsearched(), history)
    if not (levelled or solution.outcome.stop is Stop.SEPARATED or _may_hide_separation(solution)):
        return _Fitted(solution, search, None)

    separating = soundness.separating(data, solution, levelled)
    if not separating and solution.outcome.stop is not Stop.SEPARATED:
        return _Fitted(solution, search, None)
    search = Search(options, needed=True)
    if search.unsearched() != solution.penalty:
        solution = solver.solve(search.unsearched(), history)
    return _Fitted(
        replace(solution, converged=solution.converged and bool(solution.penalty)),
        search,
        separating,
    )


def _may_hide_separation(solution: Solution) -> bool:
    """A descent at a fixed rate is too slow to show it."""
    unpenalised = solution.objective.cost.classifies and not solution.penalty
    return unpenalised and solution.learning_rate is not None and solution.units.plan.intercept


def _validator(
    data: TrainingSet, solver: Solver, named: Labelled | None, options: Options
) -> Validator | Notice | None:
    if not isinstance(data.scheme, Scheme):
        return data.scheme
    external = None
    if named is not None:
        drop = options.missing == "drop"
        external = labelled_blocks(named, data.plan, data.target, drop, data.class_factors)
        external = replace(external, runner=data.problem.source.runner)
    validator = Validator(data, data.scheme, solver, external)
    if validator.splits:
        return validator
    return Notice("not_validated", "The model was not validated: the rows make only one part.")


def _measured(
    data: TrainingSet, solver: Solver, solution: Solution, options: Options
) -> tuple[Model, Evaluation]:
    """The model as its own training rows show it."""
    coefficients, theta = _last_digits(data, solution)
    trained = evaluate(data.problem.source, coefficients, data.target, data.class_factors)

    hessian, found = (
        None,
        inference.Inference(reason=inference.why_invalid(solution, data, options)),
    )
    if found.reason is None:
        hessian = solution.objective.hessian(solution.theta)
        found = inference.infer(solution, data, hessian, trained)
    warnings = soundness.constant(data.plan) + soundness.collinear(data, solver.best_units, hessian)
    warnings += [] if solution.converged else [not_converged(solution, options)]

    outcome, penalty = solution.outcome, solution.penalty
    fit = Fit(
        solver.name,
        solution.learning_rate,
        outcome.iterations,
        solution.converged,
        outcome.last.cost,
        penalty.l2,
        penalty.l1,
        options.standardize,
        data.problem.extent.rows,
    )
    scatter = None if data.target.classes else inference.scatter(solution, data, trained)
    model = Model(data.plan, data.target, coefficients, theta, fit)
    return replace(model, warnings=warnings, inference=found, scatter=scatter), trained


def _last_digits(data: TrainingSet, solution: Solution) -> tuple[Floats, Floats]:
    """The design's coefficients, and θ in the user's units."""
    cost, coefficients = solution.objective.cost, solution.coefficients
    theta = solution.units.report(solution.theta)
    if not np.isfinite(theta).all():
        detail = "θ overflows in the columns' own units. Rescale the columns, or lower the degree."
        raise InvalidInputError("overflow", detail)
    at_optimum = solution.converged and solution.learning_rate is None and not solution.penalty
    if (
        at_optimum
        and isinstance(cost, FactoredCost)
        and (cost.extent.cells <= CHEAP_CELLS or not data.problem.factor.well_conditioned)
    ):
        remainder = correction(cost, solution.theta)
        return coefficients + remainder, report_exactly(data.plan, coefficients, remainder)
    return coefficients, theta


def _judged(
    model: Model, options: Options, trained: Evaluation, held_out: Evaluation | None
) -> Model:
    """With its metrics and, for two classes, its threshold and curves."""
    judge = held_out or trained
    if isinstance(judge, Verdicts) and len(judge.guess) == 2:
        threshold = thresholds.choose(options.threshold, judge.rankings[0])
        rows = {"measured_on": "validation" if held_out else "train"}
        model = replace(
            model, threshold=threshold, curves=rows | thresholds.curves(judge.rankings[0])
        )
    validation = held_out.metrics(model.threshold) if held_out else None
    return replace(
        model, metrics={"train": trained.metrics(model.threshold), "validation": validation}
    )


def _diagnosed(
    model: Model,
    validator: Validator,
    solution: Solution,
    trained: Evaluation,
    held_out: Evaluation,
) -> Model:
    scheme = validator.data.scheme
    assert isinstance(scheme, Scheme)
    metrics = {
        **model.metrics,
        "validation": model.metrics["validation"] | {"method": scheme.method},
    }
    warnings = [*model.warnings, *scheme.notices, *leakage(validator.data, solution, held_out)]
    diagnosis = diagnose(validator, solution, trained, held_out)
    return replace(model, metrics=metrics, warnings=warnings, diagnosis=diagnosis)
