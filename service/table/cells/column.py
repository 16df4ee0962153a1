"""One column of one batch, and what it would be in each way of reading it.

Most cells of most files are ordinary numbers, which one cast reads. The rest are gathered as
distinct strings, and only those meet the full rules.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from service.table.cells import dates, numerals
from service.table.cells.distinct import Distinct
from service.table.cells.names import SPACES
from service.table.cells.notation import notation_of
from service.table.cells.values import spell_level, spell_value
from service.table.chunk import Numbers, Words
from service.table.options import DecimalMark, Spelling, Way

_NO_STRINGS = pl.Series(dtype=pl.String)
_MANY_ROWS = 4000


class Cells:
    def __init__(self, series: pl.Series, na: Sequence[str], quick: bool = True) -> None:
        self.series = _without(series, na) if na else series
        self._na = na
        # `plain` is NaN for all but ordinary numbers. They fit `mark`, or both if it is None.
        self.mark = _clear_mark(self.series)
        words = _as_words(self.series)
        is_cast = quick and words is None
        self.plain = _plain(self.series, self.mark) if is_cast else np.full(len(series), np.nan)
        self.is_other = np.isnan(self.plain)
        self.others = words or Distinct(self._other_strings())

    def text(self, row: int) -> str:
        return spell_value(self.series[row])

    def without_notation(self, spelling: Spelling) -> Cells:
        if spelling.serial and not self.is_other.all():
            return Cells(self._as_strings(), self._na, quick=False).without_notation(spelling)
        pattern = notation_of(spelling)
        if not (pattern and self.others.texts and self.others.matches(pattern).any()):
            return self
        rewritten = (
            self.others.plain_texts(spelling).extend_constant(None, 1).gather(self.others.codes)
        )
        return Cells(rewritten.fill_null(self.series), self._na)

    def measures(self, way: Way) -> Numbers:
        """Numbers or dates: NaN for a missing cell, and infinity for one that is unreadable."""
        if way in dates.ORDERS and not self.is_other.all():
            return Cells(self._as_strings(), self._na, quick=False).measures(way)
        if self._was_cast_otherwise(way):
            return Cells(self.series, self._na, quick=False).measures(way)
        if not self.others.texts:
            return self.plain
        reading = self.others.reading(way)
        reading = np.where(np.isnan(reading) & ~self.others.is_missing, np.inf, reading)
        return np.where(self.is_other, np.append(reading, np.nan)[self.others.codes], self.plain)

    def words(self, spelling: Spelling) -> Words:
        all_other = self.is_other.all() and len(self.others.codes)
        distinct = self.others if all_other else Distinct(self._as_strings())
        values = distinct.texts
        if spelling.is_typed:
            values = [spell_level(value, spelling) for value in values]
        if "" not in values:
            return Words(distinct.codes, values)
        blank = np.array([not value for value in values] + [True])
        return Words(np.where(blank[distinct.codes], np.int32(-1), distinct.codes), values)

    def _was_cast_otherwise(self, way: Way) -> bool:
        if self.series.dtype != pl.String or way == (self.mark or ".") or self.is_other.all():
            return False
        return self.series.str.contains(self.mark or ".", literal=True).any()

    def _other_strings(self) -> pl.Series:
        series, others = self.series, np.count_nonzero(self.is_other)
        if series.dtype != pl.String or others == series.null_count():
            return _NO_STRINGS
        return series if others == len(series) else series.set(pl.Series(~self.is_other), None)

    def _as_strings(self) -> pl.Series:
        if self.series.dtype == pl.String:
            return self.series
        distinct, codes = np.unique(self.series.to_numpy(), return_inverse=True)
        return pl.Series([spell_value(number) for number in distinct.tolist()]).gather(codes)


def _without(series: pl.Series, na: Sequence[str]) -> pl.Series:
    """With null for the words in `na`, and for their numbers however written: -999.0 for -999."""
    numbers = pl.Series(numerals.numbers_among(tuple(na)), dtype=pl.Float64).implode()
    if series.dtype != pl.String:
        return series.set(series.is_in(numbers).fill_null(False), None)
    texts = series.str.strip_chars(SPACES)
    return series.set(
        (texts.is_in(na) | texts.cast(pl.Float64, strict=False).is_in(numbers)).fill_null(False),
        None,
    )


def _as_words(series: pl.Series) -> Distinct | None:
    """If no cell could be an ordinary number. A category's few levels are quicker to try."""
    if series.dtype != pl.String or len(series) < _MANY_ROWS:
        return None
    if not all(text and text[0].isalpha() for text in series.head(4)):
        return None
    distinct = Distinct(series)
    return None if distinct.may_hold_numbers else distinct


def _clear_mark(series: pl.Series) -> DecimalMark | None:
    """The decimal mark, if one of the first cells leaves no doubt about it."""
    if series.dtype != pl.String:
        return None
    for text in series.head(16).to_list():
        if text and not text.isalnum() and len(marks := numerals.marks_that_fit(text.strip())) == 1:
            return marks[0]
    return None


def _plain(series: pl.Series, mark: DecimalMark | None) -> Numbers:
    if series.dtype != pl.String:
        return series.to_numpy()
    if (series[0] or "").startswith(" "):
        series = series.str.strip_chars(" ")
    if mark is None and (whole := _whole_numbers(series)) is not None:
        return whole
    texts = series.str.replace(",", ".", literal=True) if mark == "," else series
    cast = texts.cast(pl.Float64, strict=False)
    if not cast.count():
        return np.full(len(series), np.nan)
    if mark != ".":
        informative = series.str.contains(".", literal=True) if mark else _informative(series)
        cast = cast.set(informative.fill_null(False), None) if informative.any() else cast
    numbers = cast.to_numpy()
    return np.where(infinite, np.nan, numbers) if (infinite := np.isinf(numbers)).any() else numbers


def _whole_numbers(series: pl.Series) -> Numbers | None:
    """If all cells are short whole numbers with no needless character, and so hold no code.

    Their total length shows that, several times faster than a pattern would.
    """
    if not (series[0] or "0").removeprefix("-").isdigit():
        return None
    whole = series.cast(pl.Int64, strict=False)
    if whole.null_count() > series.null_count():
        return None
    numbers = whole.to_numpy().astype(np.float64)
    sizes = np.abs(numbers)
    if not (largest := np.fmax.reduce(sizes)) < 1e15:
        return None
    further_digits = (np.count_nonzero(sizes >= 10**n) for n in range(1, len(str(int(largest)))))
    shortest = whole.count() + np.count_nonzero(numbers < 0) + sum(further_digits)
    return numbers if series.str.len_bytes().sum() == shortest else None


def _informative(series: pl.Series) -> pl.Series:
    """Cells that a cast would read, but which bear on the type or the decimal mark.

    They are codes, fractions, and the first ambiguous number such as 1.234.
    """
    informative = series.str.contains(rf"\.|{numerals.CODE}")
    if not informative.any():
        return informative
    doubtful = series.str.contains(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$").fill_null(False)
    return informative & (~doubtful | doubtful.is_first_distinct())
