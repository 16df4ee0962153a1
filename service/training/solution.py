"""Where a descent ended, and why in words."""

import math
from dataclasses import dataclass
from functools import cached_property

from service.blocks import Floats
from service.descent.holding import HeldBack
from service.descent.loop import Outcome, Stop
from service.descent.objective import Objective
from service.descent.penalty import Penalty
from service.features.scaling import Scaling
from service.notices import Notice
from service.training.options import Options

# Beyond this, a fit predicts noticeably worse than the optimum.
LOOSE_TOLERANCE = 1e-2
CLOSE = 1e-9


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


def divergence(solution: Solution) -> str:
    if solution.outcome.iterations == 0 or solution.safe_rate is None:
        return "The cost overflows at the start. Give a smaller initial_theta, or leave it out."
    return (
        "The cost grew instead of falling, because the steps are too long for this data. "
        f"Set learning_rate to {solution.safe_rate:g}, or leave it out."
    )
