"""Typed columns to a design matrix: the one encoder for training and every kind of prediction."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from service.blocks import Design, Floats, Mask
from service.features.plan import Plan
from service.table import Chunk

NO_SLOTS = np.empty((0, 0), dtype=np.int32)


@dataclass(slots=True)
class Encoded:
    """A design in pieces. Making its sparse matrix takes longer than scoring a row does."""

    plan: Plan
    dense: Floats
    # Which cells were filled in, as (quantities, rows); None if none were.
    holes: Mask | None
    # The design's column that each row falls in, as (factors, rows).
    slots: NDArray[np.int32]
    texts: list[csr_array]

    @property
    def design(self) -> Design:
        parts = [self._one_hot(), *self.texts] if self.plan.factors else self.texts
        sparse = hstack(parts, format="csr") if len(parts) > 1 else next(iter(parts), None)
        return Design(self.dense, sparse)

    def scores(self, coefficients: Floats) -> Floats:
        if self.texts:
            return self.design.scores(coefficients)
        scores = Design(self.dense).scores(coefficients)
        if self.plan.factors:
            scores += np.add.reduce(coefficients.take(self.slots, axis=-1), axis=-2)
        return scores

    def _one_hot(self) -> csr_array:
        first, end = self.plan.dense_width, self.plan.factor_starts[-1]
        indexes = np.subtract(self.slots.T, first, order="C").reshape(-1)
        starts = np.arange(0, len(indexes) + 1, len(self.slots), dtype=np.int32)
        return csr_array((np.ones(len(indexes)), indexes, starts), (len(starts) - 1, end - first))


class Encoder:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        quantities = plan.quantities
        self._names = [quantity.column for quantity in quantities]
        self._centres = _column([quantity.centre for quantity in quantities])
        self._shrink = _column([1 / quantity.scale for quantity in quantities])
        self._fills = self.scaled(_column([quantity.mean for quantity in quantities]))
        self._flagged = np.array(plan.flagged, dtype=np.intp)
        self._factor_starts = np.array(plan.factor_starts[:-1], dtype=np.int32)[:, None]
        position = {monomial: index for index, monomial in enumerate(plan.monomials)}
        self._products = [
            (position[m], position[m[:-1]], position[m[-1:]]) for m in position if m[1:]
        ]

    def scaled(self, quantities: Floats) -> Floats:
        """(quantities, rows) in the user's units, as the design holds them."""
        return (quantities - self._centres) * self._shrink

    def encode(self, chunk: Chunk) -> Encoded:
        dense, holes = self._dense(chunk)
        texts = [vocabulary.encode(chunk) for vocabulary in self.plan.vocabularies]
        return Encoded(self.plan, dense, holes, self._slots(chunk), texts)

    def average(self) -> Floats:
        """The design's row for the average training row: numbers at their mean, levels mixed."""
        plan = self.plan
        row = np.zeros((plan.width, 1))
        row[0], row[1 : len(self._names) + 1] = 1, self._fills
        self._multiply(row)
        shares = [plan.quantities[i].missing_share for i in plan.flagged]
        shares += [share for _, some in plan.averaged for share in (*some, 0)]
        row[len(plan.monomials) : len(plan.monomials) + len(shares), 0] = shares
        return row[:, 0]

    def _dense(self, chunk: Chunk) -> tuple[Floats, Mask | None]:
        plan = self.plan
        dense = np.empty((plan.dense_width, chunk.rows))
        dense[0] = 1
        if not (self._names and chunk.rows):
            return dense, None
        values, flags = dense[1 : len(self._names) + 1], dense[len(plan.monomials) :]
        np.concatenate([chunk.numbers(name) for name in self._names], out=values.reshape(-1))
        values -= self._centres
        values *= self._shrink
        holes = np.isnan(values)
        if filled := np.count_nonzero(holes):
            np.copyto(values, self._fills, where=holes)
        if plan.flagged:
            flags[:] = holes.take(self._flagged, axis=0)
        self._multiply(dense)
        return dense, holes if filled else None

    def _multiply(self, dense: Floats) -> None:
        for product, left, right in self._products:
            np.multiply(dense[left], dense[right], out=dense[product])

    def _slots(self, chunk: Chunk) -> NDArray[np.int32]:
        if not self.plan.factors:
            return NO_SLOTS
        slots = np.array([factor.slots(chunk) for factor in self.plan.factors])
        slots += self._factor_starts
        return slots


def _column(values: list[float]) -> Floats:
    return np.array(values, dtype=np.float64)[:, None]
