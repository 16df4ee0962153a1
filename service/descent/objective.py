"""J(θ): the mean loss plus the penalty."""

from dataclasses import dataclass, replace

import numpy as np

from service.blocks import Floats
from service.descent import border, coupling
from service.descent.hessian import Hessian
from service.descent.mean_loss import MeanLoss
from service.descent.penalty import Penalty, PenaltyMatrix, Regulariser

# In rows of ordinary weight.
LIGHT_RIDGE = 0.5


@dataclass(frozen=True, slots=True)
class Point:
    """θ, J(θ), and the gradient of all of J but its l1 part, which has none at zero."""

    theta: Floats
    cost: float
    gradient: Floats


class Objective:
    def __init__(self, loss: MeanLoss, penalty: Penalty, pins: Floats | None = None) -> None:
        """`pins` add pinsᵀ·pins to the curvature, in directions that have none and must stay."""
        self.pins = pins
        self.loss = loss
        self.penalty = penalty
        self.regulariser = self._regulariser(loss.family.outputs)

    @property
    def lasso(self) -> Floats:
        return self.regulariser.lasso

    def at(self, theta: Floats) -> Point:
        self.loss.source.runner.interrupt()  # A factored loss makes no pass that would.
        cost, gradient = self.loss.evaluate(theta)
        if self.penalty:
            pull = self.regulariser.gradient(theta)
            cost += float(pull @ theta) / 2
            cost += float(np.abs(theta) @ self.lasso) if self.penalty.l1 else 0
            gradient += pull
        return Point(theta, cost, gradient)

    def hessian(self, theta: Floats, precise: bool = False) -> Hessian:
        """A `precise` one takes further passes: for weak directions, or to improve a wide one."""
        hessian = self.curvature(self.loss.hessian(theta, precise))
        if hessian.exact or self.penalty.l1 or not precise:
            return hessian
        measure = border.measure if self.loss.family.outputs == 1 else coupling.measure
        found = measure(self.loss, theta, self.regulariser)
        return replace(hessian, refine=found.fill) if found else hessian

    def curvature(self, of_loss: Hessian) -> Hessian:
        hessian = self._pinned(self.regulariser.added_to(of_loss))
        return hessian if self.pins is None else hessian.with_rows(self.pins)

    def bound(self) -> Hessian:
        """A curvature of one output's θ that J exceeds nowhere."""
        return self._regulariser(1).added_to(self.loss.bound())

    def _regulariser(self, outputs: int) -> Regulariser:
        return Regulariser(self.penalty, self.loss.basis.penalty, outputs, self.loss.extent.weight)

    def sample(self) -> Objective | None:
        loss = self.loss.sample()
        if loss is None:
            return None
        return Objective(loss, self.penalty.scaled(loss.extent.weight / self.loss.extent.weight))

    @property
    def damping(self) -> float:
        """The curvature of a light ridge, which keeps a rare term's step short."""
        return LIGHT_RIDGE * self.loss.unit**2 / self.loss.extent.rows

    def damped(self, hessian: Hessian) -> Hessian:
        return hessian.plus(np.full(self.loss.size, self.damping))

    def with_levels_held(self) -> Objective:
        """For a sample, where a level that is merely rare would run away and spoil the start."""
        loss, basis, l2 = self.loss, self.loss.basis, self.penalty.l2
        # Among standardised numbers there may be rare flags. Others could have any scale.
        first = int(basis.intercept) if basis.is_standard else basis.dense
        if self.penalty.l1 or not loss.family.can_separate or first == basis.size:
            return self
        diagonal = l2 * basis.penalty.diagonal
        diagonal[first:] = diagonal[first:].clip(self.damping * loss.extent.weight)
        basis = replace(basis, penalty=PenaltyMatrix(diagonal))
        return Objective(replace(loss, basis=basis), Penalty(l2=1))

    def canonical(self, theta: Floats) -> Floats:
        """Of all softmax θ with this cost, the one whose free terms sum to zero over classes."""
        if self.loss.family.outputs == 1:
            return theta
        by_class = theta.reshape(self.loss.family.outputs, -1)
        centred: Floats = by_class - by_class.mean(axis=0) * self._unpenalised()
        return centred.ravel()

    def _pinned(self, hessian: Hessian) -> Hessian:
        """Softmax ignores a shift common to all classes. Curvature there stops θ from drifting."""
        classes, size = self.loss.family.outputs, self.loss.basis.size
        if classes == 1:
            return hessian
        if not hessian.exact:
            # Each class's own block overstates that curvature by far, unless its terms are rare.
            has_blocks = 2 * hessian.cores.shape[1] >= size and not self.penalty.l1
            return (
                replace(hessian, common=self.regulariser.diagonal()[:size])
                if has_blocks
                else hessian
            )
        typical = hessian.own().reshape(classes, -1).mean(axis=0) * self._unpenalised()
        return hessian.with_rows(np.tile(np.diag(np.sqrt(typical.clip(0) / classes)), classes))

    def _unpenalised(self) -> Floats:
        return np.where(
            (self.regulariser.diagonal() + self.lasso)[: self.loss.basis.size] == 0, 1.0, 0.0
        )
