"""Finds a supervised job's θ: a first fit, the choice of a penalty, and the final fit."""

from dataclasses import dataclass, replace

from service.descent.history import History
from service.families import Evaluation
from service.notices import Notice
from service.training.diagnostics import separation
from service.training.options import Options
from service.training.solution import Solution, not_converged
from service.training.solver import Solver
from service.training.training_set import TrainingSet
from service.training.validation.search import Search, penalised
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
    is_crowded = validator and search.open and data.plan.size > data.observations
    has_rare_words = data.plan.has_text and data.target.family.can_separate
    is_hopeless = is_crowded or has_rare_words or (levels and not solver.can_hold_back)
    search = replace(search, needed=bool(is_hopeless))
    solution = solver.solve(search.fallback, history)

    separating = separation.separating(data, solution, levels)
    runs_away = separating is not None and not solution.held_back
    search = replace(search, needed=search.needed or runs_away, holds_back=bool(solution.held_back))
    penalty = search.choose(validator, validator.tuning) if validator else search.fallback
    if penalty != solution.penalty:
        solution = solver.solve(penalty, history)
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
    penalties = [search.choose(validator, split.inner) for split in validator.splits]
    return Fitted(solution, separating, warnings, validator.evaluate(solution, penalties))
