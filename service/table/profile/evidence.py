"""Counts of the ways in which a column's cells can be read. They add up over batches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from service.table.cells.column import Cells
from service.table.cells.dates import EITHER_CENTURY, ORDERS, SHORT_MONTH
from service.table.cells.distinct import Distinct
from service.table.cells.numerals import BOOLEAN, CODE, CURRENCY, INFINITY, LONG, MARKS

_Way = TypeVar("_Way", bound=str)
_Masks = dict[str, NDArray[np.bool_]]
_WAYS = {"number": MARKS, "date": ORDERS}


@dataclass(frozen=True)
class Example:
    place: int
    text: str


@dataclass
class Evidence:
    # Cells that are not missing.
    filled: int = 0
    # Cells by what they can be: "number", "date", "code" and so on, or a way of reading.
    fits: Counter[str] = field(default_factory=Counter)
    # The first "word" or "code", and the first doubtful "number", "date", "century" or "month".
    examples: dict[str, Example] = field(default_factory=dict)
    currencies: set[str] = field(default_factory=set)
    # The earliest and the latest day in each order, where the orders differ.
    ends: dict[str, list[float]] = field(default_factory=dict)

    def add(self, later: "Evidence") -> None:
        self.filled += later.filled
        self.fits.update(later.fits)
        self.examples = later.examples | self.examples
        self.currencies |= later.currencies
        for order, days in later.ends.items():
            days = [*days, *self.ends.get(order, ())]
            self.ends[order] = [min(days), max(days)]

    def span(self, order: str) -> float:
        first, last = self.ends.get(order, (0, 0))
        return last - first

    def share(self, kind: str) -> float:
        return self.fits[kind] / self.filled if self.filled else 0.0

    def best(self, ways: Sequence[_Way]) -> Sequence[_Way]:
        """The ways that read the most cells."""
        most = max(self.fits[way] for way in ways)
        return [way for way in ways if self.fits[way] == most]


def gather_evidence(cells: Cells, row_numbers: NDArray[np.intp]) -> Evidence:
    plain = len(row_numbers) - int(np.count_nonzero(cells.is_other))
    marks = [cells.mark] if cells.mark else MARKS
    evidence = Evidence(plain, Counter(dict.fromkeys(["number", *marks], plain)))
    if cells.others.texts:
        evidence.add(_evidence_of_others(cells, row_numbers))
    return evidence


def _evidence_of_others(cells: Cells, row_numbers: NDArray[np.intp]) -> Evidence:
    others = cells.others
    filled = np.ones(len(others.texts), bool) if others.are_all_words else ~others.is_missing
    kinds, notable = ({}, {"word": filled}) if others.are_all_words else _classify(others)
    rows = {
        k: int(np.argmax(others.codes == which.argmax()))
        for k, which in notable.items()
        if which.any()
    }
    fits = Counter({kind: int(others.counts[which].sum()) for kind, which in kinds.items()})
    if fits["long"]:
        fits["distinct long"] = len(np.unique(others.reading(".")[kinds["long"]]))
    return Evidence(
        int(others.counts[filled].sum()),
        fits,
        {kind: Example(int(row_numbers[row]), cells.text(row)) for kind, row in rows.items()},
        others.extracts(CURRENCY, kinds["number"]) if kinds and kinds["number"].any() else set(),
        {order: _ends(others.reading(order)) for order in ORDERS if "date" in rows and fits[order]},
    )


def _ends(days: NDArray[np.float64]) -> list[float]:
    return [float(np.nanmin(days)), float(np.nanmax(days))]


def _classify(others: Distinct) -> tuple[_Masks, _Masks]:
    """Which values fit each kind and way, and which would serve as each example."""
    kinds = {"boolean": others.matches(BOOLEAN), "code": others.matches(CODE)}
    notable = {"code": kinds["code"]}
    for kind, ways in _WAYS.items():
        readings = np.array([others.reading(way) for way in ways])
        kinds |= dict(zip(ways, ~np.isnan(readings), strict=True))
        kinds[kind] = ~np.isnan(readings).all(axis=0)
        notable[kind] = np.fmin.reduce(readings) < np.fmax.reduce(readings)
    # An infinity belongs in a column of numbers, where it is then refused by name.
    kinds["number"] |= others.matches(INFINITY)
    if kinds["code"].any():
        kinds["long"] = others.matches(LONG)
    if kinds["date"].any():
        notable["century"] = kinds["date"] & others.matches(EITHER_CENTURY)
        notable["month"] = others.matches(f"(?i)^{SHORT_MONTH}$")
    if kinds["number"].any():
        kinds["percentage"] = kinds["number"] & others.matches("%")
    notable["word"] = ~(kinds["number"] | kinds["date"] | others.is_missing)
    return kinds, notable
