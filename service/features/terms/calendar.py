"""A date's month, weekday or hour, as levels."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import product
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from service.blocks import Floats
from service.expressions import HOUR_SLACK, Column, DesignCell, call, lookup, shared
from service.features.terms.factor import Factor, usual_reference
from service.features.terms.numbers import numbers_term
from service.features.terms.term import Indexes, Oddity, Request, Term
from service.table import Chunk, ColumnType

Cycle = Literal["month", "weekday", "hour"]
CYCLES: dict[Cycle, tuple[str, ...]] = {
    "month": ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"),
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
    "hour": tuple(f"{hour:02}" for hour in range(24)),
}
# A cycle gets a term once the dates span this many days, so that it differs from the trend, and
# there are this many rows for each of its levels.
MIN_SPAN_DAYS: dict[Cycle, int] = {"month": 540, "weekday": 21, "hour": 3}
MIN_ROWS_PER_LEVEL: dict[Cycle, int] = {"month": 15, "weekday": 15, "hour": 10}
# Months and weekdays both repeat every 400 years.
ERA_DAYS = 146_097


class Calendar(Factor, frozen=True, tag="calendar"):
    """A missing date counts as unknown here, since it has a flag of its own."""

    cycle: Cycle
    # Whether the column is a time of day, in hours.
    is_clock: bool = False
    # With one time in each hour, the levels could stand in for the column's own slope. Then the
    # last has no entry of θ either, and the others are departures from the line through the ends.
    holds_trend: bool = False

    types = ("date", "number")

    @classmethod
    def survey(cls, request: Request, chunk: Chunk, weights: Floats | None) -> tuple[Any, ...]:
        """The weight at each phase of each cycle, and its sums of a clock's hours and squares."""
        surveys = []
        for name, cycle, is_clock in _candidates(request):
            values = chunk.numbers(name)
            phases = _phases(values / 24 if is_clock else values, cycle)
            moments = [weights]
            if is_clock:
                moments += [values**power * (1 if weights is None else weights) for power in (1, 2)]
            sums = [np.bincount(phases, each, len(CYCLES[cycle]) + 1)[:-1] for each in moments]
            surveys.append(np.array(sums))
        return tuple(surveys)

    @classmethod
    def learn(
        cls, request: Request, seen: Sequence[Floats], rows: float, earlier: Sequence[Term]
    ) -> list[Calendar]:
        quantities = {quantity.column: quantity for quantity in numbers_term(earlier).quantities}
        terms: list[Calendar] = []
        for (name, cycle, is_clock), sums in zip(_candidates(request), seen, strict=True):
            dates, phases = quantities[name], np.flatnonzero(weights := sums[0])
            is_ample = rows * (1 - dates.missing_share) >= MIN_ROWS_PER_LEVEL[cycle] * len(phases)
            is_long = is_clock or dates.high - dates.low >= MIN_SPAN_DAYS[cycle]
            holds_trend = is_clock and _has_one_time_each(*sums[:, phases])
            if is_long and is_ample and len(phases) > 1 + holds_trend:
                levels = [CYCLES[cycle][phase] for phase in phases]
                shares = (weights[phases] / weights.sum()).tolist()
                reference = usual_reference(request, terms[:1] or earlier)
                terms.append(cls(name, levels, shares, reference, cycle, is_clock, holds_trend))
        return terms

    @cached_property
    def entries(self) -> Indexes:
        slots = np.arange(self.unknown - self.holds_trend)
        return slots if self.reference is None else slots[slots != self.reference]

    @property
    def stem(self) -> str:
        return f"{self.column}:{self.cycle}"

    @cached_property
    def slot_of_phase(self) -> NDArray[np.int32]:
        """From January, Monday or midnight; and last for a missing date."""
        slots = {level: slot for slot, level in enumerate(self.levels)}
        found = [slots.get(name, self.unknown) for name in CYCLES[self.cycle]]
        return np.array([*found, self.unknown], dtype=np.int32)

    def slots(self, chunk: Chunk, oddities: list[Oddity] | None = None) -> NDArray[np.int32]:
        values = chunk.numbers(self.column)
        return self.slot_of_phase.take(
            _phases(values / 24 if self.is_clock else values, self.cycle)
        )

    def formula(self) -> list[DesignCell]:
        days = Column(self.column) / 24.0 if self.is_clock else Column(self.column)
        phase = call("coalesce", call(self.cycle, days), len(CYCLES[self.cycle]))
        return [DesignCell(shared(lookup(phase, self.slot_of_phase.tolist())))]

    def faults(self, types: Mapping[str, ColumnType]) -> Iterator[str]:
        yield from super().faults(types)
        if types.get(self.column) != ("number" if self.is_clock else "date"):
            yield "read a date column, or a clock's numbers"
        if (self.is_clock and self.cycle != "hour") or self.holds_trend > self.is_clock:
            yield "have only hours for a clock, and hold a trend only for one"
        if not set(self.levels) <= set(CYCLES[self.cycle]):
            yield f"have only the levels of a {self.cycle}"


def _candidates(request: Request) -> list[tuple[str, Cycle, bool]]:
    """Each column and cycle, and whether the column is a clock."""
    dated = [(name, cycle, False) for name, cycle in product(request.named("date"), CYCLES)]
    clocks = [c.name for c in request.columns if c.type == "number" and c.spelling.clock]
    return [] if request.for_distances else [*dated, *((name, "hour", True) for name in clocks)]


def _has_one_time_each(weights: Floats, sums: Floats, squares: Floats) -> bool:
    return bool((squares / weights - (sums / weights) ** 2 < 1e-9).all())


def _phases(days: Floats, cycle: Cycle) -> NDArray[np.intp]:
    """A missing date's is one past the last."""
    if cycle == "hour":
        hours: Floats = np.fmin(np.floor(days * 24 + HOUR_SLACK) % 24, 24)
        return hours.astype(np.intp)
    within: Floats = np.fmin(np.floor(days) % ERA_DAYS, ERA_DAYS)
    return _phase_of_day(cycle).take(within.astype(np.intp))


@cache
def _phase_of_day(cycle: Cycle) -> NDArray[np.intp]:
    days = np.arange(ERA_DAYS)
    months = days.view("datetime64[D]").astype("datetime64[M]").view(np.int64) % 12
    weekdays = (days + 3) % 7  # Day 0 was a Thursday.
    return np.append(months if cycle == "month" else weekdays, len(CYCLES[cycle]))
