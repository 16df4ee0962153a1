"""Typed columns to a design matrix: the one encoder for training, predictions and plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from service.blocks import Design, Floats
from service.blocks.slots import Slots
from service.features.plan import Plan
from service.features.terms.shapes import Shapes
from service.features.terms.term import OUT_OF_RANGE, DenseTerm, LevelTerm, Oddity, SparseTerm
from service.notices import Notice
from service.table import Chunk

MAX_SECTION_CELLS = 2**20


@dataclass(slots=True)
class Encoded:
    """A design in pieces. Making its sparse matrix takes longer than scoring a row does."""

    dense: Floats
    # The position that each row falls in, as (terms of levels, rows); None if there are none.
    slots: NDArray[np.int32] | None
    slots_end: int
    matrices: list[csr_array]
    # The plan's curves and pairs, which come last, and the rows' places on their axes.
    shaped: tuple[Shapes, Floats] | None = None

    @property
    def design(self) -> Design:
        last = [self.shaped[0].matrix_at(self.shaped[1])] if self.shaped else []
        return self._with([*self.matrices, *last])

    def scores(self, coefficients: Floats) -> Floats:
        split = -self.shaped[0].width if self.shaped else None
        if self.matrices:
            scores = self._with(self.matrices).scores(coefficients[..., :split])
        else:
            scores = Design(self.dense).scores(coefficients)
            if self.slots is not None:
                scores += np.add.reduce(coefficients.take(self.slots, axis=-1), axis=-2)
        if self.shaped:
            term, places = self.shaped
            scores += term.scores_at(places, coefficients[..., split:])
        return scores

    def _with(self, matrices: list[csr_array]) -> Design:
        if self.slots is not None:
            split = len(self.dense)
            slots = Slots(self.slots - split, self.slots_end - split)
            if not matrices:
                return Design(self.dense, slots)
            matrices = [slots.matrix, *matrices]
        sparse = hstack(matrices, format="csr") if len(matrices) > 1 else next(iter(matrices), None)
        return Design(self.dense, sparse)


class Encoder:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._dense = plan.spans_of(DenseTerm)
        self._shapes = shapes = plan.shapes
        self._sparse = [term for term, _ in plan.spans_of(SparseTerm) if term is not shapes]
        levelled = plan.spans_of(LevelTerm)
        self._levelled = [term for term, _ in levelled]
        self._starts = np.array([span.start for _, span in levelled], dtype=np.int32)[:, None]
        self._slots_end = levelled[-1][1].stop if levelled else 0
        factors = shapes.ruler.factors if shapes else []
        self._on_axes = np.array([*map(self._levelled.index, factors)], np.intp)

    def encode(self, chunk: Chunk, oddities: list[Oddity] | None = None) -> Encoded:
        dense, slots = np.empty((self.plan.dense_width, chunk.rows)), None
        for term, span in self._dense:
            term.fill(chunk, dense[span], oddities)
        if self._levelled:
            slots = np.array([term.slots(chunk, oddities) for term in self._levelled])
        shaped = (shapes, self._places(shapes, chunk, slots)) if (shapes := self._shapes) else None
        if slots is not None:
            slots += self._starts
        matrices = [term.matrix(chunk, oddities) for term in self._sparse]
        return Encoded(dense, slots, self._slots_end, matrices, shaped)

    def _places(self, shapes: Shapes, chunk: Chunk, slots: NDArray[np.int32] | None) -> Floats:
        """The factors' slots are not looked up again."""
        if slots is None or not len(self._on_axes):
            return shapes.ruler.places(chunk, None)
        return shapes.ruler.places(chunk, slots.take(self._on_axes, axis=0))


class SectionEncoder:
    """Scores points along some numbers. Other numbers, and all that jumps, are at their average."""

    def __init__(self, plan: Plan, coefficients: Floats) -> None:
        terms = [term for term in plan.terms if term.is_continuous]
        moving = np.concatenate([np.full(term.width, term.is_continuous) for term in plan.terms])
        self._encoder = Encoder(Plan(plan.columns, terms))
        self._means = {quantity.column: quantity.mean for quantity in plan.numbers.quantities}
        self._coefficients = coefficients[..., moving]
        self._held = coefficients @ np.where(moving, 0, plan.average)

    def scores(self, values: Mapping[str, Floats]) -> Floats:
        """(points,) for one output, or (outputs, points)."""
        [points] = {len(each) for each in values.values()}
        scores = np.empty((*self._held.shape, points))
        step = MAX_SECTION_CELLS // max(self._encoder.plan.cells_per_row, self._held.size)
        for start in range(0, points, step):
            rows, batch = min(step, points - start), slice(start, start + step)
            columns: dict[str, Any] = {name: np.full(rows, x) for name, x in self._means.items()}
            columns |= {name: each[batch] for name, each in values.items()}
            encoded = self._encoder.encode(Chunk(rows, columns))
            scores[..., batch] = encoded.scores(self._coefficients) + self._held[..., None]
        return scores


def as_notices(oddities: Sequence[Oddity], first_row: int) -> list[Notice]:
    """One for each code and column, though several terms may read that column."""
    distinct = {(each.code, each.column): each for each in oddities if len(each.rows)}
    return [
        Notice(code, detail, [column], (rows + first_row).tolist())
        for code, column, rows, detail in sorted(
            distinct.values(), key=lambda each: each.code == OUT_OF_RANGE
        )
    ]
