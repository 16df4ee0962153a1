"""Where a descent ended, and why in words."""

import math
from dataclasses import dataclass
from functools import cached_property

from service.blocks import Floats
from service.descent.holding import HeldBack
from service.descent.loop import Outcome, Stop
from service.descent.objective import Objective
from service.descent.penalty import Penalty
from service.errors import InvalidInputError
from service.features.scaling import Scaling
from service.notices import Notice
from service.remedies import Remedy, moving, setting
from service.training.options import Options

# Beyond this, a fit predicts noticeably worse than the optimum.
LOOSE_TOLERANCE = 1e-2
CLOSE = 1e-9
ADD_PENALTY = Remedy("Set l2 above 0", "l2", action="raise")
OWN_STEPS = Remedy("use solver 'auto'", "solver", ["auto"])


@dataclass(frozen=True)
class Solution:
    scaling: Scaling
    objective: Objective
    outcome: Outcome
    converged: bool
    learning_rate: float | None = None
    safe_rate: float | None = None
    held_back: HeldBack | None = None

    @cached_property
    def theta(self) -> Floats:
        last, objective = self.outcome.last, self.objective
        if self.held_back:
            return objective.canonical(self.held_back.theta)
        # The decrement hardly sees rows whose means are tiny beside the rest. The next step does.
        is_unbounded = math.isinf(objective.loss.family.max_curvature)
        is_close = self.outcome.stop is Stop.CONVERGED and last.newton_decrement < CLOSE
        if is_unbounded and is_close and last.step is not None and not self.penalty.l1:
            return last.theta + last.step
        return objective.canonical(last.theta)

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


def not_converged(solution: Solution, options: Options, separated: bool) -> Notice:
    outcome, rate, safe_rate = solution.outcome, solution.learning_rate, solution.safe_rate
    if separated:
        fixes = [ADD_PENALTY]
        advice = f"There is no optimum to reach. {ADD_PENALTY}."
    elif outcome.stop is Stop.STALLED:
        fixes = [moving("raise", "tolerance", opens=True), Remedy("add an l2", "l2", (), "raise")]
        advice = f"Rounding error hides any further progress. {fixes[0]}, or {fixes[1]}."
    elif rate is None or safe_rate is None:
        fixes = [moving("raise", "iterations", opens=True)]
        advice = f"{fixes[0]}."
    elif rate > safe_rate and outcome.overshooting:
        fixes = [moving("lower", "learning_rate", safe_rate, opens=True)]
        advice = f"The cost is not falling steadily. {fixes[0]}."
    else:
        changes = {
            moving("raise", "learning_rate", safe_rate): rate < safe_rate / 1.5,
            moving("raise", "iterations"): True,
            setting("standardize", True): not options.standardize,
        }
        fixes = [*filter(changes.get, changes), OWN_STEPS]
        advice = f"To get there, {', '.join(map(str, fixes[:-1]))}, or {OWN_STEPS}."
    steps = f"{outcome.iterations:,} step{'' if outcome.iterations == 1 else 's'}"
    detail = f"After {steps}, θ is not at the optimum. {advice}"
    return Notice("not_converged", detail, remedies=fixes)


def divergence(solution: Solution) -> InvalidInputError:
    if solution.outcome.iterations == 0 or solution.safe_rate is None:
        fix = Remedy("Give a smaller initial_theta", "initial_theta", action="lower")
        cause = "The cost overflows at the start."
    else:
        fix = moving("set", "learning_rate", solution.safe_rate, opens=True)
        cause = "The cost grew instead of falling, because the steps are too long for this data."
    return InvalidInputError("diverged", f"{cause} {fix}, or leave it out.", [fix])
