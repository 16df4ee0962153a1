"""The step under an l1 penalty: the exact least of a quadratic model plus Σ rateⱼ·|θⱼ|.

While the signs of θ are fixed the penalty is linear, so each set of signs is one linear solve.
Terms enter when their slope beats their rate, and leave, at exactly zero, when they reach it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from service.blocks import Floats
from service.descent.curvature import Curvature, ExplicitCurvature
from service.descent.objective import Objective, Point

MAX_ROUNDS = 100
MIN_ENTERING = 32
MAX_IN_PLAY, MAX_LOOSELY_IN_PLAY = 1000, 400


def lasso_step(objective: Objective, point: Point, curvature: Curvature) -> tuple[Floats, float]:
    """The step, and its squared length by the curvature.

    However wide θ is, few of its terms are usually in play, and their Hessian can be exact.
    """
    loss, entries = objective.loss, np.arange(len(point.theta))
    most = MAX_LOOSELY_IN_PLAY if loss.is_loose else MAX_IN_PLAY
    if not loss.exact and len(terms := _in_play(objective, point)) * loss.family.outputs <= most:
        entries = entries.reshape(loss.family.outputs, -1)[:, terms].ravel()
        narrow = Objective(loss.only(terms), objective.penalty)
        curvature = Curvature(narrow.hessian(point.theta[entries]))
    start = Point(point.theta[entries], point.cost, point.gradient[entries])
    model = LassoModel(
        start, curvature.explicit(), objective.lasso[entries], loss.source.runner.interrupt
    )
    step = np.zeros_like(point.theta)
    step[entries] = model.least() - start.theta
    return step, float(step[entries] @ model.curvature.times(step[entries]))


def _in_play(objective: Objective, point: Point) -> NDArray[np.intp]:
    """The terms in use, and as many again of those that are nearest to entering."""
    used = (point.theta != 0) | (objective.lasso == 0)
    pull = np.where(used, np.inf, np.abs(point.gradient))
    pull = pull.reshape(objective.loss.family.outputs, -1).max(axis=0)
    return np.sort(np.argsort(-pull)[: 2 * np.isinf(pull).sum() + MIN_ENTERING])


@dataclass(frozen=True)
class LassoModel:
    point: Point
    curvature: ExplicitCurvature
    rates: Floats
    interrupt: Callable[[], None]

    def least(self) -> Floats:
        theta = self._settle(self.point.theta, self._signs(self.point.theta))
        for _ in range(MAX_ROUNDS):
            signs = self._signs(theta)
            if np.array_equal(signs, np.sign(theta)):
                break
            theta, previous = self._settle(theta, signs), theta
            if not self._value(theta) < self._value(previous):
                break
        return theta

    def _signs(self, theta: Floats) -> Floats:
        """θ's signs, and those of the zeros that gain most by entering: at most doubling them."""
        slopes = self._slopes(theta)
        gains = np.where(theta == 0, np.abs(slopes) - self.rates * (1 + 1e-12), 0)
        best = np.argsort(-gains)[: max(MIN_ENTERING, np.count_nonzero(theta))]
        entering = best[gains[best] > 0]
        signs: Floats = np.sign(theta)
        signs[entering] = -np.sign(slopes[entering])
        return signs

    def _settle(self, theta: Floats, signs: Floats) -> Floats:
        """The least with these signs, but for the terms that reach zero on the way and stay."""
        while True:
            self.interrupt()
            free = (signs != 0) | (self.rates == 0)
            step = -self.curvature.solve_within(free, self._slopes(theta) + self.rates * signs)
            crossing = ((theta + step) * signs < 0) & (self.rates > 0)
            if not crossing.any():
                return theta + step
            reach = np.where(crossing, -theta / np.where(crossing, step, 1), np.inf)
            # Stopping at the first zero is sure to gain; going on past many often gains more.
            reaches = np.sort(reach[crossing])
            lengths = np.unique([*reaches[2 ** np.arange(len(reaches).bit_length()) - 1], 1])
            trials = [np.where(reach <= length, 0, theta + length * step) for length in lengths]
            best = int(np.argmin([self._value(trial) for trial in trials]))
            theta, signs = trials[best], np.where(reach <= lengths[best], 0, signs)

    def _slopes(self, theta: Floats) -> Floats:
        return self.point.gradient + self.curvature.times(theta - self.point.theta)

    def _value(self, theta: Floats) -> float:
        start = self.point.theta
        smooth = (self.point.gradient + self._slopes(theta)) @ (theta - start) / 2
        return float(smooth + self.rates @ (np.abs(theta) - np.abs(start)))
