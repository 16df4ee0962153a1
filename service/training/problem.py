"""Rows and a family: everything about a fit but the coordinates and the penalty."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from service.blocks import Block, Floats, Source
from service.descent import ridge
from service.descent.basis import Basis
from service.descent.dual import DualNewton
from service.descent.hessian import MAX_EXACT
from service.descent.kernel import Kernel, RowPath, Rows
from service.descent.least_squares import FactoredLoss, GramFactor, augmented_gram
from service.descent.mean_loss import Extent, MeanLoss
from service.descent.penalty import Penalty
from service.descent.ridge import RidgePath
from service.families import Family

# Below this many cells, one block on one thread is quicker than several on a pool.
ONE_BLOCK_CELLS = 2**18
# A θ with more entries makes a Hessian dear, and a job then looks for ways around it.
WIDE = 200
MAX_PATH_ROWS, MAX_PATH_CELLS = 2500, 2**23
# Factoring a square costs as much as a descent once its side³ is this many times the cells.
FACTOR_SPEED = 100


@dataclass
class Problem:
    source: Source[Block]
    extent: Extent
    family: Family
    # As in `MeanLoss`.
    unit: float = 1.0
    central_score: float = 0.0
    # Whether the blocks are kept, or made anew for every pass.
    held: bool = True
    # Whether a row may stand for several observations.
    counted: bool = False
    # Whether least squares may rest on a Gram matrix alone, which a union sums from its `parts`.
    rough: bool = False
    parts: list[Problem] = field(default_factory=list)
    _losses: dict[int, MeanLoss] = field(default_factory=dict, init=False)
    _factors: dict[tuple[int, ...], GramFactor] = field(default_factory=dict, init=False)
    _paths: dict[int, RidgePath | None] = field(default_factory=dict, init=False)
    _held_rows: dict[int, Rows] = field(default_factory=dict, init=False)

    def mean_loss(self, basis: Basis) -> MeanLoss:
        if id(basis) not in self._losses:
            shared = (self.source, self.extent, self.family, basis, self.unit, self.central_score)
            factored = self.family.is_least_squares and basis.size <= MAX_EXACT
            self._losses[id(basis)] = (
                FactoredLoss(*shared, make_factor=partial(self._factor, basis.idle))
                if factored
                else MeanLoss(*shared)
            )
        return self._losses[id(basis)]

    def on(self, source: Source[Block], extent: Extent | None = None) -> Problem:
        """The same family on other rows."""
        return replace(self, source=source, extent=extent or Extent.of(source), parts=[])

    def of_block(self, block: Block) -> Problem:
        """The same family on a few rows."""
        return self.on(self.source.here([block]))

    def as_block(self) -> Block:
        """All the rows, if they are few."""
        return Block.join(self.source.gather())

    def sample(self, rows: int) -> Block:
        """About this many rows, drawn evenly from every block."""
        share = min(rows / self.extent.rows, 1)
        return Block.join(self.source.map(partial(_drawn, share)).gather())

    def draw(self, observations: int) -> Block:
        """A `sample` of the table that the counts stand for: each row is one observation."""
        if not self.counted:
            return self.sample(observations)
        share = min(observations / self.observations, 1)
        return Block.join(self.source.map(partial(thinned, share)).gather())

    @cached_property
    def observations(self) -> float:
        if not self.counted:
            return float(self.extent.rows)
        return self.source.reduce(lambda block: block.observations)

    @staticmethod
    def union(parts: list[Problem], source: Source[Block] | None = None) -> Problem:
        """`source` gives the same rows, where that is quicker than each part's own in turn."""
        source = source or Source.chain([part.source for part in parts])
        extent = sum((part.extent for part in parts[1:]), parts[0].extent)
        if len(source.seeds) > 1 and extent.cells <= ONE_BLOCK_CELLS and not parts[0].rough:
            source = source.here([Block.join(source.gather()).indexed()])
        return replace(parts[0], source=source, extent=extent, parts=parts)

    def _factor(self, idle: tuple[int, ...]) -> GramFactor:
        if idle not in self._factors:
            self._factors[idle] = (
                GramFactor.rough(self._summed_gram(), self.central_score)
                if self.rough
                else GramFactor.of(self.source, self.central_score, idle)
            )
        return self._factors[idle]

    def _summed_gram(self) -> Floats:
        first, *others = (part.gram for part in self.parts or [self])
        return sum(others, first)

    @property
    def is_short(self) -> bool:
        """Whether a matrix with a cell for each two rows is small."""
        return self.extent.rows <= MAX_PATH_ROWS

    def ridge_path(self, basis: Basis, penalty: Penalty) -> RidgePath | None:
        """None where it does not apply, or where one descent for each strength is quicker."""
        if penalty.l1 or not (penalty.l2 and basis.has_even_penalty and basis.size > WIDE):
            return None
        if id(basis) not in self._paths:
            self._paths[id(basis)] = self._ridge_path(basis)
        return self._paths[id(basis)]

    def _ridge_path(self, basis: Basis) -> RidgePath | None:
        rows, cells, interrupt = self.extent.rows, self.extent.cells, self.source.runner.interrupt
        is_short = self.is_short and rows * basis.size <= MAX_PATH_CELLS
        if not (family := self.family).is_least_squares:
            is_tame = family.outputs == 1 and math.isfinite(family.max_curvature)
            if is_tame and is_short and rows < basis.size and rows**3 < FACTOR_SPEED * cells:
                kernel = self._kernel(basis)
                return RowPath(kernel, DualNewton(kernel, family, interrupt).solve)
            return None
        # A step reads a square of the shorter side, where a descent's reads the cells twice.
        if is_short and rows < 1.3 * basis.size and rows**2 < 4 * cells:
            return ridge.on_rows(self._kernel(basis), interrupt)
        if basis.size <= MAX_EXACT and basis.size**2 < 4 * cells:
            return ridge.on_terms(self._summed_gram(), self.central_score, basis, interrupt)
        return None

    def _kernel(self, basis: Basis) -> Kernel:
        parts = self.source.here(self.parts or [self]).map(lambda part: part.held_rows(basis))
        return Kernel(parts.gather())

    def held_rows(self, basis: Basis) -> Rows:
        if id(basis) not in self._held_rows:
            rows = Rows(self.as_block(), basis)
            self._held_rows.setdefault(id(basis), rows)
        return self._held_rows[id(basis)]

    @cached_property
    def gram(self) -> Floats:
        return self.source.reduce(partial(augmented_gram, self.central_score))


def _drawn(share: float, block: Block) -> Block:
    random = np.random.default_rng(block.rows)
    return block.take(random.choice(block.rows, math.ceil(share * block.rows), replace=False))


def thinned(chances: Floats | float, block: Block) -> Block:
    """A row for each observation that is drawn, with these chances by row."""
    random = np.random.default_rng(block.rows)
    if block.counts is None:
        return block.take(np.flatnonzero(random.random(block.rows) < chances))
    drawn = random.binomial(block.counts.astype(np.int64), np.minimum(chances, 1))
    drawn[0] += not drawn.any()
    rows = random.permutation(np.repeat(np.arange(block.rows), drawn))
    return block.take(rows).recounted(np.ones(len(rows)))
