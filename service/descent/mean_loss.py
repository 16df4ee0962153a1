"""The mean loss as a function of θ, found by passes over the rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from service.blocks import Block, Design, Floats, Source
from service.descent.basis import Basis
from service.descent.hessian import MAX_EXACT, Hessian
from service.descent.remeasuring import remeasured_root, sound_root
from service.families.family import Loss, SquaredLoss

SAMPLE_SHARE = 1 / 8
STRETCHES_PER_BLOCK = 5
MAX_CORE_CELLS = 2**23
MAX_SAMPLE_CELLS = 2**23
MAX_PRODUCT_SCORES = 2**20
# Multiplications between two chances to cancel: a fraction of a second's worth.
MAX_UNINTERRUPTED_WORK = 2**33
# A sample stands in for all rows only if it has this many, and this many for each entry of θ.
MIN_SAMPLE_ROWS = 2000
MIN_SAMPLE_ROWS_PER_ENTRY = 15


@dataclass(frozen=True)
class Extent:
    rows: int
    weight: float
    cells: int

    @staticmethod
    def of(source: Source[Block]) -> "Extent":
        return Extent(*source.reduce(lambda b: (b.rows, b.total_weight, b.design.cells)))

    def __add__(self, other: "Extent") -> "Extent":
        return Extent(self.rows + other.rows, self.weight + other.weight, self.cells + other.cells)


@dataclass
class MeanLoss:
    """θ is flat: each output's entries follow the previous output's."""

    source: Source[Block]
    extent: Extent
    loss: Loss
    basis: Basis
    # The size of an ordinary score, against which tolerances are measured.
    unit: float = 1.0

    @property
    def size(self) -> int:
        return self.loss.outputs * self.basis.size

    @property
    def exact(self) -> bool:
        return self.size <= MAX_EXACT

    @property
    def classifies(self) -> bool:
        return not isinstance(self.loss, SquaredLoss)

    @property
    def work(self) -> int:
        """Roughly the multiplications in one evaluation."""
        return self.extent.cells * self.loss.outputs

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        measure = partial(loss_and_gradient, self.loss, self.basis.coefficients(theta))
        loss, gradient = self.source.reduce(measure)
        return loss / self.extent.weight, self.basis.pull(gradient).ravel() / self.extent.weight

    def hessian(self, theta: Floats, precise: bool = False) -> Hessian:
        """A `precise` one tells weak directions from those with no curvature, by a second pass."""
        coefficients = self.basis.coefficients(theta)
        hessian = self._hessian(coefficients)
        if not (precise and self.exact) or sound_root(hessian.cores[0]) is not None:
            return hessian
        root = remeasured_root(hessian.cores[0], partial(self._along, coefficients))
        return Hessian.whole(hessian.cores[0], root)

    def bound(self) -> Hessian:
        """A curvature that no θ exceeds, the same for each output."""
        return self._hessian(None).scaled(self.loss.max_curvature)

    def sample(self) -> "MeanLoss | None":
        """The cost on a stretch of every block, or None where that is too few rows to help."""
        share = min(SAMPLE_SHARE, MAX_SAMPLE_CELLS / self.extent.cells)
        needed = max(MIN_SAMPLE_ROWS, MIN_SAMPLE_ROWS_PER_ENTRY * self.size)
        if not self.exact or share * self.extent.rows < needed:
            return None
        stretches = self.source.map(lambda block: block.take(slice(int(share * block.rows) + 1)))
        source = stretches.keep(Block.join, STRETCHES_PER_BLOCK)
        return replace(self, source=source, extent=Extent.of(source))

    def only(self, terms: NDArray[np.intp]) -> "MeanLoss":
        """The cost in those terms alone, on just the design's columns that they touch."""
        basis, columns = self.basis.only(terms)
        source = self.source.map(lambda block: block.only(columns))
        return MeanLoss(source, self.extent, self.loss, basis, self.unit)

    @property
    def _filled(self) -> int:
        """The entries of θ that a row touches in a Hessian. Softmax takes its rows as dense."""
        return self.size if self.loss.outputs > 1 else self.extent.cells // self.extent.rows

    def _pieces(self, rows: int) -> Source[Block]:
        return self.source.derive(partial(_cut, rows + 1))

    def _along(self, coefficients: Floats, directions: Floats) -> tuple[Floats, Floats]:
        changes = np.array([self.basis.coefficients(direction) for direction in directions])
        pieces = self._pieces(MAX_PRODUCT_SCORES // (len(changes) * self.loss.outputs))
        across, within = pieces.reduce(partial(_hessian_products, self.loss, coefficients, changes))
        across = self.basis.pull(across).reshape(directions.shape)
        return across / self.extent.weight, within / self.extent.weight

    def _hessian(self, coefficients: Floats | None) -> Hessian:
        weight = self.extent.weight
        if self.exact:
            pieces = self._pieces(MAX_UNINTERRUPTED_WORK // (self.size * self._filled + 1))
            gram = pieces.reduce(partial(_whole_curvature, self.loss, coefficients))
            return Hessian.whole(self.basis.pull_gram(gram) / weight)
        dense = self.basis.dense
        if dense > MAX_EXACT or self.loss.outputs * dense**2 > MAX_CORE_CELLS:
            dense = 0
        measure = partial(_partial_curvature, self.loss, coefficients, dense > 0)
        grams, squares = self.source.reduce(measure)
        corner = self.basis.matrix[: grams.shape[1], :dense].toarray()
        diagonal = (self.basis.matrix[:, dense:].T ** 2 @ squares.T).T
        return Hessian(corner.T @ grams @ corner / weight, diagonal / weight)


def loss_and_gradient(loss: Loss, coefficients: Floats, block: Block) -> tuple[float, Floats]:
    """Both summed over the block's rows, while they are still in the cache."""
    losses, slopes = loss.losses_and_slopes(block.targets, block.design.scores(coefficients))
    return float(block.weighted(losses).sum()), block.design.sums(block.weighted(slopes))


def _cut(rows: int, block: Block) -> Iterable[Block]:
    if block.rows <= rows:
        return [block]
    return (block.take(slice(at, at + rows)) for at in range(0, block.rows, rows))


def _hessian_products(
    loss: Loss, coefficients: Floats, changes: Floats, block: Block
) -> tuple[Floats, Floats]:
    """V·H and V·H·Vᵀ, for the changes V in the coefficients."""
    flat, design = changes.reshape(-1, changes.shape[-1]), block.design
    moves = design.scores(flat).reshape(*changes.shape[:-1], block.rows)
    slopes = block.weighted(loss.hessian_product(design.scores(coefficients), moves))
    within = np.dot(slopes.reshape(len(changes), -1), moves.reshape(len(changes), -1).T)
    return design.sums(slopes.reshape(len(flat), -1)), within


def _whole_curvature(loss: Loss, coefficients: Floats | None, block: Block) -> Floats:
    if coefficients is None:
        return block.design.gram(block.weights)
    scores = block.design.scores(coefficients)
    if loss.outputs == 1:
        return block.design.gram(block.weighted(loss.curvatures(scores)))
    scale = np.sqrt(block.row_weights)
    return _coupled_curvature(block.design, loss.response(scores) * scale)


def _coupled_curvature(design: Design, probabilities: Floats) -> Floats:
    """Softmax: −XᵀdiagₖₗX between classes k and l, with pₖpₗ on that diagonal."""
    classes, width = len(probabilities), design.width
    gram = np.zeros((classes * width, classes * width))
    for rows, slab in design.slabs():
        stacked = (probabilities[:, None, rows] * slab).reshape(classes * width, -1)
        gram -= np.dot(stacked, stacked.T)
    # Each row of blocks sums to zero, which gives a class's own block with no cancellation.
    blocks, own = gram.reshape(classes, width, classes, width), np.arange(classes)
    blocks[own, :, own] = 0
    blocks[own, :, own] = -blocks.sum(axis=2)
    return gram


def _partial_curvature(
    loss: Loss, coefficients: Floats | None, with_core: bool, block: Block
) -> tuple[Floats, Floats]:
    design = block.design
    curvatures = np.ones(block.rows)
    if coefficients is not None:
        curvatures = loss.curvatures(design.scores(coefficients))
    curvatures = np.atleast_2d(block.weighted(curvatures))
    core = Design(design.dense if with_core else design.dense[:0])
    return np.array([core.gram(np.asarray(row)) for row in curvatures]), design.squares(curvatures)
