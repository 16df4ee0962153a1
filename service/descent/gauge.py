"""Measures a descent's Hessians, and mends those that would mislead it.

A direction can lack curvature because terms are collinear, because they are nearly so, or because
its rows are saturated. Those rows still have a slope, and must not pass for collinear terms.
"""

from functools import cached_property

import numpy as np

from service.blocks import Floats
from service.descent.collinearity import collinear_directions, has_no_weak_direction, pins_along
from service.descent.hessian import Hessian
from service.descent.objective import Objective

# As a share of the most that the loss can have.
MIN_CURVATURE = 1e-12
# With the sample's. Damping also slows a θ that has far to go.
MAX_DAMPED_HESSIANS = 3
# A longer descent may have moved pinned rows out of saturation, and then the pins are in its way.
MAX_PINNED_STEPS = 20
# Under a penalty, a wide descent often ends before a better Hessian has paid for itself.
STEPS_BEFORE_BETTER = 12


class Gauge:
    """A sample's fit is far off in rare terms, where Newton's step is wild. So the first Hessians
    after it are damped, and cannot tell that a descent has converged.
    """

    def __init__(self, objective: Objective, is_damped: bool = False) -> None:
        self._objective = objective
        self.dampings_left = MAX_DAMPED_HESSIANS if is_damped else 0
        # Whether the last Hessian had no curvature in some direction, and whether to look closer.
        self.is_blind = self.is_precise = False
        self._may_be_collinear = objective.loss.exact and not objective.penalty
        self._collinear = np.empty((0, objective.loss.size))

    def measure(self, theta: Floats, steps: int) -> Hessian:
        objective, loss = self._objective, self._objective.loss
        if objective.pins is not None and steps >= MAX_PINNED_STEPS:
            objective = Objective(loss, objective.penalty)
        wants_better = not loss.exact and (not objective.penalty or steps >= STEPS_BEFORE_BETTER)
        hessian = self._pinned(objective.hessian(theta, self.is_precise or wants_better))
        self.dampings_left = max(self.dampings_left - 1, 0)
        if self.dampings_left:
            return objective.damped(hessian)
        if self.is_precise or loss.family.is_least_squares:
            return hessian
        if self._may_be_collinear and not hessian.is_regular:
            self._may_be_collinear, self._collinear = False, collinear_directions(loss)
            hessian = self._pinned(hessian)
        if hessian.exact and not hessian.is_regular and self._needs_only_a_floor:
            return hessian.floored(self._floor)
        if not hessian.singular:
            return hessian
        self.is_blind = hessian.exact and not objective.penalty.l1
        return hessian.floored(self._floor) if theta.any() else hessian

    def smallest(self, theta: Floats) -> Floats:
        """Of all θ with the same scores the nearest to the origin, once terms prove collinear."""
        if not len(directions := self._collinear):
            return theta
        return np.asarray(theta - directions @ (theta - self._objective.loss.origin()) @ directions)

    def _pinned(self, hessian: Hessian) -> Hessian:
        if not len(self._collinear):
            return hessian
        return hessian.with_rows(pins_along(self._objective.loss, self._collinear))

    @cached_property
    def _needs_only_a_floor(self) -> bool:
        """Whether a direction with no curvature is known to need no closer look."""
        objective = self._objective
        if objective.penalty.l1:
            return True
        return objective.pins is not None and has_no_weak_direction(objective.loss, self._collinear)

    @cached_property
    def _floor(self) -> Hessian:
        return self._objective.loss.bound().scaled(MIN_CURVATURE)
