"""The mean loss as a function of θ, found by passes over the rows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from service.blocks import Block, Floats, Source
from service.blocks.products import products
from service.descent import block_hessians
from service.descent.basis import Basis
from service.descent.hessian import MAX_EXACT, Hessian
from service.descent.remeasuring import remeasured_root, sound_root
from service.families import Family

SAMPLE_SHARE = 1 / 8
STRETCHES_PER_BLOCK = 5
RUN_ROWS = 32
SMALL_CORE, MAX_CORE_CELLS = 128, 2**23
# Up to this many terms, each class has its levels in its core too.
MAX_WHOLE_CORE = 400
MAX_SAMPLE_CELLS = 2**23
MAX_PRODUCT_SCORES = 2**20
MAX_KEPT_HESSIAN = 400
# Multiplications between two chances to cancel: a fraction of a second's worth.
MAX_UNINTERRUPTED_WORK = 2**33
# A sample stands in for all rows only if it has this many, and this many for each entry of θ.
MIN_SAMPLE_ROWS = 2000
MIN_SAMPLE_ROWS_PER_ENTRY = 15
# Below this, a sample's passes are mostly calls, and cost as much as those that they save.
MIN_SAMPLED_WORK = 2**19


@dataclass(frozen=True)
class Extent:
    rows: int
    weight: float
    cells: int

    @staticmethod
    def of(source: Source[Block]) -> Extent:
        return Extent(*source.reduce(lambda b: (b.rows, b.total_weight, b.design.cells)))

    def __add__(self, other: Extent) -> Extent:
        return Extent(self.rows + other.rows, self.weight + other.weight, self.cells + other.cells)


@dataclass
class MeanLoss:
    """θ is flat: each output's entries follow the previous output's."""

    source: Source[Block]
    extent: Extent
    family: Family
    basis: Basis
    # The size of an ordinary score, against which tolerances are measured.
    unit: float = 1.0
    # The score of a row of which nothing is known.
    central_score: float = 0.0
    # Whether its Hessians are rough ones, which cost no more than a few evaluations.
    is_loose: bool = False
    # The last that was measured, if it is small. A search's next fit lies near its last.
    latest_hessian: Hessian | None = field(default=None, init=False)

    @property
    def size(self) -> int:
        return self.family.outputs * self.basis.size

    @property
    def exact(self) -> bool:
        return self.size <= MAX_EXACT and not self.is_loose

    def loosened(self) -> MeanLoss:
        shared = self.source, self.extent, self.family, self.basis, self.unit, self.central_score
        return MeanLoss(*shared, is_loose=True)

    @property
    def hessian_price(self) -> float:
        """Of measuring and inverting it, in evaluations by a pass. Costs are in nanoseconds."""
        rows, outputs = self.extent.rows, self.family.outputs
        side, groups = (self.size, 1) if self.exact else (self._core, outputs)
        filled = self._filled if self.exact else min(side, self._cells_per_row)
        evaluation = 60_000 + outputs * (self.extent.cells / 2 + 5 * rows)
        measuring = groups * rows * filled**2 / 100
        if self.exact and self.is_by_pairs:
            measuring = 0.75 * (outputs - 1) * evaluation
        return (measuring + groups * (side**3 / 40 + 10 * side**2)) / evaluation

    @property
    def is_by_pairs(self) -> bool:
        """Whether its rows are so sparse that each two classes' Hessian is counted by levels."""
        return self.family.outputs > 1 and self.basis.size > 2 * self._cells_per_row

    @property
    def _core(self) -> int:
        """The entries of each output that a Hessian which is not exact has whole."""
        dense, size, outputs = self.basis.dense, self.basis.size, self.family.outputs
        if outputs > 1 and dense < size <= MAX_WHOLE_CORE and outputs * size**2 <= MAX_CORE_CELLS:
            return size
        most = 0 if self.is_loose else min(MAX_EXACT, self.extent.rows)
        return 0 if outputs * dense**2 > MAX_CORE_CELLS or dense > max(most, SMALL_CORE) else dense

    def origin(self) -> Floats:
        """Where a descent starts: at 0, unless the curvature can grow without bound from there."""
        theta = np.zeros(self.size)
        if self.basis.intercept and math.isinf(self.family.max_curvature):
            theta[0] = self.central_score
        return theta

    @property
    def starts_at_bound(self) -> bool:
        """Whether, but for offsets, its curvature at the origin is the most that it can have."""
        return self.family.outputs == 1 and math.isfinite(self.family.max_curvature)

    @property
    def work(self) -> int:
        """Roughly the multiplications in one evaluation."""
        return self.extent.cells * self.family.outputs

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        measure = partial(loss_and_gradient, self.family, self.basis.coefficients(theta))
        loss, gradient = self.source.reduce(measure)
        gradient = self.basis.pull(gradient).ravel()
        gradient /= self.extent.weight
        return loss / self.extent.weight, gradient

    def hessian(self, theta: Floats, precise: bool = False) -> Hessian:
        """A `precise` one tells weak directions from those with no curvature, by a second pass."""
        coefficients = self.basis.coefficients(theta)
        hessian = self._hessian(coefficients)
        if self.exact and self.size <= MAX_KEPT_HESSIAN:
            self.latest_hessian = hessian
        if not (precise and self.exact) or sound_root(hessian.cores[0]) is not None:
            return hessian
        root = remeasured_root(hessian.cores[0], partial(self.along, coefficients))
        return Hessian.whole(hessian.cores[0], root)

    def bound(self) -> Hessian:
        """A curvature that no θ exceeds, the same for each output.

        Where the loss has no such bound, it is one that holds from the origin to near each target.
        """
        return self._bound

    @cached_property
    def _bound(self) -> Hessian:
        if math.isfinite(self.family.max_curvature):
            return self._hessian(None).scaled(self.family.max_curvature)
        bounds = partial(curvature_bounds, self.family, self.central_score)
        weighted = self.source.map(lambda b: replace(b, weights=b.weighted(bounds(b))))
        return replace(self, source=weighted)._hessian(None)

    def sample(self) -> MeanLoss | None:
        """The loss on short runs from all over every block; None where those are too few rows."""
        share = min(SAMPLE_SHARE, MAX_SAMPLE_CELLS / self.extent.cells)
        needed = max(MIN_SAMPLE_ROWS, MIN_SAMPLE_ROWS_PER_ENTRY * self.size)
        if not self.exact or share * self.extent.rows < needed or self.work < MIN_SAMPLED_WORK:
            return None
        source = self.source.map(partial(_runs_of, share)).keep(_joined, STRETCHES_PER_BLOCK)
        return replace(self, source=source, extent=Extent.of(source))

    def only(self, terms: NDArray[np.intp]) -> MeanLoss:
        """The loss in those entries alone, on just the design's columns that they touch."""
        basis, columns = self.basis.only(terms)
        source = self.source.map(lambda block: block.only(columns))
        return MeanLoss(source, self.extent, self.family, basis, self.unit, self.central_score)

    @property
    def _filled(self) -> int:
        """The entries of θ that a row touches in a Hessian."""
        is_dense = self.family.outputs > 1 and not self.is_by_pairs
        return self.size if is_dense else self.family.outputs * self._cells_per_row

    @property
    def _cells_per_row(self) -> int:
        return self.extent.cells // self.extent.rows

    def _pieces(self, rows: int) -> Source[Block]:
        return self.source.derive(partial(_cut, rows + 1))

    def pieces_for_scores(self, per_row: int) -> Source[Block]:
        """Blocks so short that this many scores for each row take little memory."""
        return self._pieces(MAX_PRODUCT_SCORES // per_row)

    def along(self, coefficients: Floats, directions: Floats) -> tuple[Floats, Floats]:
        """V·H and V·H·Vᵀ for the directions V, from the rows themselves."""
        changes = np.array([self.basis.coefficients(direction) for direction in directions])
        across, within = self.pieces_for_scores(len(changes) * self.family.outputs).reduce(
            partial(block_hessians.hessian_products, self.family, coefficients, changes)
        )
        across = self.basis.pull(across).reshape(directions.shape)
        return across / self.extent.weight, within / self.extent.weight

    def _hessian(self, coefficients: Floats | None) -> Hessian:
        weight = self.extent.weight
        if self.exact:
            width = self._filled if self.is_by_pairs else self.size
            pieces = self._pieces(MAX_UNINTERRUPTED_WORK // (self._filled * width + 1))
            gram = pieces.reduce(partial(block_hessians.whole_curvature, self.family, coefficients))
            return Hessian.whole(self.basis.pull_gram(gram) / weight)
        core, basis = self._core, self.basis
        if core > basis.dense:
            grams = self.source.reduce(
                partial(block_hessians.own_curvatures, self.family, coefficients)
            )
            cores = np.array([basis.pull_gram(gram) for gram in grams]) / weight
            return Hessian(cores, np.empty((len(cores), 0)))
        standard = basis.dense if basis.is_standard and not core else 0
        measure = partial(
            block_hessians.partial_curvature, self.family, coefficients, core > 0, standard > 0
        )
        grams, squares = self.source.reduce(measure)
        corner = basis.matrix[: grams.shape[1], :core].toarray() if core else np.empty((0, 0))
        diagonal = np.vstack([each for _, each in products(basis.squared, squares)])
        # Squares miss what a shift or a product's expansion cancels. The first is of the ones.
        diagonal[:, :standard] = squares[:, :1]
        return Hessian(corner.T @ grams @ corner / weight, diagonal[:, core:] / weight)


def loss_and_gradient(family: Family, coefficients: Floats, block: Block) -> tuple[float, Floats]:
    """Both summed over the block's rows, while they are still in the cache."""
    loss, slopes = family.total_loss_and_slopes(block, block.scores(coefficients))
    return loss, block.design.sums(slopes)


def curvature_bounds(family: Family, central_score: float, block: Block) -> Floats:
    """For each row, the larger of its curvatures at the central score and at its own target."""
    if math.isfinite(family.max_curvature):
        return np.full(block.rows, family.max_curvature)
    central = np.full(block.rows, central_score) + (0 if block.offsets is None else block.offsets)
    with np.errstate(all="ignore"):
        fitted = family.curvatures(block.targets, family.link.score(block.targets))
    return np.asarray(np.fmax(family.curvatures(block.targets, central), fitted))


def _runs_of(share: float, block: Block) -> Block:
    """One stretch would mislead in a sorted table, and single rows would waste the cache."""
    starts = np.arange(0, block.rows, RUN_ROWS / share).astype(np.intp)
    rows = (starts[:, None] + np.arange(RUN_ROWS)).ravel()
    return block.take(rows[rows < block.rows])


def _joined(blocks: list[Block]) -> Block:
    return Block.join(blocks).indexed()


def _cut(rows: int, block: Block) -> Iterable[Block]:
    if block.rows <= rows:
        return [block]
    return (block.take(slice(at, at + rows)) for at in range(0, block.rows, rows))
