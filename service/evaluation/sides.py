"""The values at which an effect is tabulated, and the design's cells there."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from service.blocks import Floats
from service.features.plan import Plan
from service.features.terms.axes import Axis, NumberAxis
from service.features.terms.missing import MissingFlag
from service.features.terms.quantity import Quantity
from service.features.terms.text import Text
from service.model.parts import Grid, Piece, Source, label_of


@dataclass(frozen=True)
class Side:
    """`values` are numbers, or with `labels` slots. `total` counts the levels, shown or not."""

    source: Source
    values: Floats
    labels: list[str] | None = None
    shares: Floats | None = None
    total: int = 0

    @property
    def name(self) -> str:
        return label_of(self.source)

    @property
    def is_date(self) -> bool:
        return isinstance(self.source, Quantity) and self.source.is_date

    def places(self, axis: Axis) -> Floats:
        if isinstance(axis, NumberAxis):
            return axis.at(self.values)
        codes = dict(zip(axis.factor.labels, axis.codes, strict=False))
        return np.array([codes.get(label, axis.codes[-1]) for label in self.labels or ()], float)


def side_of(source: Source, piece: Piece, sizes: Floats, steps: int, max_levels: int) -> Side:
    """`sizes` are those of the coefficients of the piece's `span`."""
    if isinstance(source, Quantity):
        # With its knots among the values, straight lines between them give a curve exactly.
        axes = [grid.axes[0] for grid in piece.grids if len(grid.axes) == 1]
        knots = [knot for axis in axes if isinstance(axis, NumberAxis) for knot in axis.knots]
        ends = [source.low, source.high]
        return Side(source, np.unique([*np.linspace(ends[0], ends[1], steps), *knots]))
    if isinstance(source, MissingFlag):
        shares = np.array([1 - source.share, source.share])
        return Side(source, np.arange(2.0), ["present", "missing"], shares, 2)
    if isinstance(source, Text):
        telling = np.argsort(-sizes[:-1] * source.means, kind="stable")[:max_levels]
        words = [source.words[at] for at in telling]
        return Side(source, telling.astype(float), words, None, len(source.words))
    labels, shares = source.labels, np.array(source.shares)
    common = np.sort(np.argsort(-shares, kind="stable")[:max_levels])
    shown = [labels[at] for at in common]
    return Side(source, common.astype(float), shown, shares[common], len(labels))


def cells_at(plan: Plan, piece: Piece, sides: list[Side]) -> Floats:
    """(points, the piece's positions). The points run through the last side first."""
    meshes = [mesh.ravel() for mesh in np.meshgrid(*(s.values for s in sides), indexing="ij")]
    values = {side.name: mesh for side, mesh in zip(sides, meshes, strict=True)}
    quantities, cells = plan.numbers.quantities, []
    for monomial in piece.monomials.values():
        factors = (
            (values[q.column] - q.centre) / q.scale for q in map(quantities.__getitem__, monomial)
        )
        cells.append(reduce(np.multiply, factors)[:, None])
    first = int(isinstance(sides[0].source, MissingFlag))
    cells.append(meshes[0][:, None] == first + np.arange(piece.span.stop - piece.span.start))
    return np.hstack([*cells, *(_grid_cells(grid, sides) for grid in piece.grids)], dtype=float)


def _grid_cells(grid: Grid, sides: list[Side]) -> Floats:
    names = [side.name for side in sides]
    is_swapped = [axis.label for axis in grid.axes] != names
    own = sides[::-1] if is_swapped else sides
    shares = [grid.shares(at, own[at].places(axis)) for at, axis in enumerate(grid.axes)]
    if len(shares) == 1:
        return shares[0]
    cells: Floats = np.einsum("ai,bj->baij" if is_swapped else "ai,bj->abij", *shares)
    return cells.reshape(-1, grid.shape.width)
