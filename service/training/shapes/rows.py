"""Training rows with their places on the axes, which are read back from the linear design."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array, csr_array

from service.blocks import Block, Floats
from service.features.plan import Plan
from service.features.terms.axes import Axis, LevelAxis, NumberAxis
from service.features.terms.calendar import Calendar
from service.features.terms.category import Category
from service.features.terms.shapes import Shapes

# By the rows that they need.
KNOTS = {0: 32, 400: 128, 2000: 256}
MAX_TOTAL_KNOTS = 5000
MAX_CODES, MIN_ROWS_PER_CODE = 24, 20
PIECE_CELLS = 2**21


@dataclass(frozen=True)
class Rows:
    """Coefficients are those of the linear design, and then those of `matrix`."""

    block: Block
    places: Floats
    matrix: csr_array | None = None

    @staticmethod
    def of(plan: Plan, axes: Sequence[Axis], block: Block) -> Rows:
        places = np.array([_places(plan, axis, block) for axis in axes])
        return Rows(block, places.reshape(len(axes), block.rows))

    def shaped(self, term: Shapes | None) -> Rows:
        return Rows(self.block, self.places, term.matrix_at(self.places) if term else None)

    def scores(self, coefficients: Floats) -> Floats:
        split = self.block.design.width
        scores = self.block.scores(coefficients[..., :split])
        if self.matrix is not None:
            scores += (self.matrix @ coefficients[..., split:].T).T
        return scores

    def sums(self, values: Floats) -> Floats:
        sums = self.block.design.sums(values)
        if self.matrix is None:
            return sums
        return np.concatenate([sums, (self._transposed @ values.T).T], axis=-1)

    @cached_property
    def _transposed(self) -> csc_array:
        assert self.matrix is not None
        return self.matrix.T

    def __sizeof__(self) -> int:
        cells = 0 if self.matrix is None else self.matrix.nnz
        return self.block.__sizeof__() + self.places.nbytes + 12 * cells


def expanded(plan: Plan, term: Shapes | None, block: Block) -> Iterator[Rows]:
    """In pieces, since a row has far more cells than it had."""
    step = max(PIECE_CELLS // term.cells_per_row, 256) if term else block.rows
    for start in range(0, block.rows, step):
        piece = block.take(slice(start, start + step)) if step < block.rows else block
        yield Rows.of(plan, term.axes if term else (), piece).shaped(term)


def learn_axes(plan: Plan, block: Block, count: int | None = None) -> list[Axis]:
    """One for each number, date and factor that varies in these rows. `count` is of knots."""
    axes: list[Axis] = []
    if count is None:
        count = max(knots for rows, knots in KNOTS.items() if block.observations >= rows)
        count = min(count, max(MAX_TOTAL_KNOTS // (len(plan.numbers.quantities) or 1), KNOTS[0]))
    for quantity in plan.numbers.quantities:
        knots = _knots(_values(plan, quantity.column, block), count)
        axes += [NumberAxis(quantity.column, knots, quantity.mean)] if len(knots) > 1 else []
    totals = block.design.sums(block.row_counts)
    for factor, span in plan.spans:
        if isinstance(factor, Category | Calendar):
            sizes = totals[span][:-1]
            common = np.argsort(-sizes, kind="stable")[:MAX_CODES]
            least = MIN_ROWS_PER_CODE if isinstance(factor, Category) else 0
            common = np.sort(common[sizes[common] >= least])
            codes = np.full(factor.width, len(common))
            codes[common] = np.arange(len(common))
            is_split = len(common) > 1 or (len(common) and sizes[common[0]] < sizes.sum())
            axes += [LevelAxis(factor, codes.tolist())] if is_split else []
    return axes


def _knots(values: Floats, count: int) -> list[float]:
    """At quantiles, in which a repeated value counts for less, lest it take most of the knots."""
    distinct, repeats = np.unique(values, return_counts=True)
    if len(distinct) > count:
        ranks = np.sqrt(repeats).cumsum()
        evenly = np.linspace(0, 1, count)
        # A few more in the tails, where a curve is often steepest.
        shares = evenly - np.sin(2 * np.pi * evenly) / (4 * np.pi)
        distinct = distinct[ranks.searchsorted(shares * ranks[-1]).clip(max=len(ranks) - 1)]
    return sorted({float(f"{knot:.14g}") for knot in distinct})


def _values(plan: Plan, column: str, block: Block) -> Floats:
    index = plan.numbers.inputs.index(column)
    quantity = plan.numbers.quantities[index]
    return np.asarray(block.design.dense[1 + index] * quantity.scale + quantity.centre)


def _places(plan: Plan, axis: Axis, block: Block) -> Floats:
    if isinstance(axis, NumberAxis):
        return axis.at(_values(plan, axis.column, block))
    codes = np.zeros(plan.width)
    codes[next(span for term, span in plan.spans if term == axis.factor)] = axis.codes
    return block.design.scores(codes)
