"""An axis gives each row a place, from 0 to its last index. Curves and pairs lie along axes."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from service.blocks import Floats
from service.expressions import Column, Expression, call, lookup, search, shared
from service.features.terms.calendar import Calendar
from service.features.terms.category import Category
from service.features.terms.factor import MAX_LEVELS
from service.fields import Name, Real
from service.table import Chunk, ColumnType

MAX_KNOTS = 256


class NumberAxis(Struct, frozen=True, dict=True, tag_field="kind", tag="number"):
    """The place runs straight from one knot's index to the next, and stops at the ends."""

    column: Name
    knots: Annotated[list[Real], Meta(min_length=2, max_length=MAX_KNOTS)]
    # Stands in for a missing cell.
    fill: Real

    @property
    def label(self) -> str:
        return self.column

    @property
    def size(self) -> int:
        return len(self.knots)

    @cached_property
    def _line(self) -> tuple[Floats, Floats]:
        return np.array(self.knots), np.arange(float(self.size))

    def at(self, values: Floats) -> Floats:
        """NaN stays NaN."""
        return np.interp(values, *self._line)

    def places(self, chunk: Chunk) -> Floats:
        return self.at(chunk.numbers(self.column))

    @property
    def missing_place(self) -> float:
        return float(self.at(np.array(self.fill)))

    def formula(self) -> Expression:
        knots, x = self.knots, call("coalesce", Column(self.column), self.fill)
        x = shared(call("least", call("greatest", x, knots[0]), knots[-1]))
        if self.size == 2:
            return shared((x - knots[0]) / (knots[1] - knots[0]))
        at = shared(search(x, knots[1:-1]))
        return shared((x - lookup(at, knots[:-1])) / lookup(at, np.diff(knots).tolist()) + at)

    def faults(self, types: Mapping[str, ColumnType]) -> Iterator[str]:
        if types.get(self.column) not in ("number", "date"):
            yield "have knots only for the plan's number and date columns"
        if not all(low < high for low, high in pairwise(self.knots)):
            yield "have knots that rise"


class LevelAxis(Struct, frozen=True, dict=True, tag_field="kind", tag="level"):
    """`codes` has the place of each slot of the factor. Rare and unseen levels share the last."""

    factor: Category | Calendar
    codes: Annotated[
        list[Annotated[int, Meta(ge=0, lt=MAX_KNOTS)]], Meta(max_length=MAX_LEVELS + 3)
    ]

    missing_place = 0.0

    @property
    def column(self) -> str:
        return self.factor.column

    @property
    def label(self) -> str:
        return self.factor.stem

    @cached_property
    def size(self) -> int:
        return max(self.codes, default=0) + 1

    @cached_property
    def _places(self) -> Floats:
        return np.array(self.codes, np.float64)

    def places(self, chunk: Chunk) -> Floats:
        return self._places.take(self.factor.slots(chunk))

    def formula(self) -> Expression:
        [(slot, *_)] = self.factor.formula()
        assert isinstance(slot, Expression)
        return shared(lookup(slot, self.codes))

    def faults(self, types: Mapping[str, ColumnType]) -> Iterator[str]:
        yield from self.factor.faults(types)
        if len(self.codes) != self.factor.width:
            yield "have a code for each slot of a factor"


Axis = NumberAxis | LevelAxis
