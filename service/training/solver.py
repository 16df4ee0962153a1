"""Runs the solver that a job asks for."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from service.blocks import Floats
from service.descent import newton
from service.descent.basis import Basis
from service.descent.gradient import BatchDescent, MiniBatchDescent
from service.descent.hessian import MAX_EXACT
from service.descent.history import History, count_step
from service.descent.holding import hold_back
from service.descent.loop import Iterate, Limits, Outcome, Stop, descend
from service.descent.mean_loss import MeanLoss
from service.descent.objective import Objective
from service.descent.penalty import Penalty, PenaltyMatrix
from service.descent.separation import is_wholly_separated
from service.features.indicators import Indicators
from service.features.scaling import Scaling
from service.training.checks import check_initial_theta, check_start_in_reach
from service.training.one_sided import OneSided
from service.training.options import Options
from service.training.problem import WIDE, Problem
from service.training.solution import Solution, divergence
from service.training.training_set import TrainingSet
from service.training.trial import trial, trial_on_seen_words

TOLERANCES = {"auto": 1e-10, "gd": 1e-8, "sgd": 1e-6}
# Without the whole Hessian each further digit takes many passes.
WIDE_TOLERANCE = 1e-8
# Nobody reads the digits of a word's weight. The cost is then within about 5e-9 of its least.
WORDS_TOLERANCE = 1e-4
RIDGE_TRIAL_TOLERANCE = 1e-4
# Of a light ridge.
TRACE = 1e-3
# The steps allowed when a job sets no limit: as many as fit in the work, within these bounds.
ITERATIONS = {"auto": (2000, 2000), "gd": (2000, 100_000), "sgd": (30, 5000)}
WORK = {"auto": 0, "gd": 2e10, "sgd": 2e8}
BATCH_SIZE = 256
# As a share of the curvature at the mean.
MIN_DISPERSION = 1e-6


class Solver:
    def __init__(self, options: Options, data: TrainingSet) -> None:
        self._options = options
        self._data = data
        self.name = options.chosen_solver

    @cached_property
    def light_ridge(self) -> Penalty:
        """An l2 of 1, unless the rows weigh far more or less than 1, or the loss has units."""
        problem = self._data.problem
        weight = problem.extent.weight / self._data.observations
        if problem.family.has_dispersion and problem.family.can_separate:
            weight *= self._rough_dispersion()
        elif self._options.trials and not self._options.weights:
            weight = 1
        return Penalty(l2=10.0 ** round(math.log10(weight)))

    def _rough_dispersion(self) -> float:
        """The mean deviance of a fit to a sample, kept from falling to 0."""
        problem = self._data.problem
        loss = problem.of_block(self._data.sample).mean_loss(self.best_scaling.basis)
        least = MIN_DISPERSION * problem.unit**2
        theta = trial(loss, Penalty(l2=least * loss.extent.weight / loss.extent.rows))
        return max(2 * loss.evaluate(theta)[0], least)

    @property
    def is_wide(self) -> bool:
        return self._data.plan.size * self._data.target.family.outputs > WIDE

    @property
    def is_crowded(self) -> bool:
        """Whether the terms are many, and outnumber the rows."""
        return self._data.plan.size > max(self._data.problem.extent.rows, WIDE)

    @property
    def may_start_anywhere(self) -> bool:
        """Whether nothing that the job asks for depends on the way to the optimum."""
        options = self._options
        return self.name == "auto" and options.iterations is options.tolerance is None

    @property
    def can_hold_back(self) -> bool:
        """Whether separation by a few terms can be met by penalising those alone."""
        plan, family = self._data.plan, self._data.problem.family
        is_exact = plan.size * family.outputs <= MAX_EXACT and not plan.has_text
        return self.name == "auto" and family.can_separate and is_exact

    def one_sided(self, problem: Problem) -> OneSided | None:
        if not problem.family.can_separate:
            return None
        if problem is self._data.problem:
            return self._one_sided_in_all
        return OneSided.among(problem, self._data.plan, self._indicators)

    @cached_property
    def _one_sided_in_all(self) -> OneSided | None:
        return OneSided.among(self._data.problem, self._data.plan, self._indicators)

    @cached_property
    def _indicators(self) -> Indicators:
        return Indicators(self._data.plan, self._data.observations)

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

    def solve(self, penalty: Penalty, history: History, near: Floats | None = None) -> Solution:
        """The job's own fit, on all rows. `near` is a θ to start from, if the job names none."""
        history.restart(self.scaling(penalty).report)
        solution = self.repeat(self._data.problem, penalty, history, near)
        if solution.outcome.stop is Stop.DIVERGED:
            raise divergence(solution)
        return solution

    def repeat(
        self, problem: Problem, penalty: Penalty, history: History, near: Floats | None = None
    ) -> Solution:
        """The very descent that the job asks for, on any rows."""
        options, scaling = self._options, self.scaling(penalty)
        objective = Objective(problem.mean_loss(scaling.basis), penalty)
        start, limits = self._start(scaling, objective.loss), self._limits(objective.loss)
        if self.can_hold_back and not penalty:
            return self._holding_back(problem, objective, start, history)
        if self.name == "auto":
            is_thrifty = bool(penalty) and self.is_crowded
            method = newton.thrifty_iterates if is_thrifty else newton.iterates
            if start is None and near is not None:
                iterates = _from_origin(objective, method(objective, near))
            else:
                iterates = method(objective, start)
            outcome = descend(iterates, limits, history)
            # The report, too, goes without the Hessian.
            objective = Objective(objective.loss.loosened(), penalty) if is_thrifty else objective
            return Solution(scaling, objective, outcome, self._converged(outcome))
        descent = self._fixed_rate_descent(objective)
        safe_rate = descent.safe_rate()
        rate = options.learning_rate or safe_rate
        start = objective.loss.origin() if start is None else start
        outcome = descend(descent.iterates(start, rate), limits, history)
        return Solution(scaling, objective, outcome, self._converged(outcome), rate, safe_rate)

    def trial(
        self,
        problem: Problem,
        penalty: Penalty,
        start: Floats | None = None,
        steps: int | None = None,
    ) -> Floats:
        """A quick fit to compare with others. With no penalty, one-sided levels get a light one."""
        basis = self.scaling(penalty).basis
        levels = self.one_sided(problem) if not penalty and self.can_hold_back else None
        if not penalty and (self.is_wide or levels):
            # It spares each Hessian the search for directions that have no curvature.
            share = TRACE if problem.family.can_separate else TRACE**2
            penalty = self.light_ridge.scaled(share)
        found = None if levels else along_ridge(problem, basis, penalty, RIDGE_TRIAL_TOLERANCE)
        if found is not None:
            return found
        loss = problem.mean_loss(basis)
        if levels:
            trace = penalty.l2 / self.light_ridge.l2 * basis.penalty.diagonal
            matrix = PenaltyMatrix(np.maximum(levels.penalty().diagonal, trace))
            loss, penalty = replace(loss, basis=replace(basis, penalty=matrix)), self.light_ridge
        if start is None and penalty and self._data.plan.has_text:
            return trial_on_seen_words(loss, penalty, self._data.plan, steps)
        return trial(loss, penalty, start, steps)

    def _holding_back(
        self, problem: Problem, objective: Objective, start: Floats | None, history: History
    ) -> Solution:
        loss, levels = objective.loss, self.one_sided(problem)
        if levels and start is None and self.may_start_anywhere:
            pinned = Objective(loss, Penalty(), levels.pins(loss))
            iterates = newton.iterates(pinned, push=levels.push(loss))
        else:
            iterates = newton.iterates(objective, start)
        outcome = descend(iterates, self._limits(loss), history)
        converged, held_back = self._converged(outcome), None
        if is_wholly_separated(loss, outcome.last.theta, outcome.last.cost):
            converged = False
        elif outcome.stop is Stop.SEPARATED or (levels and converged):
            held_back = hold_back(loss, outcome.last, self.light_ridge)
            converged = held_back is not None
        return Solution(self.best_scaling, objective, outcome, converged, held_back=held_back)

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


def along_ridge(
    problem: Problem, basis: Basis, penalty: Penalty, tolerance: float
) -> Floats | None:
    if not (path := problem.ridge_path(basis, penalty)):
        return None
    count_step()
    return path(penalty.l2, tolerance)


def _from_origin(objective: Objective, iterates: Iterator[Iterate]) -> Iterator[Iterate]:
    """So that a history shows the whole fall of the cost, though the first step is borrowed."""
    origin = Objective(objective.loss.loosened(), objective.penalty).at(objective.loss.origin())
    yield Iterate(origin.theta, origin.cost, math.inf)
    yield from iterates
