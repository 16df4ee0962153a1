"""Typed columns to a design matrix: the one encoder for training and every kind of prediction."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from service.blocks import Design, Floats, Mask
from service.features.plan import Plan
from service.table import Chunk


class Encoded(NamedTuple):
    design: Design
    # Which cells were filled in, as (quantities, rows); None if none were.
    holes: Mask | None
    # The sparse column that each row falls in, as (rows, factors).
    slots: NDArray[np.int32]


class Encoder:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        quantities = plan.quantities
        self._names = [quantity.column for quantity in quantities]
        self._centres = _column([quantity.centre for quantity in quantities])
        self._shrink = _column([1 / quantity.scale for quantity in quantities])
        self._fills = self.scaled(_column([quantity.mean for quantity in quantities]))
        position = {monomial: index for index, monomial in enumerate(plan.monomials)}
        self._products = [
            (position[m], position[m[:-1]], position[m[-1:]]) for m in position if m[1:]
        ]

    def scaled(self, quantities: Floats) -> Floats:
        """(quantities, rows) in the user's units, as the design holds them."""
        return (quantities - self._centres) * self._shrink

    def encode(self, chunk: Chunk) -> Encoded:
        dense, holes = self._dense(chunk)
        slots = self._slots(chunk)
        return Encoded(Design(dense, self._sparse(chunk, slots)), holes, slots)

    def average(self) -> Floats:
        """The design's row for the average training row: numbers at their mean, levels mixed."""
        plan = self.plan
        row = np.zeros((plan.width, 1))
        row[0], row[1 : len(self._names) + 1] = 1, self._fills
        self._multiply(row)
        shares = [plan.quantities[i].missing_share for i in plan.flagged]
        shares += [share for factor in plan.factors for share in (*factor.shares, 0)]
        shares += [mean for vocabulary in plan.vocabularies for mean in vocabulary.means]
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
        flags[:], holes = 0, None
        if math.isnan(values.min()):
            holes = np.isnan(values)
            np.copyto(values, self._fills, where=holes)
            flags[:] = holes[plan.flagged]
        self._multiply(dense)
        return dense, holes

    def _multiply(self, dense: Floats) -> None:
        for product, left, right in self._products:
            np.multiply(dense[left], dense[right], out=dense[product])

    def _slots(self, chunk: Chunk) -> NDArray[np.int32]:
        plan = self.plan
        slots = np.empty((chunk.rows, len(plan.factors)), dtype=np.int32)
        for index, factor in enumerate(plan.factors):
            slots[:, index] = factor.slots(chunk, plan.factor_starts[index] - plan.dense_width)
        return slots

    def _sparse(self, chunk: Chunk, slots: NDArray[np.int32]) -> csr_array | None:
        parts = [self._one_hot(slots)] if self.plan.factors else []
        parts += [vocabulary.encode(chunk) for vocabulary in self.plan.vocabularies]
        return hstack(parts, format="csr") if len(parts) > 1 else next(iter(parts), None)

    def _one_hot(self, slots: NDArray[np.int32]) -> csr_array:
        plan = self.plan
        starts = np.arange(0, slots.size + 1, len(plan.factors), dtype=np.int32)
        shape = (len(slots), plan.factor_starts[-1] - plan.dense_width)
        return csr_array((np.ones(slots.size), slots.reshape(-1), starts), shape=shape)


def _column(values: list[float]) -> Floats:
    return np.array(values, dtype=np.float64)[:, None]
