"""J(θ): the mean loss plus the penalty."""

from dataclasses import dataclass

import numpy as np

from service.blocks import Floats
from service.descent.hessian import Hessian
from service.descent.mean_loss import MeanLoss
from service.descent.penalty import Penalty, Regulariser


@dataclass(frozen=True, slots=True)
class Point:
    """θ, J(θ), and the gradient of all of J but its l1 part, which has none at zero."""

    theta: Floats
    cost: float
    gradient: Floats


class Objective:
    def __init__(self, loss: MeanLoss, penalty: Penalty) -> None:
        self.loss = loss
        self.penalty = penalty
        self.regulariser = self._regulariser(loss.family.outputs)
        self.lasso = self.regulariser.lasso

    def at(self, theta: Floats) -> Point:
        self.loss.source.runner.interrupt()  # A factored loss makes no pass that would.
        cost, gradient = self.loss.evaluate(theta)
        if self.penalty:
            cost += float(self.regulariser.value(theta))
            gradient += self.regulariser.gradient(theta)
        return Point(theta, cost, gradient)

    def hessian(self, theta: Floats, precise: bool = False) -> Hessian:
        return self._pinned(self.regulariser.added_to(self.loss.hessian(theta, precise)))

    def bound(self) -> Hessian:
        """A curvature of one output's θ that J exceeds nowhere."""
        return self._regulariser(1).added_to(self.loss.bound())

    def _regulariser(self, outputs: int) -> Regulariser:
        return Regulariser(self.penalty, self.loss.basis.penalty, outputs, self.loss.extent.weight)

    def sample(self) -> "Objective | None":
        loss = self.loss.sample()
        if loss is None:
            return None
        return Objective(loss, self.penalty.scaled(loss.extent.weight / self.loss.extent.weight))

    def canonical(self, theta: Floats) -> Floats:
        """Of all softmax θ with this cost, the one whose free terms sum to zero over classes."""
        if self.loss.family.outputs == 1:
            return theta
        by_class = theta.reshape(self.loss.family.outputs, -1)
        centred: Floats = by_class - by_class.mean(axis=0) * self._unpenalised()
        return centred.ravel()

    def _pinned(self, hessian: Hessian) -> Hessian:
        """Softmax ignores a shift common to all classes. Curvature there stops θ from drifting."""
        classes = self.loss.family.outputs
        if classes == 1 or not hessian.exact:
            return hessian
        typical = hessian.own().reshape(classes, -1).mean(axis=0) * self._unpenalised()
        return hessian.with_rows(np.tile(np.diag(np.sqrt(typical.clip(0) / classes)), classes))

    def _unpenalised(self) -> Floats:
        return np.where(
            (self.regulariser.diagonal() + self.lasso)[: self.loss.basis.size] == 0, 1.0, 0.0
        )
