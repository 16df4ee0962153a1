"""The intercept, the number and date columns, and the products of the numbers.

They are one term because centring or scaling a column mixes its entries of θ with all of these.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta

from service.blocks import Floats, Mask
from service.blocks.moments import Moments
from service.expressions import Column, DesignCell, call, scaled, shared
from service.features.terms.powers import Monomial, count_products, products, spell
from service.features.terms.quantity import Quantity
from service.features.terms.term import (
    OUT_OF_RANGE,
    DenseTerm,
    Indexes,
    Oddity,
    Request,
    Term,
    are_distinct,
    missing_cells,
)
from service.table import Chunk, ColumnType
from service.table.limits import MAX_COLUMNS

MAX_DEGREE = 20
MAX_PRODUCTS = 5000


class Polynomial(DenseTerm, frozen=True, tag="numbers"):
    """Every plan starts with one. Its positions are the `monomials`, the first being 1."""

    quantities: Annotated[list[Quantity], Meta(max_length=MAX_COLUMNS)]
    degree: Annotated[int, Meta(ge=1, le=MAX_DEGREE)] = 1
    intercept: bool = True

    types = ("number", "date")
    is_continuous = True

    @classmethod
    def survey(cls, request: Request, chunk: Chunk, weights: Floats | None) -> Moments:
        names = [] if request.known_moments else request.named(*cls.types)
        return Moments.of([*map(chunk.numbers, names)] or np.empty((0, chunk.rows)), weights)

    @classmethod
    def learn(
        cls, request: Request, seen: Moments, rows: float, earlier: Sequence[Term]
    ) -> list[Polynomial]:
        moments = request.known_moments or seen
        columns = [column for column in request.columns if column.type in cls.types]
        quantities = [
            Quantity.learn(column, moments, index, rows, centred=request.intercept)
            for index, column in enumerate(columns)
        ]
        return [cls(quantities, request.degree, request.intercept and not request.for_distances)]

    @cached_property
    def monomials(self) -> list[Monomial]:
        multiplied = [i for i, quantity in enumerate(self.quantities) if not quantity.is_date]
        linear = [(index,) for index in range(len(self.quantities))]
        return [(), *linear, *products(multiplied, self.degree)]

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        return tuple(quantity.column for quantity in self.quantities)

    @property
    def width(self) -> int:
        return len(self.monomials)

    @property
    def entries(self) -> Indexes:
        return np.arange(0 if self.intercept else 1, self.width)

    @property
    def varying(self) -> list[Quantity]:
        return [quantity for quantity in self.quantities if not quantity.constant]

    def of_quantities(self, by_position: Floats) -> Floats:
        """A view of what belongs to each quantity alone, from a first axis of positions."""
        return by_position[1 : len(self.quantities) + 1]

    def names(self) -> list[str]:
        spelled = [spell(monomial, self.inputs) for monomial in self.monomials[1:]]
        names = ["intercept", *(f"`{name}`" if name == "intercept" else name for name in spelled)]
        return names[0 if self.intercept else 1 :]

    def owners(self) -> list[tuple[str, ...]]:
        return [tuple(self.inputs[i] for i in dict.fromkeys(each)) for each in self.monomials]

    def ranks(self, places: Mapping[str, int]) -> Indexes:
        """The intercept comes first, and products come after every column's own entries."""
        ranks = np.full(self.width, len(places))
        ranks[: len(self.quantities) + 1] = [-1, *map(places.__getitem__, self.inputs)]
        return np.asarray(ranks[self.entries])

    def average(self) -> Floats:
        cells = np.ones((self.width, 1))
        self.of_quantities(cells)[:] = self._fills
        self._multiply(cells)
        return cells[:, 0]

    def penalty(self) -> Floats:
        return (self.entries > 0).astype(np.float64)

    def metric(self, standardize: bool) -> Floats:
        sizes = [q.scale / (q.sd if standardize else 1) if q.sd else 0 for q in self.quantities]
        metric = np.zeros(self.width)
        self.of_quantities(metric)[:] = [size * size for size in sizes]
        return metric

    def fill(self, chunk: Chunk, cells: Floats, oddities: list[Oddity] | None) -> None:
        cells[0] = 1
        if not (self.quantities and chunk.rows):
            return
        values = self.of_quantities(cells)
        chunk.copy_numbers(self.inputs, values)
        values -= self._centres
        values *= self._shrink
        if oddities is None or not self._are_ordinary(values):
            self._fill_holes(values, oddities)
        self._multiply(cells)

    def _are_ordinary(self, values: Floats) -> bool:
        """Whether none is missing or out of range."""
        lowest, highest = self._bounds
        passed = np.count_nonzero(values >= lowest) + np.count_nonzero(values <= highest)
        return bool(passed == 2 * values.size)

    def _fill_holes(self, values: Floats, oddities: list[Oddity] | None) -> None:
        if np.count_nonzero(holes := np.isnan(values)):
            np.copyto(values, self._fills, where=holes)
        if oddities is not None:
            lowest, highest = self._bounds
            oddities += (missing_cells(*marked) for marked in self._marked(holes))
            if np.count_nonzero(beyond := (values < lowest) | (values > highest)):
                oddities += (_out_of_range(*marked) for marked in self._marked(beyond))

    def formula(self) -> list[DesignCell]:
        power = max(self.degree, 2)  # Distances square the cells.
        centred = (call("coalesce", Column(q.column), q.mean) - q.centre for q in self.quantities)
        sized = zip(centred, self.quantities, strict=True)
        values = {at: shared(scaled(x, q.scale, power)) for at, (x, q) in enumerate(sized, 1)}
        for product, left, right in self._products:
            values[product] = values[left] * values[right]
        return [DesignCell(0), *map(DesignCell, values, values.values(), strict=True)]

    def faults(self, types: Mapping[str, ColumnType]) -> Iterator[str]:
        numeric = {name: kind == "date" for name, kind in types.items() if kind in self.types}
        found = {quantity.column: quantity.is_date for quantity in self.quantities}
        if found != numeric or not are_distinct(self.inputs):
            yield "have each number and date column once"
        count = count_products(sum(not is_date for is_date in found.values()), self.degree)
        if self.degree > 1 and not 0 < count <= MAX_PRODUCTS:
            yield f"make from 1 to {MAX_PRODUCTS:,} products of numbers"
        for quantity in self.quantities:
            yield from quantity.faults()

    def _marked(self, marks: Mask) -> Iterator[tuple[str, Indexes]]:
        for index in np.logical_or.reduce(marks, axis=1).nonzero()[0].tolist():
            yield self.inputs[index], marks[index].nonzero()[0]

    def _multiply(self, cells: Floats) -> None:
        for product, left, right in self._products:
            np.multiply(cells[left], cells[right], out=cells[product])

    @cached_property
    def _products(self) -> list[tuple[int, int, int]]:
        """Each product's position, and those of two factors that come before it."""
        at = {monomial: position for position, monomial in enumerate(self.monomials)}
        return [(at[each], at[each[:-1]], at[each[-1:]]) for each in at if len(each) > 1]

    @cached_property
    def _centres(self) -> Floats:
        return _column([quantity.centre for quantity in self.quantities])

    @cached_property
    def _shrink(self) -> Floats:
        return _column([1 / quantity.scale for quantity in self.quantities])

    @cached_property
    def _fills(self) -> Floats:
        return self._scaled([quantity.mean for quantity in self.quantities])

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        lows = [quantity.low - quantity.margin for quantity in self.quantities]
        highs = [quantity.high + quantity.margin for quantity in self.quantities]
        return self._scaled(lows), self._scaled(highs)

    def _scaled(self, values: list[float]) -> Floats:
        return (_column(values) - self._centres) * self._shrink


def numbers_term(terms: Sequence[Term]) -> Polynomial:
    assert isinstance(terms[0], Polynomial)
    return terms[0]


def _out_of_range(column: str, rows: Indexes) -> Oddity:
    detail = f"{column!r} is far outside its range in training, so the prediction may be too."
    return Oddity(OUT_OF_RANGE, column, rows, detail)


def _column(values: list[float]) -> Floats:
    return np.array(values, dtype=np.float64)[:, None]
