"""The one loop that drives every solver. It owns the history, cancelling and the limits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from service.blocks import Floats
from service.descent.history import History

# A cost above its start is divergence once it has risen this often in a row, or has been there
# this often since its best value. Fewer is the overshoot that a large but workable rate causes.
MAX_RISES = 10
MAX_STEPS_ABOVE_START = 200


class Stop(Enum):
    CONVERGED = auto()
    ITERATIONS = auto()
    DIVERGED = auto()
    # No finite θ is best: the cost falls for ever in the direction of the last step.
    SEPARATED = auto()
    # Rounding error hides any further progress.
    STALLED = auto()


@dataclass(frozen=True, slots=True)
class Iterate:
    """What a solver yields for its start and after each step.

    `newton_decrement` is √(gᵀH⁻¹g) over the cost's unit. It does not depend on the columns' units,
    and half its square is about how far the cost is from its least.
    """

    theta: Floats
    cost: float
    newton_decrement: float
    stop: Stop | None = None
    step: Floats | None = None
    gradient: Floats | None = None


@dataclass(frozen=True)
class Limits:
    iterations: int
    tolerance: float
    # Whether to take every step even after converging.
    exhaust: bool = False
    # Differences in the cost this small are rounding error.
    noise: float = 0.0


@dataclass(frozen=True)
class Outcome:
    last: Iterate
    iterations: int
    stop: Stop
    # Whether the cost went up near the end, as it does when steps are too long.
    overshooting: bool


def descend(iterates: Iterator[Iterate], limits: Limits, history: History) -> Outcome:
    trend = _Trend(limits.noise)
    # Overflow is how divergence shows, and is caught as a cost that is not finite.
    with np.errstate(over="ignore", invalid="ignore"):
        for iteration, iterate in enumerate(iterates):
            history.stop_if_cancelled()
            if not math.isfinite(iterate.cost):
                return Outcome(iterate, iteration, Stop.DIVERGED, True)
            history.record(iteration, iterate.cost, iterate.theta)
            trend.follow(iterate.cost)
            if stop := _why_stop(iteration, iterate, trend, limits):
                return Outcome(iterate, iteration, stop, trend.overshooting)
    raise AssertionError("a solver yields until it is stopped")


class _Trend:
    def __init__(self, noise: float) -> None:
        self._noise = noise
        self._start = self._best = self._previous = math.inf
        self._rises = self._steps_above_start = 0
        self._steps_since_rise = math.inf

    def follow(self, cost: float) -> None:
        if math.isinf(self._start):
            self._start = cost
        rose = self._exceeds(cost, self._previous)
        self._previous = cost
        self._steps_since_rise = 0 if rose else self._steps_since_rise + 1
        self._rises = self._rises + 1 if rose and self.above_start else 0
        self._steps_above_start += self.above_start
        if cost < self._best:
            self._best, self._steps_above_start = cost, 0

    @property
    def above_start(self) -> bool:
        return self._exceeds(self._previous, self._start)

    @property
    def overshooting(self) -> bool:
        return self._steps_since_rise < MAX_RISES

    @property
    def diverging(self) -> bool:
        return self._rises >= MAX_RISES or self._steps_above_start >= MAX_STEPS_ABOVE_START

    def _exceeds(self, cost: float, other: float) -> bool:
        return cost > other * (1 + 1e-9) + self._noise


def _why_stop(iteration: int, iterate: Iterate, trend: _Trend, limits: Limits) -> Stop | None:
    last = iteration >= limits.iterations
    if iterate.stop is Stop.SEPARATED:
        return iterate.stop
    if iterate.newton_decrement <= limits.tolerance and (last or not limits.exhaust):
        return Stop.CONVERGED
    if trend.diverging or (last and trend.above_start):
        return Stop.DIVERGED
    return iterate.stop or (Stop.ITERATIONS if last else None)
