"""Counts of the ways in which a column's cells can be read. They add up over batches."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress, islice

import numpy as np
from numpy.typing import NDArray

from service.table.cells import notation
from service.table.cells.column import Cells
from service.table.cells.dates import EITHER_CENTURY, ORDERS, SHORT_MONTH, VERSION
from service.table.cells.distinct import Distinct
from service.table.cells.numerals import BOOLEAN, CODE, CURRENCY, INFINITY, LONG, MARKS, narrowed

_Masks = dict[str, NDArray[np.bool_]]
_WAYS = {"number": MARKS, "date": ORDERS}
# Enough different values, or units, to tell few from many.
MAX_VALUES = 21
MAX_SPELLINGS = 100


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
    # The earliest and the latest day in each order, where the orders differ, and the like.
    ends: dict[str, list[float]] = field(default_factory=dict)
    units: set[str] = field(default_factory=set)
    # Some of the cells that are measures or quoted numbers.
    values: set[str] = field(default_factory=set)
    # How its fractions are written, or None if they are many.
    spellings: set[str] | None = field(default_factory=set)
    # Those that end in a needless zero, such as 3.10.
    padded: set[str] = field(default_factory=set)

    def add(self, later: Evidence) -> None:
        self.filled += later.filled
        self.fits.update(later.fits)
        self.examples = later.examples | self.examples
        self.currencies |= later.currencies
        self.units = some_of(self.units | later.units)
        self.values = some_of(self.values | later.values)
        if self.spellings is None or later.spellings is None:
            self.spellings = None
        else:
            self.spellings |= later.spellings
            self.padded |= later.padded
            if len(self.spellings) > MAX_SPELLINGS:
                self.spellings = None
        for order, days in later.ends.items():
            days = [*days, *self.ends.get(order, ())]
            self.ends[order] = [min(days), max(days)]

    def span(self, order: str) -> float:
        first, last = self.ends.get(order, (0, 0))
        return last - first

    def share(self, kind: str) -> float:
        return self.fits[kind] / self.filled if self.filled else 0.0

    def best[Way: str](self, ways: Sequence[Way]) -> Sequence[Way]:
        """The ways that read the most cells."""
        most = max(self.fits[way] for way in ways)
        return [way for way in ways if self.fits[way] == most]


def some_of(values: Iterable[str]) -> set[str]:
    return set(islice(values, MAX_VALUES))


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
    evidence = Evidence(
        int(others.counts[filled].sum()),
        fits,
        {kind: Example(int(row_numbers[row]), cells.text(row)) for kind, row in rows.items()},
        others.extracts(CURRENCY, kinds["number"]) if kinds and kinds["number"].any() else set(),
        {order: _ends(others.reading(order)) for order in ORDERS if "date" in rows and fits[order]},
    )
    if fits["unit"]:
        evidence.units = some_of(others.extracts(notation.UNIT, kinds["unit"]))
        evidence.values = some_of(compress(others.texts, kinds["measure"]))
        fits["zero"] = int(np.count_nonzero(cells.plain == 0))
        fits["zero"] += int(others.counts[others.reading(".") == 0].sum())
    if fits["percentage"]:
        bare = kinds["number"] & ~kinds["percentage"] & (np.abs(others.reading(".")) > 1)
        fits["bare percentage"] = int(np.count_nonzero(np.abs(cells.plain) > 1) + bare.sum())
    if "month" in rows:
        evidence.ends["month"] = _ends(others.reading("dmy")[notable["month"]])
    if fits["named month"]:
        evidence.ends |= _outer_fields(compress(others.texts, kinds["named month"]))
    return evidence


def _outer_fields(texts: Iterable[str]) -> dict[str, list[float]]:
    """The ranges of the first and the last field of dates such as 24-Jan-01."""
    matches = filter(None, (re.match(notation.NAMED_MONTH, narrowed(text)) for text in texts))
    firsts, lasts = np.array([found.group(1, 3) for found in matches], float).T
    return {"first field": _ends(firsts), "last field": _ends(lasts)}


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
        kinds["version"] = kinds["date"] & others.matches(VERSION)
        kinds["utc"] = others.matches(notation.UTC)
        kinds["offset"] = others.matches(notation.OFFSET) & ~kinds["utc"]
        kinds["named month"] = notable["named month"] = others.matches(notation.NAMED_MONTH)
        notable["month"] = others.matches(f"(?i)^{SHORT_MONTH}$")
    if kinds["number"].any():
        kinds["percentage"] = kinds["number"] & others.matches("%")
    notable["word"] = ~(kinds["number"] | kinds["date"] | others.is_missing)
    if notable["word"].any():
        kinds["clock"] = others.matches(notation.CLOCK)
        candidates = notable["word"] & ~kinds["clock"] & others.matches(notation.MEASURE)
        if candidates.any():
            _classify_measures(others, candidates, kinds, notable)
    return kinds, notable


def _classify_measures(
    others: Distinct, candidates: NDArray[np.bool_], kinds: _Masks, notable: _Masks
) -> None:
    """Numbers with a unit or a bound. They show the decimal mark as any others do."""
    bare = others.without(notation.BOUND, f" ?{notation.UNIT}")
    candidates = candidates & ~bare.matches(CODE)
    readings = np.where(candidates, [bare.reading(mark) for mark in MARKS], np.nan)
    for mark, numbers in zip(MARKS, readings, strict=True):
        kinds[mark] = kinds[mark] | ~np.isnan(numbers)
    notable["number"] |= np.fmin.reduce(readings) < np.fmax.reduce(readings)
    kinds["measure"] = measures = np.asarray(~np.isnan(readings).all(axis=0))
    kinds["bound"] = notable["bound"] = measures & others.matches(notation.BOUND)
    kinds["unit"] = measures & others.matches(notation.UNIT)
    kinds["lettered"] = measures & others.matches(notation.LETTERED)
