"""The curvature of a wide θ that has one category of very many levels.

No row has two of those levels, so their own block is diagonal. Eliminating it leaves a small matrix
for the other terms, its Schur complement, and Newton's step costs little more than a diagonal's.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from service.blocks import Block, Floats
from service.descent.basis import Basis, Span
from service.descent.inverse import Inverse, invert
from service.descent.mean_loss import MeanLoss
from service.descent.penalty import Regulariser
from service.families import Family

Indexes = NDArray[np.intp]

MIN_LEVELS, MAX_CORE, MAX_CELLS = 200, 400, 2**21
# Of the core's diagonal. Where levels nest in other terms, the complement is only rounding error.
DAMPING = 1e-12


@dataclass(frozen=True)
class Border:
    """It covers the `levels` and the `core`. Entries that are too many for that are left out."""

    levels: Indexes
    core: Indexes
    reciprocals: Floats
    # (levels, core), each row over its level's own curvature.
    across: Floats
    complement: Inverse

    def fill(self, gradient: Floats, solved: Floats) -> None:
        own = gradient[self.levels]
        solved[self.core] = core = self.complement.solve(gradient[self.core] - own @ self.across)
        solved[self.levels] = own * self.reciprocals - self.across @ core


def measure(loss: MeanLoss, theta: Floats, regulariser: Regulariser) -> Border | None:
    """For one output. None where it does not apply."""
    basis = loss.basis
    if not (spans := _spans(basis)):
        return None
    (levels, core), ridge = spans, regulariser.diagonal()
    task = partial(_sums, loss.family, basis.coefficients(theta), levels.columns, core.columns)
    corner, across, own = (each / loss.extent.weight for each in loss.source.reduce(task))
    to_levels, to_core = (basis.matrix[each.columns][:, each.entries] for each in spans)
    own = to_levels.T.power(2) @ own + ridge[levels.entries]
    across = to_levels.T @ (across @ to_core)
    corner = to_core.T @ corner @ to_core
    corner += np.diag(ridge[core.entries] + DAMPING * corner.diagonal())
    reciprocals = 1 / np.where(own > 0, own, np.inf)
    shares = across * reciprocals[:, None]
    complement = invert(corner - across.T @ shares)
    return Border(levels.entries, core.entries, reciprocals, shares, complement)


def _spans(basis: Basis) -> tuple[Span, Span] | None:
    """The largest category; and the dense terms with as many of the smallest as fit."""
    if not basis.factors:
        return None
    *others, largest = sorted(basis.factors, key=lambda span: len(span.entries))
    room = min(MAX_CORE, MAX_CELLS // len(largest.columns)) - basis.dense
    if len(largest.entries) < MIN_LEVELS or room < 0:
        return None
    fitting = np.cumsum([len(span.entries) for span in others]).searchsorted(room, "right")
    dense = Span(np.arange(basis.dense), np.arange(basis.factors[0].columns[0]))
    entries, columns = (
        np.sort(np.concatenate(each)) for each in zip(dense, *others[:fitting], strict=True)
    )
    return largest, Span(entries, columns)


def _sums(
    family: Family, coefficients: Floats, levels: Indexes, core: Indexes, block: Block
) -> tuple[Floats, Floats, Floats]:
    weights = block.weighted(family.curvatures(block.targets, block.scores(coefficients)))
    members, others = block.design.only(levels).sparse, block.design.only(core)
    assert members is not None
    assert others.sparse is not None
    weighted = members.T.multiply(weights).tocsr()
    across = np.hstack([weighted @ others.dense.T, (weighted @ others.sparse).toarray()])
    return others.gram(weights), across, across[:, 0].copy()
