"""One piece of a model's score as a table, with its standard errors."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri, stdtrit

from service.blocks import Floats
from service.evaluation.sides import Side, cells_at, side_of
from service.features.terms.factor import Factor
from service.features.terms.text import Text
from service.model.model import Model
from service.model.parts import Piece

# What an interval is of: the effect itself, the effect given the other terms, or a level's
# difference from the reference level.
Basis = Literal["effect", "conditional", "reference"]


@dataclass(frozen=True)
class Table:
    """`effects` and `errors` are (outputs, *the sides' lengths)."""

    sides: list[Side]
    effects: Floats
    errors: Floats | None
    basis: Basis | None


@np.errstate(all="ignore")
def tabulate(model: Model, piece: Piece, steps: int, max_levels: int) -> Table:
    coefficients = np.atleast_2d(model.coefficients)
    sizes = np.abs(coefficients[:, piece.span]).max(axis=0)
    sides = [side_of(source, piece, sizes, steps, max_levels) for source in piece.sources]
    cells = cells_at(model.plan, piece, sides)
    errors, basis = _errors(model, piece, cells)
    effects = coefficients[:, piece.positions] @ (cells - model.plan.average[piece.positions]).T
    shape = len(effects), *(len(side.values) for side in sides)
    if errors is not None:
        errors = np.broadcast_to(errors, effects.shape).reshape(shape)
    return Table(sides, effects.reshape(shape), errors, basis)


def reach(model: Model, level: float) -> float:
    """How many standard errors an interval goes to each side."""
    freedom, tail = model.inference.degrees_of_freedom, (1 - level) / 2
    return -float(ndtri(tail) if freedom is None else stdtrit(freedom, tail))


def _errors(model: Model, piece: Piece, cells: Floats) -> tuple[Floats | None, Basis | None]:
    if piece.grids:
        stored = [error for grid in piece.grids for error in grid.shape.errors]
        if len(stored) < sum(grid.shape.width for grid in piece.grids):
            return None, None
        return cells[:, -len(stored) :] @ stored, "conditional"
    centred = cells - model.plan.average[piece.positions]
    if known := model.inference.conditional_errors:
        # A level's error is already that of its distance from the average.
        is_level = isinstance(piece.sources[0], Factor)
        errors = np.array(known)[piece.positions]
        return np.abs(cells if is_level else centred) @ errors, "conditional"
    if (roots := _roots(model)) is not None:
        moves = roots[:, :, piece.positions] @ centred.T
        if model.theta.ndim == 2:
            # Only differences between classes are determined, so each is taken from their mean.
            moves = np.pad(moves, [(0, 0), (1, 0), (0, 0)])
            moves -= moves.mean(axis=1, keepdims=True)
        return np.sqrt(np.square(moves).sum(axis=0)), "effect"
    return _from_standard_errors(model, piece, cells, centred)


def _roots(model: Model) -> Floats | None:
    """(rank, contrasts, width): a root of the coefficients' covariance."""
    if variance := model.probability_variance:
        return variance.root.reshape(len(variance.root), -1, model.plan.width)
    is_classical = model.statistics is None or model.statistics.errors == "classical"
    if is_classical and model.scatter and model.scatter.root is not None:
        return model.scatter.sd * model.scatter.root[:, None]
    return None


def _from_standard_errors(
    model: Model, piece: Piece, cells: Floats, centred: Floats
) -> tuple[Floats | None, Basis | None]:
    """With no covariance, only what rests on one entry of θ has an error."""
    plan, stored = model.plan, model.inference.std_errors
    is_mixed = piece.monomials and plan.degree > 1
    if not stored or model.theta.ndim == 2 or is_mixed or isinstance(piece.sources[0], Text):
        return None, None
    by_position = np.zeros(plan.width)
    by_position[plan.shown_positions] = np.array(stored, dtype=float)
    errors = by_position[piece.positions]
    for [at] in piece.monomials.values():
        errors = errors * plan.numbers.quantities[at].scale
    if np.isnan(errors).any():
        return None, None
    if np.count_nonzero(errors) <= 1:
        return np.abs(centred) @ errors, "effect"
    return cells @ errors, "reference"
