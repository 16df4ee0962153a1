"""Directions in which θ moves no row's score, since some terms are collinear."""

from functools import partial

import numpy as np

from service.blocks import Block, Floats
from service.descent.inverse import NULL_SINGULAR_VALUE
from service.descent.mean_loss import MeanLoss

# The most times that a standardised direction may be weaker than its terms.
MAX_SPREAD = 1e4


def collinear_directions(loss: MeanLoss) -> Floats:
    """Orthonormal rows. There are none if the Gram matrix took a merely weak one for such."""
    null = loss.bound().inverses[0].null.T
    if len(null):
        changes = np.atleast_2d(loss.basis.coefficients(null.ravel()))
        pieces = loss.pieces_for_scores(len(null))
        if pieces.reduce(partial(_largest_move, changes), max) > NULL_SINGULAR_VALUE:
            null = null[:0]
    return np.kron(np.eye(loss.family.outputs), null)


def has_no_weak_direction(loss: MeanLoss, collinear: Floats) -> bool:
    """Whether its Gram matrix tells every direction from those that are `collinear`."""
    bound = loss.bound()
    return bool(collinear.size or not bound.inverses[0].null.size) and bound.spread < MAX_SPREAD


def pins_along(loss: MeanLoss, directions: Floats) -> Floats:
    """Rows that give each direction about as much curvature as its rarest term has."""
    own = np.tile(loss.bound().own(), loss.family.outputs)
    sizes = np.sqrt(np.where(own > 0, own, own.max() or 1))
    return np.asarray(directions / np.abs(directions / sizes).max(axis=1, keepdims=True))


def _largest_move(changes: Floats, block: Block) -> float:
    return float(np.abs(block.design.scores(changes)).max())
