"""An axis gives each row a place, from 0 to its last index. Curves and pairs lie along axes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from service.blocks import Floats
from service.expressions import Column, Expression, call, lookup, place, shared
from service.features.terms.calendar import Calendar
from service.features.terms.category import Category
from service.features.terms.factor import MAX_LEVELS
from service.fields import Name, Real
from service.table import Chunk, ColumnType

MAX_KNOTS = 256


class _Axis(Struct, frozen=True, dict=True, tag_field="kind", forbid_unknown_fields=True):
    pass


class NumberAxis(_Axis, frozen=True, tag="number"):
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

    def formula(self) -> Expression:
        return shared(place(shared(call("coalesce", Column(self.column), self.fill)), self.knots))

    def faults(self, types: Mapping[str, ColumnType]) -> Iterator[str]:
        if types.get(self.column) not in ("number", "date"):
            yield "have knots only for the plan's number and date columns"
        if not all(low < high for low, high in pairwise(self.knots)):
            yield "have knots that rise"


class LevelAxis(_Axis, frozen=True, tag="level"):
    """`codes` has the place of each slot of the factor. Rare and unseen levels share the last."""

    factor: Category | Calendar
    codes: Annotated[
        list[Annotated[int, Meta(ge=0, lt=MAX_KNOTS)]], Meta(max_length=MAX_LEVELS + 3)
    ]

    @property
    def column(self) -> str:
        return self.factor.column

    @property
    def label(self) -> str:
        return self.factor.stem

    @cached_property
    def size(self) -> int:
        return max(self.codes, default=0) + 1

    def formula(self) -> Expression:
        [(slot, *_)] = self.factor.formula()
        assert isinstance(slot, Expression)
        # SQL lists only what is not 0, and most slots may have the last code.
        last = self.codes[-1]
        return shared(lookup(slot, [code - last for code in self.codes]) + last)

    def faults(self, types: Mapping[str, ColumnType]) -> Iterator[str]:
        if len(self.codes) != self.factor.width:
            yield "have a code for each slot of a factor"


Axis = NumberAxis | LevelAxis


class Ruler:
    """Places rows on many axes at once, in the same few array operations however many there are."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        numbers = [axis for axis in axes if isinstance(axis, NumberAxis)]
        levels = [axis for axis in axes if isinstance(axis, LevelAxis)]
        self.factors = [axis.factor for axis in levels]
        self._order = np.argsort([isinstance(a, LevelAxis) for a in axes], kind="stable").argsort()
        self._columns = [axis.column for axis in numbers]
        ends = [(axis.knots[0], axis.knots[-1], axis.fill) for axis in numbers]
        self._lows, self._highs, self._fills = np.reshape(ends, (-1, 3)).T[:, :, None].copy()
        self._numbers = np.arange(len(numbers), dtype=complex)[:, None]
        steps = [
            (number, low, high, high - low, index)
            for number, axis in enumerate(numbers)
            for index, (low, high) in enumerate(pairwise(axis.knots))
        ]
        owners, starts, stops, gaps, indexes = np.reshape(steps, (-1, 5)).T
        # Complex numbers sort by their real part first, so one exact search serves every axis.
        self._stops, self._steps = owners + 1j * stops, np.array([starts, gaps, indexes])
        self._codes = np.array([code for axis in levels for code in axis.codes], np.float64)
        self._firsts = np.cumsum([0, *(len(axis.codes) for axis in levels)])[:-1, None]

    def places(self, chunk: Chunk, slots: NDArray[np.int32] | None) -> Floats:
        """(axes, rows). `slots` has a row for each of the `factors`, if there are any."""
        if slots is None:
            return self._along_numbers(chunk)
        codes: Floats = self._codes.take(slots + self._firsts)
        if not self._columns:
            return codes
        return np.concatenate([self._along_numbers(chunk), codes]).take(self._order, axis=0)

    def _along_numbers(self, chunk: Chunk) -> Floats:
        values: Floats = np.concatenate([*map(chunk.numbers, self._columns)], dtype=np.float64)
        values = values.reshape(len(self._columns), chunk.rows)
        np.copyto(values, self._fills, where=np.isnan(values))
        values = np.minimum(np.maximum(values, self._lows), self._highs)
        keys = values * 1j
        keys += self._numbers
        steps = self._steps.take(self._stops.searchsorted(keys), axis=1)
        values -= steps[0]
        values /= steps[1]
        values += steps[2]
        return np.asarray(values)
