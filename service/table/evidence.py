"""Counts of the ways in which a column's cells can be read. They add up over batches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from service.table.cells import Cells
from service.table.dates import ORDERS
from service.table.numerals import CODE, CURRENCY, INFINITY, MARKS

_Way = TypeVar("_Way", bound=str)
_WAYS = {"number": MARKS, "date": ORDERS}


@dataclass(frozen=True)
class Example:
    place: int
    text: str


@dataclass
class Evidence:
    # Cells that are not missing.
    filled: int = 0
    # Cells by what they can be: "number", "date", "boolean", "code", a decimal mark, a date order.
    fits: Counter[str] = field(default_factory=Counter)
    # The first cell that is a "word", a "code", or a "number" or "date" with several values.
    examples: dict[str, Example] = field(default_factory=dict)
    # The currency and percent signs that its numbers bear.
    signs: set[str] = field(default_factory=set)

    def add(self, later: "Evidence") -> None:
        self.filled += later.filled
        self.fits.update(later.fits)
        self.examples = later.examples | self.examples
        self.signs |= later.signs

    def share(self, kind: str) -> float:
        return self.fits[kind] / self.filled if self.filled else 0.0

    def best(self, ways: Sequence[_Way]) -> Sequence[_Way]:
        """The ways that read the most cells."""
        most = max(self.fits[way] for way in ways)
        return [way for way in ways if self.fits[way] == most]


def survey(cells: Cells, places: NDArray[np.intp]) -> Evidence:
    plain = len(places) - int(np.count_nonzero(cells.is_other))
    marks = [cells.mark] if cells.mark else MARKS
    evidence = Evidence(plain, Counter(dict.fromkeys(["number", *marks], plain)))
    if len(cells.others.values):
        evidence.add(_survey_others(cells, places))
    return evidence


def _survey_others(cells: Cells, places: NDArray[np.intp]) -> Evidence:
    others = cells.others
    kinds = {"boolean": others.is_in(["true", "false"]), "code": others.matches(CODE)}
    notable = {"code": kinds["code"]}
    for kind, ways in _WAYS.items():
        readings = np.array([others.reading(way) for way in ways])
        kinds |= dict(zip(ways, ~np.isnan(readings), strict=True))
        kinds[kind] = ~np.isnan(readings).all(axis=0)
        notable[kind] = np.fmin.reduce(readings) < np.fmax.reduce(readings)
    # An infinity belongs in a column of numbers, where it is then refused by name.
    kinds["number"] |= others.matches(INFINITY)
    notable["word"] = ~(kinds["number"] | kinds["date"] | others.is_missing)
    rows = {
        kind: int(np.argmax(others.codes == which.argmax()))
        for kind, which in notable.items()
        if which.any()
    }
    return Evidence(
        int(others.counts[~others.is_missing].sum()),
        Counter({kind: int(others.counts[which].sum()) for kind, which in kinds.items()}),
        {kind: Example(int(places[row]), cells.text(row)) for kind, row in rows.items()},
        _signs(cells, kinds["number"]),
    )


def _signs(cells: Cells, is_number: NDArray[np.bool_]) -> set[str]:
    if not is_number.any():
        return set()
    signs = cells.others.values.filter(is_number).str.extract(f"{CURRENCY}|%", 0)
    return set(signs.drop_nulls().unique())
