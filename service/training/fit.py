"""Finds a supervised job's θ: a first fit, the choice of a penalty, and the final fit."""

from dataclasses import dataclass, replace

from service.descent.history import History
from service.families import Evaluation
from service.notices import Notice
from service.training.diagnostics import separation
from service.training.options import Options
from service.training.problem import WIDE
from service.training.solution import Solution, not_converged
from service.training.solver import Solver
from service.training.training_set import TrainingSet
from service.training.validation.search import Search, penalised, penalised_for_width
from service.training.validation.validator import Validator


@dataclass(frozen=True)
class Fitted:
    solution: Solution
    # The columns that separate the classes; None if they are not separated.
    separating: list[str] | None
    warnings: list[Notice]
    held_out: Evaluation | None = None


def fit(
    data: TrainingSet,
    options: Options,
    solver: Solver,
    validator: Validator | None,
    history: History,
) -> Fitted:
    search = Search.of(options, solver.light_ridge)
    levels = None if search.given else solver.one_sided(data.problem)
    # A penalty that is to be searched for need not wait for a fit that is bound to lose.
    has_few_rows = data.plan.size > data.observations or _has_separable_classes(data)
    is_crowded = validator and search.open and has_few_rows
    has_rare_words = data.plan.has_text and data.target.family.can_separate
    is_one_sided = levels and (not solver.can_hold_back or levels.are_most_rows(data.problem))
    is_hopeless = is_crowded or has_rare_words or is_one_sided
    search = replace(search, needed=bool(is_hopeless))
    # Where a penalty is sure to be chosen, a first fit would only be thrown away.
    is_sure = validator and validator.tuning and search.open and not search.must_pay
    if validator and is_sure and solver.is_wide and solver.may_start_anywhere:
        solution, separating = None, separation.by_columns(data, levels)
        _record_origin(data, solver, history)
    else:
        solution = solver.solve(search.fallback, history)
        separating = separation.separating(data, solution, levels)

    is_held_back = bool(solution and solution.held_back)
    runs_away = separating is not None and not is_held_back
    search = replace(search, needed=search.needed or runs_away, holds_back=is_held_back)
    history.begin("searching")
    penalty = search.choose(validator, validator.tuning) if validator else search.fallback
    history.begin("fitting")
    if solution is None or penalty != solution.penalty:
        is_warm = solver.is_wide and solver.may_start_anywhere
        near = validator.start_for_all(penalty) if validator and is_warm else None
        solution = solver.solve(penalty, history, near)
    if runs_away and not penalty:
        solution = replace(solution, converged=False)

    warnings = []
    if not solution.converged:
        warnings.append(not_converged(solution, options, runs_away and not penalty))
    # Rare words always separate, which is no news.
    if separating is not None and not data.plan.has_text:
        warnings.append(separation.notice(data, solution, separating, levels))
    if validator is None:
        return Fitted(solution, separating, warnings)
    if penalty and search.must_pay:
        warnings.append(penalised(validator, penalty))
    elif is_crowded and search.optional and separating is None and _has_separable_classes(data):
        warnings.append(penalised_for_width(data.plan.dense_width - 1, data.observations, penalty))
    history.begin("validating")
    search = replace(search, is_coarse=solver.is_wide)
    # A default job that found no use for a penalty is the textbook fit, and is judged as one.
    is_textbook = search.must_pay and not penalty
    penalties = [
        penalty if is_textbook else search.choose(validator, split.inner)
        for split in validator.splits
    ]
    return Fitted(solution, separating, warnings, validator.evaluate(solution, penalties))


def _has_separable_classes(data: TrainingSet) -> bool:
    """With one to two rows a number, even random classes can be separated (Cover, 1965)."""
    plan, rows = data.plan, data.observations
    return (
        bool(data.target.classes) and plan.size <= rows and plan.dense_width > max(rows / 2, WIDE)
    )


def _record_origin(data: TrainingSet, solver: Solver, history: History) -> None:
    """So that the job has progress to show while it searches."""
    loss = data.problem.mean_loss(solver.scaling(solver.light_ridge).basis).loosened()
    history.restart(keeps_path=False)
    history.record(0, loss.evaluate(loss.origin())[0], loss.origin())
