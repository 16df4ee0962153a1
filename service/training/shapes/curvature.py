"""The loss's curvature within each group of coefficients, and the size of its noise."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from service.blocks import Design, Floats
from service.families import Family
from service.features.terms.axes import Axis
from service.features.terms.shapes import Shape, Shapes
from service.training.shapes.priors import Prior
from service.training.shapes.rows import Rows

# The axis and the size of each side of a shape.
Grid = tuple[tuple[int, int], ...]


class Noise(NamedTuple):
    """Sums over observations, for the mean output."""

    curvature: float
    # Of the squared slopes: as they are, and as the family expects them.
    found: float
    expected: float


def slopes_and_curvatures(
    family: Family, coefficients: Floats, rows: Rows
) -> tuple[Floats, Floats]:
    """Weighted, as (outputs, rows). A value's curvature is that expected at its prediction."""
    block, scores = rows.block, rows.scores(coefficients)
    targets = block.targets if family.is_canonical else family.response(scores)
    slopes = family.losses_and_slopes(block.targets, scores)[1]
    curvatures = family.curvatures(targets, scores)
    return np.atleast_2d(block.weighted(slopes)), np.atleast_2d(block.weighted(curvatures))


def measure(
    family: Family, axes: list[Axis], grids: Sequence[Grid], coefficients: Floats, rows: Rows
) -> tuple[Floats, Floats, Floats, tuple[Floats, ...]]:
    """The `Noise`, the dense columns' Gram matrix, the linear design's diagonal, and the bands of
    each of the `grids`. Classes share one curvature, their mean.
    """
    slopes, curvatures = slopes_and_curvatures(family, coefficients, rows)
    block, weights = rows.block, curvatures.mean(axis=0)
    found = (slopes**2).mean(axis=0) @ (1 / block.row_counts)
    noise = np.array([weights.sum(), found, weights @ (block.row_weights / block.row_counts)])
    bands: list[Floats] = []
    for grid in grids:
        shape = Shape([axis for axis, _ in grid], [size for _, size in grid])
        positions, cells = Shapes(axes, [shape]).cells(rows.places)
        first, weighted = positions[0].astype(np.intp), cells * weights
        pairs = combinations_with_replacement(range(len(cells)), 2)
        bands.append(
            np.array([np.bincount(first, weighted[a] * cells[b], shape.width) for a, b in pairs])
        )
    dense = Design(block.design.dense).gram(weights)
    return noise, dense, block.design.squares(weights), tuple(bands)


def linear_grams(priors: Sequence[Prior], dense: Floats, diagonal: Floats) -> list[Floats]:
    first, *others = priors
    own = (
        diagonal[p.positions] if p.is_diagonal else np.diag(diagonal[p.positions]) for p in others
    )
    return [dense[np.ix_(first.positions, first.positions)], *own]


def gram_of(bands: Floats, grid: Grid) -> Floats:
    """A band has the products of two corners, by the position of each row's first."""
    width = bands.shape[1]
    corners = [0, 1] if len(grid) == 1 else [0, 1, grid[1][1], grid[1][1] + 1]
    gram, at = np.zeros((width, width)), np.arange(width - corners[-1])
    for band, (a, b) in zip(bands, combinations_with_replacement(corners, 2), strict=True):
        gram[at + a, at + b] += band[: len(at)]
        if a != b:
            gram[at + b, at + a] += band[: len(at)]
    return gram
