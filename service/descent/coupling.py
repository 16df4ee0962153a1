"""The curvature between classes, which a wide θ's Hessian leaves out.

It matters most along a number that tells neighbouring classes apart: they can only move together.
So the dense terms of all classes get a whole Hessian, and its step is added to each class's own.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from service.blocks import Block, Design, Floats
from service.descent.hessian import MAX_EXACT
from service.descent.inverse import Inverse, invert
from service.descent.mean_loss import MeanLoss
from service.descent.penalty import Regulariser
from service.families import Family

# Of classes × terms². Up to it, measuring costs no more than about 30 evaluations do.
MAX_WORK = 20_000
# Of the ridge, for the intercepts, which have none.
DAMPING = 1e-3


@dataclass(frozen=True)
class Coupling:
    entries: NDArray[np.intp]
    inverse: Inverse

    def fill(self, gradient: Floats, solved: Floats) -> None:
        solved[self.entries] += self.inverse.solve(gradient[self.entries])


def measure(loss: MeanLoss, theta: Floats, regulariser: Regulariser) -> Coupling | None:
    """None where it does not apply."""
    basis, classes, ridge = loss.basis, loss.family.outputs, regulariser.diagonal()
    size = classes * basis.dense
    if basis.dense < 2 or size > MAX_EXACT or size * basis.dense > MAX_WORK or not ridge.any():
        return None
    dense, columns = basis.only(np.arange(basis.dense))
    task = partial(_curvature, loss.family, basis.coefficients(theta), columns)
    hessian = dense.pull_gram(loss.pieces_for_scores(classes).reduce(task)) / loss.extent.weight
    entries = np.arange(loss.size).reshape(classes, -1)[:, : basis.dense].ravel()
    return Coupling(entries, invert(hessian + np.diag(ridge[entries] + DAMPING * ridge.max())))


def _curvature(
    family: Family, coefficients: Floats, columns: NDArray[np.intp], block: Block
) -> Floats:
    dense = Design(block.design.dense[columns])
    return family.hessian(replace(block, design=dense), block.scores(coefficients))
