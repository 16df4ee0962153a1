"""Holds back the few directions in which a separated θ runs away, and leaves the others alone.

At the limit of the descent the separated rows cost nothing, so the other directions are those of a
fit to the other rows, as in R. A ridge then places θ along the free directions alone.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import helmert

from service.blocks import Block, Floats, NoBlocksError
from service.descent.hessian import Hessian
from service.descent.inverse import Inverse
from service.descent.loop import Iterate
from service.descent.mean_loss import MeanLoss
from service.descent.objective import Objective
from service.descent.penalty import Penalty

# A direction is free if its rows have less than this share of the curvature that they could have.
SATURATED = 1e-7
# Of a free direction's usual move.
NOTICEABLE_MOVE = 1e-5
# Where classes are separated in more rows than this, it is no matter of a few terms.
MAX_SEPARATED_SHARE = 0.5
MAX_STEPS = 100
# Along more directions, a whole Hessian is quicker than a product for each.
MAX_SINGLY = 16


@dataclass(frozen=True)
class HeldBack:
    theta: Floats
    # Where the separated rows cost nothing. Statistics are measured there.
    limit: Floats
    # Of the curvature at the limit. Its null directions are those of collinear terms.
    inverse: Inverse
    # Orthonormal columns.
    free: Floats
    separated_rows: float
    # Of the cost with the ridge, along the `free` directions.
    curvature: Floats


def hold_back(loss: MeanLoss, last: Iterate, ridge: Penalty) -> HeldBack | None:
    """`last` is where Newton's unpenalised descent stopped. None if too much is separated."""
    assert last.gradient is not None
    runaway = last.theta
    rows, outputs = _unsaturated(loss, runaway).inverses[0], loss.family.outputs
    # Softmax ignores a shift common to all classes.
    contrasts = helmert(outputs).T if outputs > 1 else np.eye(1)
    whitening = np.kron(contrasts, rows.root)
    shares, vectors = np.linalg.eigh(whitening.T @ loss.hessian(runaway).cores[0] @ whitening)
    directions, is_free = whitening @ vectors, shares < SATURATED
    if is_free.all() or not is_free.any():
        return None

    free = np.linalg.qr(directions[:, is_free]).Q
    mix = free @ np.random.default_rng(0).uniform(1, 2, is_free.sum())
    moved = loss.source.derive(partial(_moved_rows, loss.basis.coefficients(mix))).keep()
    try:
        count, weight = moved.reduce(lambda block: (block.observations, block.total_weight))
    except NoBlocksError:
        return None
    if loss.family.task == "classification" and weight > MAX_SEPARATED_SHARE * loss.extent.weight:
        return None

    root = directions[:, ~is_free] / np.sqrt(shares[~is_free])
    inverse = Inverse(root, np.kron(contrasts, rows.null))
    limit = runaway - inverse.solve(last.gradient)
    theta, curvature = _least_along(Objective(replace(loss, source=moved), ridge), limit, free.T)
    return HeldBack(theta, limit, inverse, free, count, curvature)


def _unsaturated(loss: MeanLoss, theta: Floats) -> Hessian:
    """The curvature that the rows would have if none had run away."""
    family, coefficients = loss.family, loss.basis.coefficients(theta)
    if math.isfinite(family.max_curvature):
        return loss.bound()

    def lowest_anchored(block: Block) -> float:
        scores = block.design.scores(coefficients)
        return float(scores.min(where=family.anchored(block.targets), initial=np.inf))

    floor = loss.source.reduce(lowest_anchored, min)

    def lifted(block: Block) -> Block:
        lift = (floor - block.design.scores(coefficients)).clip(0)
        return replace(block, offsets=lift if block.offsets is None else lift + block.offsets)

    return replace(loss, source=loss.source.map(lifted)).hessian(theta)


def _moved_rows(change: Floats, block: Block) -> Iterator[Block]:
    moves = np.abs(np.atleast_2d(block.design.scores(change))).max(axis=0)
    if len(rows := np.flatnonzero(moves > NOTICEABLE_MOVE)):
        yield block.take(rows).indexed()


def _least_along(objective: Objective, theta: Floats, directions: Floats) -> tuple[Floats, Floats]:
    """By Newton's method, from where the ridge alone is least. With the curvature there."""
    loss, ridge = objective.loss, objective.regulariser.gradient
    stiffness = ridge(directions) @ directions.T
    shift = np.linalg.lstsq(stiffness, directions @ ridge(theta))[0]
    point = objective.at(theta - shift @ directions)
    for _ in range(MAX_STEPS):
        curvature = stiffness + _curvature_along(loss, point.theta, directions)
        step = np.linalg.lstsq(curvature, directions @ point.gradient)[0] @ directions
        while (reached := objective.at(point.theta - step)).cost > point.cost * (1 + 1e-12):
            step /= 2
        point = reached
        if np.abs(step).max() < 1e-9:
            break
    return point.theta, curvature


def _curvature_along(loss: MeanLoss, theta: Floats, directions: Floats) -> Floats:
    if len(directions) <= MAX_SINGLY:
        return loss.along(loss.basis.coefficients(theta), directions)[1]
    return np.asarray(directions @ loss.hessian(theta).cores[0] @ directions.T)
