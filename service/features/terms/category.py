"""A column that enters the model by its levels: a category, or a date's month or weekday."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from service.features.survey import Tally
from service.table import Chunk, Numbers, Words, fold
from service.table.cells.values import BOOLEANS

Cycle = Literal["month", "weekday"]
CYCLES: dict[Cycle, tuple[str, ...]] = {
    "month": ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"),
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
}
# Months and weekdays both repeat every 400 years.
ERA_DAYS = 146_097

# Once a column has more than MANY_LEVELS, those with fewer than RARE_ROWS share one term.
MANY_LEVELS = 100
RARE_ROWS = 5
MAX_LEVELS = 10_000
MAX_POOLED = 50_000

NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


@dataclass(frozen=True)
class Factor:
    """Each row falls in one slot, and each slot is a sparse column of the design.

    The slots are the `levels`, then one for the `pooled` levels and one for missing cells where
    training had any, and last one for whatever else, which counts as the average of the others.
    `shares` has the training rows' share in each slot but that last.
    """

    column: str
    cycle: Cycle | None
    levels: Sequence[str]
    pooled: Sequence[str]
    has_missing: bool
    shares: Sequence[float]

    @staticmethod
    def learn(column: str, cycle: Cycle | None, tally: Tally, rows: float) -> "Factor":
        """`rows` is how many observations the weights stand for."""
        seen = sorted(tally.keys() - {None}, key=lambda level: (-tally[level], level))
        common = len(seen)
        if len(seen) > MANY_LEVELS:
            least = (RARE_ROWS - 1e-9) * tally.total() / rows
            common = min(sum(tally[level] >= least for level in seen), MAX_LEVELS)
        levels = (
            sorted(seen[:common], key=CYCLES[cycle].index) if cycle else in_order(seen[:common])
        )
        pooled = sorted(seen[common : common + MAX_POOLED])
        weights = [tally[level] for level in levels]
        weights += [sum(tally[level] for level in pooled)] if pooled else []
        weights += [tally[None]] if None in tally else []
        total = sum(weights)
        return Factor(column, cycle, levels, pooled, None in tally, [w / total for w in weights])

    @cached_property
    def names(self) -> list[str]:
        """The term of each slot but the last."""
        labels = [*self.levels, *["(other)"] * bool(self.pooled), *["(missing)"] * self.has_missing]
        stem = f"{self.column}:{self.cycle}" if self.cycle else self.column
        return [f"{stem}={label}" for label in labels]

    @property
    def unknown(self) -> int:
        return len(self.shares)

    def slots(self, chunk: Chunk) -> NDArray[np.int32]:
        if self.cycle:
            return self._slot_of_day.take(_days_of_era(chunk.numbers(self.column)))
        return self._slots_of(chunk.words(self.column))

    def _slots_of(self, words: Words) -> NDArray[np.int32]:
        exact = self._slot_of
        found = [exact[value] if value in exact else self._loosely(value) for value in words.values]
        found.append(self.unknown - self.has_missing)
        return np.array(found, dtype=np.int32).take(words.codes)

    @cached_property
    def _slot_of_day(self) -> NDArray[np.int32]:
        assert self.cycle
        return self._slots_of(_calendar(self.cycle))

    @cached_property
    def _slot_of(self) -> dict[str, int]:
        slots = dict.fromkeys(self.pooled, len(self.levels))
        return slots | {level: slot for slot, level in enumerate(self.levels)}

    @cached_property
    def _slot_of_folded(self) -> dict[str, int]:
        slots: dict[str, int] = {}
        for level, slot in self._slot_of.items():
            # With both "AA" and "aa" in training, "aA" is neither.
            if slots.setdefault(key := self._key(level), slot) != slot:
                slots[key] = self.unknown
        return slots

    def _loosely(self, value: str) -> int:
        return self._slot_of_folded.get(self._key(value), self.unknown)

    def _key(self, value: str) -> str:
        """The same for 2 and 2.0, and for yes and true where the levels are answers."""
        key = fold(value)
        key = key.removesuffix(".0") if key.endswith(".0") and NUMBER.fullmatch(key) else key
        return BOOLEANS.get(key, key) if self._are_answers else key

    @cached_property
    def _are_answers(self) -> bool:
        return sorted(BOOLEANS.get(level.lower(), "") for level in self.levels) == ["false", "true"]


def read_levels(chunk: Chunk, column: str, cycle: Cycle | None) -> Words:
    if cycle is None:
        return chunk.words(column)
    return _calendar(cycle)[_days_of_era(chunk.numbers(column))]


def in_order(levels: Sequence[str]) -> list[str]:
    """By value if all are numbers, else alphabetically whatever the letter case."""
    if all(map(NUMBER.fullmatch, levels)):
        return sorted(levels, key=lambda level: (float(level), level))
    return sorted(levels, key=lambda level: (fold(level), level))


def _days_of_era(days: Numbers) -> NDArray[np.intp]:
    """A missing date is the day after the last."""
    within: Numbers = np.fmin(np.floor(days) % ERA_DAYS, ERA_DAYS)
    return within.astype(np.intp)


@cache
def _calendar(cycle: Cycle) -> Words:
    days = np.arange(ERA_DAYS)
    months = days.view("datetime64[D]").astype("datetime64[M]").view(np.int64) % 12
    weekdays = (days + 3) % 7  # Day 0 was a Thursday.
    codes = np.append(months if cycle == "month" else weekdays, -1)
    return Words(codes.astype(np.int32), CYCLES[cycle])
