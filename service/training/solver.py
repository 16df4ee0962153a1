"""Runs the solver that a job asks for, and puts how it ended into words."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from service.blocks import Floats
from service.descent import newton
from service.descent.gradient import BatchDescent, MiniBatchDescent
from service.descent.history import History
from service.descent.loop import Iterate, Limits, Outcome, Stop, descend
from service.descent.mean_loss import MeanLoss
from service.descent.objective import Objective
from service.descent.penalty import Penalty
from service.errors import InvalidInputError
from service.features.scaling import Scaling
from service.notices import Notice
from service.training.checks import check_initial_theta, check_start_in_reach
from service.training.options import Options
from service.training.problem import Problem
from service.training.training_set import TrainingSet

TOLERANCES = {"auto": 1e-10, "gd": 1e-8, "sgd": 1e-6}
# Without the whole Hessian each further digit takes many passes.
WIDE_TOLERANCE = 1e-8
# Nobody reads the digits of a word's weight. The cost is then within about 5e-9 of its least.
WORDS_TOLERANCE = 1e-4
# Enough to compare models: the cost is then within about 5e-8 of its least.
TRIAL_TOLERANCE = 3e-4
WIDE_TRIAL_TOLERANCE = 1e-3
# Beyond this, a fit predicts noticeably worse than the optimum.
LOOSE_TOLERANCE = 1e-2
# The steps allowed when a job sets no limit: as many as fit in the work, within these bounds.
ITERATIONS = {"auto": (2000, 2000), "gd": (2000, 100_000), "sgd": (30, 5000)}
WORK = {"auto": 0, "gd": 2e10, "sgd": 2e8}
BATCH_SIZE = 256


@dataclass(frozen=True)
class Solution:
    scaling: Scaling
    objective: Objective
    outcome: Outcome
    converged: bool
    learning_rate: float | None = None
    safe_rate: float | None = None

    @cached_property
    def theta(self) -> Floats:
        return self.objective.canonical(self.outcome.last.theta)

    @cached_property
    def coefficients(self) -> Floats:
        return self.scaling.basis.coefficients(self.theta)

    @property
    def stopped_early(self) -> bool:
        """By the limit on its steps, or by a loose tolerance."""
        loose = (
            self.outcome.stop is Stop.CONVERGED
            and self.outcome.last.newton_decrement > LOOSE_TOLERANCE
        )
        return loose or self.outcome.stop is Stop.ITERATIONS

    @property
    def penalty(self) -> Penalty:
        return self.objective.penalty


class Solver:
    def __init__(self, options: Options, data: TrainingSet) -> None:
        self._options = options
        self._data = data
        self.name = options.chosen_solver

    def scaling(self, penalty: Penalty) -> Scaling:
        """With no penalty the optimum is the same in any coordinates, so the best are used."""
        return self.best_scaling if self.name == "auto" and not penalty else self._asked_scaling

    @cached_property
    def best_scaling(self) -> Scaling:
        return Scaling.of_columns(self._data.plan, self._options.intercept, scaled=True)

    @cached_property
    def _asked_scaling(self) -> Scaling:
        data, scaled = self._data, self._options.standardize
        if scaled and data.plan.degree == 1:
            return self.best_scaling
        source, may_centre = data.problem.source, self.name == "auto"
        return Scaling.as_asked(data.plan, scaled, may_centre, source, data.observations)

    def solve(self, penalty: Penalty, history: History) -> Solution:
        """The job's own fit, on all rows."""
        history.restart(self.scaling(penalty).report)
        solution = self.repeat(self._data.problem, penalty, history)
        if solution.outcome.stop is Stop.DIVERGED:
            raise InvalidInputError("diverged", _divergence(solution))
        return solution

    def repeat(self, problem: Problem, penalty: Penalty, history: History) -> Solution:
        """The very descent that the job asks for, on any rows."""
        options, scaling = self._options, self.scaling(penalty)
        objective = Objective(problem.mean_loss(scaling.basis), penalty)
        start, limits = self._start(scaling, objective.loss), self._limits(objective.loss)
        if self.name == "auto":
            outcome = descend(newton.iterates(objective, start), limits, history)
            return Solution(scaling, objective, outcome, self._converged(outcome))
        descent = self._fixed_rate_descent(objective)
        safe_rate = descent.safe_rate()
        rate = options.learning_rate or safe_rate
        start = objective.loss.origin() if start is None else start
        outcome = descend(descent.iterates(start, rate), limits, history)
        return Solution(scaling, objective, outcome, self._converged(outcome), rate, safe_rate)

    def trial(self, problem: Problem, penalty: Penalty, start: Floats | None = None) -> Floats:
        """A θ for those rows, near enough to the optimum to compare it with others."""
        return trial(problem.mean_loss(self.scaling(penalty).basis), penalty, start)

    def _fixed_rate_descent(self, objective: Objective) -> BatchDescent:
        if self.name == "gd":
            return BatchDescent(objective)
        usual = min(BATCH_SIZE, max(objective.loss.extent.rows // 16, 8))
        return MiniBatchDescent(objective, self._options.batch_size or usual, self._options.seed)

    def _start(self, scaling: Scaling, loss: MeanLoss) -> Floats | None:
        given = self._options.initial_theta
        if given is None:
            return None
        outputs = loss.family.outputs
        check_initial_theta(given, outputs if outputs > 1 else None, scaling.basis.size)
        with np.errstate(over="ignore", invalid="ignore"):
            start = scaling.accept(np.array(given, dtype=np.float64))
            scaled = scaling.basis.coefficients(start) / max(loss.unit, 1)
        check_start_in_reach(scaled, log_odds=not loss.family.is_least_squares)
        return start

    def _limits(self, loss: MeanLoss) -> Limits:
        options = self._options
        wide = WORDS_TOLERANCE if self._data.plan.has_text else WIDE_TOLERANCE
        tolerance = max(TOLERANCES[self.name], 0 if loss.exact else wide)
        work = loss.extent.cells + 50_000 if self.name == "sgd" else loss.work
        iterations = int(np.clip(WORK[self.name] / work, *ITERATIONS[self.name]))
        return Limits(
            iterations if options.iterations is None else options.iterations,
            tolerance if options.tolerance is None else options.tolerance,
            exhaust=self.name != "auto"
            and options.iterations is not None
            and options.tolerance is None,
            noise=(1e-10 * loss.unit) ** 2,
        )

    def _converged(self, outcome: Outcome) -> bool:
        at_rounding = (
            outcome.stop is Stop.STALLED
            and outcome.last.newton_decrement < newton.ROUNDING_DECREMENT
        )
        return outcome.stop is Stop.CONVERGED or (at_rounding and self._options.tolerance is None)


def trial(loss: MeanLoss, penalty: Penalty, start: Floats | None = None) -> Floats:
    """A θ near enough to the optimum to compare it with others."""
    iterates: Iterator[Iterate] = newton.iterates(Objective(loss, penalty), start)
    tolerance = (
        (1e-6 if loss.family.is_least_squares else TRIAL_TOLERANCE)
        if loss.exact
        else WIDE_TRIAL_TOLERANCE
    )
    limits = Limits(iterations=200, tolerance=tolerance)
    return descend(iterates, limits, History()).last.theta


def not_converged(solution: Solution, options: Options, separated: bool) -> Notice:
    outcome, rate, safe_rate = solution.outcome, solution.learning_rate, solution.safe_rate
    if separated:
        advice = "There is no optimum to reach. Set l2 above 0."
    elif outcome.stop is Stop.STALLED:
        advice = "Rounding error hides any further progress. Raise tolerance, or add an l2."
    elif rate is None or safe_rate is None:
        advice = "Raise iterations."
    elif rate > safe_rate and outcome.overshooting:
        advice = f"The cost is not falling steadily. Lower learning_rate to {safe_rate:g}."
    else:
        changes = {
            f"raise learning_rate to {safe_rate:g}": rate < safe_rate / 1.5,
            "raise iterations": True,
            "set standardize to true": not options.standardize,
        }
        advice = f"To get there, {', '.join(filter(changes.get, changes))}, or use solver 'auto'."
    steps = f"{outcome.iterations:,} step{'' if outcome.iterations == 1 else 's'}"
    return Notice("not_converged", f"After {steps}, θ is not at the optimum. {advice}")


def _divergence(solution: Solution) -> str:
    if solution.outcome.iterations == 0 or solution.safe_rate is None:
        return "The cost overflows at the start. Give a smaller initial_theta, or leave it out."
    return (
        "The cost grew instead of falling, because the steps are too long for this data. "
        f"Set learning_rate to {solution.safe_rate:g}, or leave it out."
    )
