"""What each group of coefficients is expected to look like, as penalties ½·λ·θᵀSθ."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from service.blocks import Floats
from service.features.plan import Plan
from service.features.terms.axes import Axis, LevelAxis, NumberAxis
from service.features.terms.calendar import CYCLES, Calendar
from service.features.terms.factor import Factor
from service.features.terms.shapes import Shape
from service.features.terms.term import DenseTerm, Indexes
from service.training.shapes import blockwise

# How much harder a shape's mean is held than its bends, so that it leaves that to other terms.
CENTRING = 300.0
# A pair's second differences count for as much as its first over this share of an axis.
PAIR_STIFFNESS = 0.02
MAX_JOINED_LEVELS = 200
# By the length of the cycle.
CYCLE_NAMES = {24: r"hour(?!s)|^hr$", 7: r"weekday|day.?of.?week|^dow$|^wday$", 12: r"mo?nth(?!s)"}


@dataclass
class Prior:
    """A penalty is a matrix, or its diagonal. Each is scaled to give values of a size near 1."""

    positions: Indexes
    penalties: list[Floats]
    strengths: Floats
    # The shape of the grid, and along each of its axes whether values must rise (1) or fall (-1).
    sizes: Sequence[int] = ()
    directions: Sequence[int] = ()
    freedom: float = 0.0
    # A pair's one penalty is the Kronecker product of these, and is not in `penalties`.
    margins: Sequence[Floats] = ()

    @property
    def is_diagonal(self) -> bool:
        return not self.margins and self.penalties[0].ndim == 1

    def total(self) -> Floats:
        if self.margins:
            return np.asarray(np.kron(self.strengths[0] * self.margins[0], self.margins[1]))
        return reduce(np.add, map(np.multiply, self.strengths, self.penalties, strict=True))

    @property
    def factor(self) -> blockwise.Factor:
        """The total at the present strengths, in the form that is quickest to multiply by."""
        if not self.margins:
            return self.total()
        first, second = self.strengths[0] * self.margins[0], self.margins[1]
        return lambda values: (first @ values.reshape(-1, *self.sizes) @ second).reshape(
            values.shape
        )


def linear_priors(plan: Plan, curved: set[str], dense: Floats, start: float) -> Iterator[Prior]:
    """The first is that of the dense columns, of which `dense` has some rows."""
    numbers = range(1 + len(plan.numbers.quantities))
    idle = [at for at in numbers[1:] if plan.numbers.inputs[at - 1] in curved]
    variances = dense.var(axis=1)
    variances[0] = 1e-12
    kept = np.setdiff1d(np.flatnonzero(variances > 1e-24), idle)
    yield Prior(kept, [np.diag(variances[kept])], np.array([start]))
    for term, span in plan.spans:
        if isinstance(term, DenseTerm):
            continue
        positions = np.arange(span.start, span.stop - 1)
        if is_gapped := isinstance(term, Calendar) and term.holds_trend:
            positions = term.entries + span.start
        penalty = np.ones(len(positions))
        if isinstance(term, Factor) and not is_gapped and len(positions) <= MAX_JOINED_LEVELS:
            shares = np.array(term.shares)
            penalty = _of_levels(term, len(shares)) + CENTRING * np.outer(shares, shares)
        if len(positions):
            yield Prior(positions, [penalty], np.array([start]))


def shape_prior(
    shape: Shape,
    axes: Sequence[Axis],
    places: Floats,
    first: int,
    start: float,
    monotone: Mapping[str, int],
) -> Prior:
    """`places` are those of some rows, and `first` is the shape's first position."""
    sides = [(axes[at], size, places[at]) for at, size in zip(shape.axes, shape.sizes, strict=True)]
    directions = [0 if isinstance(a, LevelAxis) else monotone.get(a.column, 0) for a, _, _ in sides]
    shares = [_shares(*side) for side in sides]
    positions = np.arange(shape.width) + first
    if len(sides) == 1:
        [size], centring = shape.sizes, CENTRING * np.outer(shares[0], shares[0])
        axis = sides[0][0]
        penalties = [_differences(axis, size, 1) * size / 6 + centring]
        penalties += [_differences(axis, size, 2) * size**3 / 1e5] if size > 3 else []
        return Prior(positions, penalties, np.full(len(penalties), start), shape.sizes, directions)
    # A pair that must rise along one axis has to carry that axis's own trend too.
    centrings = [1.0 if other else CENTRING for other in directions[::-1]]
    margins = [
        _margin(axis, size) + centring * np.outer(share, share)
        for (axis, size, _), share, centring in zip(sides, shares, centrings, strict=True)
    ]
    return Prior(positions, [], np.array([start]), shape.sizes, directions, margins=margins)


def _margin(axis: Axis, size: int) -> Floats:
    if isinstance(axis, LevelAxis):
        margin = np.eye(size)
        margin[:-1, :-1] = _of_levels(axis.factor, size - 1)
        return margin
    bends = (PAIR_STIFFNESS * size) ** 2 * _differences(axis, size, 2)
    return (_differences(axis, size, 1) + bends) * size / 6


def _of_levels(factor: Factor, size: int) -> Floats:
    """Levels are unrelated, but for a calendar's: neighbours are alike, and the ends meet."""
    if not (isinstance(factor, Calendar) and size == len(CYCLES[factor.cycle])):
        return np.eye(size)
    steps = np.eye(size) - np.roll(np.eye(size), 1, axis=1)
    return np.asarray(steps.T @ steps * size / 12 + np.eye(size) / 10)


def _differences(axis: Axis, size: int, order: int) -> Floats:
    wraps = size == axis.size and _is_cycle(axis)
    steps = np.diff(np.eye(size)[np.arange(size + order * wraps) % size], order, axis=0)
    return np.asarray(steps.T @ steps)


def _is_cycle(axis: Axis) -> bool:
    """Whether it counts hours, weekdays or months, going by its name and its values."""
    if not (isinstance(axis, NumberAxis) and (names := CYCLE_NAMES.get(axis.size))):
        return False
    return bool(re.search(names, axis.column, re.IGNORECASE) and (np.diff(axis.knots) == 1).all())


def _shares(axis: Axis, size: int, places: Floats) -> Floats:
    """Of the rows, at each point."""
    along = places * ((size - 1) / (axis.size - 1))
    below = np.minimum(along.astype(np.intp), size - 2)
    upper = along - below
    return (np.bincount(below, 1 - upper, size) + np.bincount(below + 1, upper, size)) / len(places)
