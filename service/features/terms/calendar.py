"""A date's month or weekday, as levels."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import product
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from service.blocks import Floats
from service.expressions import Column, DesignCell, call, lookup, shared
from service.features.terms.factor import Factor, usual_reference
from service.features.terms.numbers import numbers_term
from service.features.terms.term import Oddity, Request, Term
from service.table import Chunk, ColumnType

Cycle = Literal["month", "weekday"]
CYCLES: dict[Cycle, tuple[str, ...]] = {
    "month": ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"),
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
}
# A cycle gets a term once the dates span this many days, so that it differs from the trend, and
# there are this many rows for each of its levels.
MIN_SPAN_DAYS: dict[Cycle, int] = {"month": 540, "weekday": 21}
MIN_ROWS_PER_LEVEL = 15
# Months and weekdays both repeat every 400 years.
ERA_DAYS = 146_097


class Calendar(Factor, frozen=True, tag="calendar"):
    """A missing date counts as unknown here, since it has a flag of its own."""

    cycle: Cycle

    types = ("date",)

    @classmethod
    def survey(cls, request: Request, chunk: Chunk, weights: Floats | None) -> tuple[Any, ...]:
        """The weight at each phase of each cycle."""
        return tuple(
            np.bincount(_phases(chunk.numbers(name), cycle), weights, len(CYCLES[cycle]) + 1)[:-1]
            for name, cycle in _candidates(request)
        )

    @classmethod
    def learn(
        cls, request: Request, seen: Sequence[Floats], rows: float, earlier: Sequence[Term]
    ) -> list["Calendar"]:
        quantities = {quantity.column: quantity for quantity in numbers_term(earlier).quantities}
        terms: list[Calendar] = []
        for (name, cycle), weights in zip(_candidates(request), seen, strict=True):
            dates, phases = quantities[name], np.flatnonzero(weights)
            is_ample = rows * (1 - dates.missing_share) >= MIN_ROWS_PER_LEVEL * len(phases)
            if dates.high - dates.low >= MIN_SPAN_DAYS[cycle] and len(phases) > 1 and is_ample:
                levels = [CYCLES[cycle][phase] for phase in phases]
                shares = (weights[phases] / weights.sum()).tolist()
                reference = usual_reference(request, terms[:1] or earlier)
                terms.append(cls(name, levels, shares, reference, cycle))
        return terms

    @property
    def stem(self) -> str:
        return f"{self.column}:{self.cycle}"

    @cached_property
    def slot_of_phase(self) -> NDArray[np.int32]:
        """From January, or from Monday; and last for a missing date."""
        slots = {level: slot for slot, level in enumerate(self.levels)}
        found = [slots.get(name, self.unknown) for name in CYCLES[self.cycle]]
        return np.array([*found, self.unknown], dtype=np.int32)

    def slots(self, chunk: Chunk, oddities: list[Oddity] | None = None) -> NDArray[np.int32]:
        return self.slot_of_phase.take(_phases(chunk.numbers(self.column), self.cycle))

    def formula(self) -> list[DesignCell]:
        phase = call("coalesce", call(self.cycle, Column(self.column)), len(CYCLES[self.cycle]))
        return [DesignCell(shared(lookup(phase, self.slot_of_phase.tolist())))]

    def faults(self, types: Mapping[str, ColumnType]) -> Iterator[str]:
        yield from super().faults(types)
        if not set(self.levels) <= set(CYCLES[self.cycle]):
            yield f"have only the levels of a {self.cycle}"


def _candidates(request: Request) -> list[tuple[str, Cycle]]:
    return [] if request.for_distances else list(product(request.named("date"), CYCLES))


def _phases(days: Floats, cycle: Cycle) -> NDArray[np.intp]:
    """A missing date's is one past the last."""
    within: Floats = np.fmin(np.floor(days) % ERA_DAYS, ERA_DAYS)
    return _phase_of_day(cycle).take(within.astype(np.intp))


@cache
def _phase_of_day(cycle: Cycle) -> NDArray[np.intp]:
    days = np.arange(ERA_DAYS)
    months = days.view("datetime64[D]").astype("datetime64[M]").view(np.int64) % 12
    weekdays = (days + 3) % 7  # Day 0 was a Thursday.
    return np.append(months if cycle == "month" else weekdays, len(CYCLES[cycle]))
