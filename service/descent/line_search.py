"""How far to go along a step. The cost is convex, so its slope along the step only rises."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from service.blocks import Floats
from service.descent.objective import Point

SUFFICIENT_DECREASE = 1e-4
MAX_BACKTRACKS, MAX_REFINEMENTS, MAX_DOUBLINGS = 40, 4, 10
# As shares of the first slope: a shortened step with more left has stopped before a sharp bend,
# and a whole one with more is on an exponential tail, where Newton's step leaves 1/e.
BEFORE_BEND, ON_TAIL = 0.7, 0.25


class Reached(NamedTuple):
    length: float
    point: Point
    # The nearest point that was too far, if a sharp bend lies between the two.
    past_bend: Reached | None = None


@dataclass(frozen=True)
class Line:
    at: Callable[[Floats], Point]
    start: Point
    step: Floats
    # Of the cost at the start, along the whole step.
    slope: float
    # Differences in the cost this small mean nothing.
    rounding: float

    def search(self, length: float) -> Reached | None:
        """From that length back to one that lowers the cost enough, if there is any."""
        beyond = None
        for _ in range(MAX_BACKTRACKS):
            if self._is_enough(reached := self._reach(length)):
                return self._noting_bend(reached, beyond) if beyond else reached
            beyond, length = reached, length * self._least_of_parabola(reached)
        return None

    def along_tail(self, reached: Reached) -> Reached:
        """Doubles a step for as long as the cost keeps falling."""
        if self._slope_at(reached) < ON_TAIL * self.slope:
            for _ in range(MAX_DOUBLINGS):
                if not self._slope_at(further := self._reach(2 * reached.length)) < 0:
                    break
                reached = further
        return reached

    def up_to_bend(self, near: Reached) -> Reached:
        """A far row with no curvature yet makes such a bend, and a Hessian sees it only there."""
        for _ in range(MAX_REFINEMENTS):
            if (far := near.past_bend) is None:
                break
            # Where the two tangents meet.
            falling, rising = self._slope_at(near), self._slope_at(far)
            span, rise = far.length - near.length, far.point.cost - near.point.cost
            if not 0 < (share := (rising - rise / span) / (rising - falling)) < 1:
                break
            between = self._reach(near.length + share * span)
            is_lower = between.point.cost < near.point.cost
            near = self._noting_bend(between, far) if is_lower else self._noting_bend(near, between)
        return near

    def _noting_bend(self, near: Reached, far: Reached) -> Reached:
        is_bent = self._slope_at(near) < BEFORE_BEND * self.slope and self._slope_at(far) > 0
        return near._replace(past_bend=far if is_bent else None)

    def part(self, length: float) -> Floats:
        return self.step if length == 1 else length * self.step

    def _reach(self, length: float) -> Reached:
        return Reached(length, self.at(self.start.theta + self.part(length)))

    def _slope_at(self, reached: Reached) -> float:
        return float(reached.point.gradient @ self.step)

    def _is_enough(self, reached: Reached) -> bool:
        expected = SUFFICIENT_DECREASE * reached.length * self.slope
        return reached.point.cost <= self.start.cost + expected + self.rounding

    def _least_of_parabola(self, reached: Reached) -> float:
        """Of that through both points, as a share of the way, within bounds."""
        slope = reached.length * self.slope
        excess = reached.point.cost - self.start.cost - slope
        return min(max(-slope / (2 * excess), 0.01), 0.5) if excess > 0 else 0.01
