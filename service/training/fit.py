"""Finds a supervised job's θ: a first fit, the choice of a penalty, and the final fit."""

from dataclasses import dataclass, replace

from service.descent.history import History
from service.descent.loop import Stop
from service.families import Evaluation
from service.training.diagnostics import separation
from service.training.options import Options
from service.training.solver import Solution, Solver
from service.training.training_set import TrainingSet
from service.training.validation.search import Search
from service.training.validation.validator import Validator


@dataclass(frozen=True)
class Fitted:
    solution: Solution
    # The columns that separate the classes; None if they are not separated.
    separating: list[str] | None
    held_out: Evaluation | None = None


def fit(
    data: TrainingSet,
    options: Options,
    solver: Solver,
    validator: Validator | None,
    history: History,
) -> Fitted:
    search = Search.of(options, data)
    levelled = [] if search.given else separation.one_sided(data)
    # A penalty that is to be searched for need not wait for a fit that is bound to lose.
    crowded = validator and search.open and data.plan.size > data.problem.extent.rows
    search = replace(search, needed=bool(levelled or crowded))
    solution = solver.solve(search.fallback, history)

    separating = _separating(data, solution, levelled)
    search = replace(search, needed=search.needed or separating is not None)
    penalty = search.choose(validator, validator.tuning) if validator else search.fallback
    if penalty != solution.penalty:
        solution = solver.solve(penalty, history)
    if separating is not None and not penalty:
        solution = replace(solution, converged=False)
    if validator is None:
        return Fitted(solution, separating)
    penalties = [search.choose(validator, split.inner) for split in validator.splits]
    return Fitted(solution, separating, validator.evaluate(solution, penalties))


def _separating(data: TrainingSet, solution: Solution, levelled: list[str]) -> list[str] | None:
    if levelled or solution.outcome.stop is Stop.SEPARATED:
        return separation.separating(data, solution, levelled)
    # A descent at a fixed rate is too slow to show it, so single columns are looked at.
    unpenalised = data.target.family.can_separate and not solution.penalty
    if unpenalised and solution.learning_rate is not None and data.plan.intercept:
        return separation.separating(data, solution, []) or None
    return None
