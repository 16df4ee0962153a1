"""Curves and pairs: values on a grid over one or two axes, joined by straight lines.

They are all one term so that a row's cells take a few array operations, however many there are.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, product
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct, structs
from scipy.sparse import csr_array

from service.blocks import Floats
from service.expressions import Expression, Patch, call, shared
from service.features.terms.axes import MAX_KNOTS, Axis, LevelAxis, Ruler
from service.features.terms.term import Indexes, Oddity, Request, SparseTerm, Term
from service.fields import Amount, Share
from service.table import Chunk, ColumnType

MAX_SHAPES = 400
MAX_GRID = 1024
# Cells are made in pieces that stay in the processor's cache.
PIECE_CELLS = 2**15
OneOrTwo = Meta(min_length=1, max_length=2)


class Shape(Struct, frozen=True, forbid_unknown_fields=True):
    """A curve has one axis and a pair two. Each has `sizes` points, evenly spaced in its places.

    A pair's positions run through its second axis first.
    """

    axes: Annotated[list[Annotated[int, Meta(ge=0)]], OneOrTwo]
    sizes: Annotated[list[Annotated[int, Meta(ge=2, le=MAX_KNOTS)]], OneOrTwo]
    # Its effective degrees of freedom.
    freedom: Amount = 0.0
    # The standard error at each position, given the other terms.
    errors: Annotated[list[Amount], Meta(max_length=MAX_GRID)] = []

    @property
    def width(self) -> int:
        return math.prod(self.sizes)


class _Layout(NamedTuple):
    """A side is an axis at one size. A corner is one of the cells that a shape gives a row."""

    # By side, as columns.
    axes: Indexes
    stretches: Floats
    lasts: Floats
    # By corner: its two sides, and their rows among the lower and then the upper shares.
    sides: Indexes
    shares: Indexes
    strides: Indexes
    starts: Indexes


class Shapes(SparseTerm, frozen=True, tag="shapes"):
    """Training adds it to a plan once the target has been seen, so no survey learns it."""

    axes: Annotated[list[Axis], Meta(min_length=1, max_length=2 * MAX_SHAPES)]
    shapes: Annotated[list[Shape], Meta(min_length=1, max_length=MAX_SHAPES)]
    means: Annotated[Sequence[Share], Meta(max_length=MAX_SHAPES * MAX_GRID)] = ()

    types = ("number", "date", "category")

    @classmethod
    def learn(
        cls, request: Request, seen: object, rows: float, earlier: Sequence[Term]
    ) -> list[Term]:
        return []

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(axis.column for axis in self.axes))

    @cached_property
    def spans(self) -> list[slice]:
        """Of each shape."""
        ends = accumulate(shape.width for shape in self.shapes)
        return [slice(end - s.width, end) for s, end in zip(self.shapes, ends, strict=True)]

    @cached_property
    def width(self) -> int:
        return int(self.spans[-1].stop)

    @property
    def cells_per_row(self) -> int:
        return len(self._layout.starts)

    def label(self, shape: Shape) -> str:
        kind = "curve" if len(shape.axes) == 1 else "pair"
        return f"{kind}({', '.join(self.axes[axis].label for axis in shape.axes)})"

    def columns(self, shape: Shape) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.axes[axis].column for axis in shape.axes))

    def names(self) -> list[str]:
        return [
            f"{label}[{','.join(map(str, point))}]"
            for shape, label in zip(self.shapes, map(self.label, self.shapes), strict=True)
            for point in product(*map(range, shape.sizes))
        ]

    def owners(self) -> list[tuple[str, ...]]:
        return [names for shape in self.shapes for names in [self.columns(shape)] * shape.width]

    def ranks(self, places: Mapping[str, int]) -> Indexes:
        return np.full(self.width, np.iinfo(np.int32).max)

    def average(self) -> Floats:
        return np.array(self.means)

    def with_means(self, means: Floats) -> Shapes:
        return structs.replace(self, means=means.tolist())

    def strings(self) -> Iterator[str]:
        for axis in self.axes:
            yield from axis.factor.strings() if isinstance(axis, LevelAxis) else ()

    @cached_property
    def ruler(self) -> Ruler:
        return Ruler(self.axes)

    def places(self, chunk: Chunk) -> Floats:
        """(axes, rows)"""
        slots = [factor.slots(chunk) for factor in self.ruler.factors]
        return self.ruler.places(chunk, np.array(slots) if slots else None)

    def cells(self, places: Floats) -> tuple[Indexes, Floats]:
        """The positions that rows fill and their cells there, both as (corners, rows)."""
        layout = self._layout
        along = places.take(layout.axes, axis=0)
        along *= layout.stretches
        below = np.minimum(np.floor(along), layout.lasts)
        along -= below
        shares = np.concatenate([1.0 - along, along]).take(layout.shares, axis=0)
        points = below.astype(np.int32).take(layout.sides, axis=0)
        positions = points[0] * layout.strides
        positions += points[1]
        positions += layout.starts
        return positions, shares[0] * shares[1]

    def scores_at(self, places: Floats, coefficients: Floats) -> Floats:
        """From its own coefficients, (..., width), to (..., rows), with no matrix."""
        step = self._piece_rows
        if places.shape[1] > step:
            pieces = (places[:, at : at + step] for at in range(0, places.shape[1], step))
            return np.concatenate([self.scores_at(each, coefficients) for each in pieces], axis=-1)
        positions, cells = self.cells(places)
        heights = coefficients[..., positions]
        heights *= cells
        scores: Floats = np.add.reduce(heights, axis=-2)
        return scores

    def matrix_at(self, places: Floats) -> csr_array:
        rows, corners = places.shape[1], self.cells_per_row
        positions, cells = np.empty((rows, corners), np.int32), np.empty((rows, corners))
        for start in range(0, rows, self._piece_rows):
            piece = slice(start, start + self._piece_rows)
            positions.T[:, piece], cells.T[:, piece] = self.cells(places[:, piece])
        starts = np.arange(0, cells.size + 1, corners, dtype=np.int32)
        return csr_array((cells.ravel(), positions.ravel(), starts), (rows, self.width))

    def matrix(self, chunk: Chunk, oddities: list[Oddity] | None) -> csr_array:
        return self.matrix_at(self.places(chunk))

    @cached_property
    def _piece_rows(self) -> int:
        return max(PIECE_CELLS // self.cells_per_row, 128)

    @cached_property
    def _layout(self) -> _Layout:
        # A curve's second side has one point, which takes the whole share.
        sides, corners = {(0, 1): 0}, []
        for shape, span in zip(self.shapes, self.spans, strict=True):
            own = [*zip(shape.axes, shape.sizes, strict=True), (0, 1)][:2]
            first, second = (sides.setdefault(side, len(sides)) for side in own)
            stride = own[1][1]
            for up, across in product(range(2), range(min(stride, 2))):
                start = span.start + up * stride + across
                corners.append((first, second, up, across, stride, start))
        axes, sizes = np.array(list(sides)).T[:, :, None]
        ends = np.array([axis.size - 1 for axis in self.axes])[axes]
        table = np.array(corners, dtype=np.int32).T
        return _Layout(
            axes.ravel(),
            (sizes - 1) / ends,
            (sizes - 2.0).clip(0),
            table[:2].astype(np.intp),
            (table[:2] + len(sides) * table[2:4]).astype(np.intp),
            *table[4:, :, None],
        )

    def formula(self) -> list[Patch]:
        places = [axis.formula() for axis in self.axes]
        sides = {side for s in self.shapes for side in zip(s.axes, s.sizes, strict=True)}
        ends = {(at, size): _ends(self.axes[at], places[at], size) for at, size in sorted(sides)}
        patches = []
        for shape, span in zip(self.shapes, self.spans, strict=True):
            (index, shares), *others = (ends[s] for s in zip(shape.axes, shape.sizes, strict=True))
            for second, across in others:
                stride = shape.sizes[1]
                index = index * float(stride) + second
                shares = {
                    up * stride + on: share * other
                    for up, share in shares.items()
                    for on, other in across.items()
                }
            patches.append(Patch(index, shares, span))
        return patches

    def faults(self, types: Mapping[str, ColumnType]) -> Iterator[str]:
        for axis in self.axes:
            yield from axis.faults(types)
        for shape in self.shapes:
            if len(shape.axes) != len(shape.sizes) or max(shape.axes) >= len(self.axes):
                yield "have a size for each axis of a shape, and only its own axes"
            if shape.width > MAX_GRID or len(shape.errors) not in (0, shape.width):
                yield f"have shapes of up to {MAX_GRID} points, with an error for each or for none"
            for at, size in zip(shape.axes, shape.sizes, strict=True):
                if isinstance(self.axes[at], LevelAxis) and size != self.axes[at].size:
                    yield "have a point for each code of a factor"
        if min(axis.size for axis in self.axes) < 2 or len(self.means) != self.width:
            yield "have two or more places on each axis, and a mean for each position"


def _ends(axis: Axis, place: Expression, size: int) -> tuple[Expression, dict[int, Expression]]:
    """The index of the point below, and the shares of it and the next, as in `cells`."""
    along = place * ((size - 1) / (axis.size - 1))
    below = call("least", call("floor", along), size - 2.0)
    upper = shared(along - below)
    return below, {0: call("subtract", 1.0, upper), 1: upper}
