"""J(θ): the mean loss plus the penalty."""

from dataclasses import dataclass

import numpy as np

from service.blocks import Floats
from service.descent.hessian import Hessian
from service.descent.mean_loss import MeanLoss
from service.descent.penalty import Penalty


@dataclass(frozen=True, slots=True)
class Point:
    """θ, J(θ), and the gradient of all of J but its l1 part, which has none at zero."""

    theta: Floats
    cost: float
    gradient: Floats


class Objective:
    def __init__(self, cost: MeanLoss, penalty: Penalty) -> None:
        self.cost = cost
        self.penalty = penalty
        self.ridge, self.lasso = penalty.rates(
            cost.extent.weight, cost.loss.outputs, cost.basis.size, cost.basis.intercept
        )

    def at(self, theta: Floats) -> Point:
        self.cost.source.runner.interrupt()  # A factored cost makes no pass that would.
        cost, gradient = self.cost.evaluate(theta)
        if self.penalty:
            pull = self.ridge * theta
            cost += float(pull @ theta / 2 + self.lasso @ np.abs(theta))
            gradient += pull
        return Point(theta, cost, gradient)

    def hessian(self, theta: Floats, precise: bool = False) -> Hessian:
        return self._pinned(self.cost.hessian(theta, precise).plus(self.ridge))

    def bound(self) -> Hessian:
        """A curvature of one output's θ that J exceeds nowhere."""
        return self.cost.bound().plus(self.ridge[: self.cost.basis.size])

    def sample(self) -> "Objective | None":
        cost = self.cost.sample()
        if cost is None:
            return None
        return Objective(cost, self.penalty.scaled(cost.extent.weight / self.cost.extent.weight))

    def canonical(self, theta: Floats) -> Floats:
        """Of all softmax θ with this cost, the one whose free terms sum to zero over classes."""
        if self.cost.loss.outputs == 1:
            return theta
        by_class = theta.reshape(self.cost.loss.outputs, -1)
        centred: Floats = by_class - by_class.mean(axis=0) * self._unpenalised()
        return centred.ravel()

    def _pinned(self, hessian: Hessian) -> Hessian:
        """Softmax ignores a shift common to all classes. Curvature there stops θ from drifting."""
        classes = self.cost.loss.outputs
        if classes == 1 or not hessian.exact:
            return hessian
        typical = hessian.own().reshape(classes, -1).mean(axis=0) * self._unpenalised()
        return hessian.with_rows(np.tile(np.diag(np.sqrt(typical.clip(0) / classes)), classes))

    def _unpenalised(self) -> Floats:
        return np.where((self.ridge + self.lasso)[: self.cost.basis.size] == 0, 1.0, 0.0)
