"""A part's importance: the mean size of its contribution to the training rows' scores."""

import math

import numpy as np
from scipy.sparse import csr_array

from service.blocks import Block, Floats
from service.features.attribution import Effects
from service.fields import LARGEST
from service.model.model import Model
from service.model.parts import Piece

MAX_CELLS_AT_ONCE = 2**20
# A model with very many parts and classes is measured on fewer rows.
MAX_CELLS, MIN_ROWS = 2**25, 200
MEAN_SIZE_OF_NORMAL = math.sqrt(2 / math.pi)


@np.errstate(all="ignore")
def measure(model: Model, rows: Block) -> list[float]:
    """With three or more classes, the mean over them."""
    plan, coefficients = model.plan, np.atleast_2d(model.coefficients)
    owned = [np.concatenate([piece.positions for piece in part.pieces]) for part in model.parts]
    positions, starts = np.concatenate(owned), np.cumsum([0, *map(len, owned)])
    count, design, weights = len(owned) * len(coefficients), rows.design, rows.row_weights
    if (stride := design.rows // max(MAX_CELLS // count, MIN_ROWS)) > 1:
        design, weights = design.take(np.arange(0, design.rows, stride)), weights[::stride]
    starts = np.append(0, starts[1:] + len(positions) * np.arange(len(coefficients))[:, None])
    cells = coefficients[:, positions].ravel(), np.tile(positions, len(coefficients)), starts
    effects, totals = Effects(plan, csr_array(cells, (count, plan.width))), np.zeros(count)
    step = max(MAX_CELLS_AT_ONCE // count, 1)
    for start in range(0, design.rows, step):
        some = design if step >= design.rows else design.take(slice(start, start + step))
        parts = effects.on(some)
        totals += np.abs(parts, out=parts) @ (weights[start : start + step] / weights.sum())
    return _bounded(totals.reshape(len(coefficients), -1).mean(axis=0))


def importances(model: Model) -> list[float]:
    """By part. Where none were measured, they are estimated from what the plan holds."""
    if model.importance:
        return list(model.importance)
    sizes = [math.hypot(*(estimate(model, each) for each in part.pieces)) for part in model.parts]
    return _bounded(np.array(sizes))


@np.errstate(all="ignore")
def estimate(model: Model, piece: Piece) -> float:
    """Exact for levels and flags. Numbers are taken to be normal and independent."""
    plan, coefficients = model.plan, np.atleast_2d(model.coefficients)
    quantities, sizes = plan.numbers.quantities, []
    for position, monomial in piece.monomials.items():
        spread = math.prod(quantities[at].sd / quantities[at].scale for at in monomial)
        sizes.append(MEAN_SIZE_OF_NORMAL * spread * np.abs(coefficients[:, position]).mean())
    for span in (piece.span, *(grid.span for grid in piece.grids)):
        shares, values = plan.average[span], coefficients[:, span]
        if len(shares) == 1:  # A flag, whose other rows have 0.
            shares, values = np.append(shares, 1 - shares), np.pad(values, [(0, 0), (0, 1)])
        if total := shares.sum():
            shares = shares / total
            sizes.append((np.abs(values - (values @ shares)[:, None]) @ shares).mean())
    return math.hypot(*sizes)


def _bounded(sizes: Floats) -> list[float]:
    return list(np.fmin(sizes, LARGEST).tolist())
