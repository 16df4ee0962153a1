"""A score as a sum of parts: one for each column, and one for each pair or longer product."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from service.blocks import Floats
from service.features.plan import Plan
from service.features.terms.axes import Axis, LevelAxis
from service.features.terms.factor import Factor
from service.features.terms.missing import MissingFlag
from service.features.terms.powers import Monomial
from service.features.terms.quantity import Quantity
from service.features.terms.shapes import Shape, Shapes
from service.features.terms.term import Indexes
from service.features.terms.text import Text

# What a piece varies along.
Source = Quantity | Factor | MissingFlag | Text


@dataclass(frozen=True)
class Grid:
    """A curve or a pair, with its place in the design."""

    label: str
    shape: Shape
    axes: list[Axis]
    span: slice

    def shares(self, side: int, places: Floats) -> Floats:
        """(places, points): how each place on that axis divides among the side's points."""
        size = self.shape.sizes[side]
        along = places * ((size - 1) / (self.axes[side].size - 1))
        distances: Floats = np.abs(along[:, None] - np.arange(size))
        return np.maximum(1 - distances, 0)


@dataclass
class Piece:
    """What one table can show. A date has several: its trend, each cycle and a missing flag."""

    sources: tuple[Source, ...]
    # By position.
    monomials: dict[int, Monomial] = field(default_factory=dict)
    # The positions of a factor, a flag or a text.
    span: slice = field(default_factory=lambda: slice(0, 0))
    grids: list[Grid] = field(default_factory=list)

    @cached_property
    def positions(self) -> Indexes:
        spans = [self.span, *(grid.span for grid in self.grids)]
        return np.array(
            [*self.monomials, *(at for s in spans for at in range(s.start, s.stop))], np.intp
        )


@dataclass
class Part:
    name: str
    columns: list[str]
    pieces: list[Piece] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return {1: "column", 2: "pair"}.get(len(self.pieces[0].sources), "product")

    @property
    def grids(self) -> list[Grid]:
        return [grid for piece in self.pieces for grid in piece.grids]


def label_of(source: Source) -> str:
    if isinstance(source, Quantity):
        return source.column
    if isinstance(source, Factor):
        return source.stem
    if isinstance(source, MissingFlag):
        return f"{source.column}:missing"
    return source.label


def grids_of(plan: Plan) -> Iterator[Grid]:
    for term, whole in plan.spans_of(Shapes):
        for shape, span in zip(term.shapes, term.spans, strict=True):
            placed = slice(whole.start + span.start, whole.start + span.stop)
            yield Grid(term.label(shape), shape, [term.axes[at] for at in shape.axes], placed)


def parts_of(plan: Plan) -> list[Part]:
    """A stored model's `importance` is in this order, so the order must stay."""
    parts: dict[object, Part] = {}
    for piece in _pieces(plan):
        inputs = (s.columns if isinstance(s, Text) else [s.column] for s in piece.sources)
        columns = list(dict.fromkeys(name for names in inputs for name in names))
        if len(piece.sources) == 1:
            part = parts.setdefault(tuple(columns), Part("+".join(columns), columns))
        else:
            part = parts[len(parts)] = Part(" × ".join(map(label_of, piece.sources)), columns)
        part.pieces.append(piece)
    return list(parts.values())


def _pieces(plan: Plan) -> list[Piece]:
    pieces: dict[object, Piece] = {}

    def along(*sources: Source) -> Piece:
        key = frozenset([(type(source), label_of(source)) for source in sources])
        return pieces.get(key) or pieces.setdefault(key, Piece(sources))

    quantities = plan.numbers.quantities
    for position, monomial in enumerate(plan.numbers.monomials[1:], 1):
        along(*(quantities[at] for at in dict.fromkeys(monomial))).monomials[position] = monomial
    for term, span in plan.spans:
        if isinstance(term, Factor | MissingFlag | Text):
            along(term).span = span
    named = {quantity.column: quantity for quantity in quantities}
    for grid in grids_of(plan):
        sources = (a.factor if isinstance(a, LevelAxis) else named[a.column] for a in grid.axes)
        along(*sources).grids.append(grid)
    return list(pieces.values())
