"""One column of one batch, and what it would be in each way of reading it.

Most cells of most files are ordinary numbers, which one cast reads. The rest are gathered as
distinct strings, and only those meet the full rules.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.table import dates, numerals
from service.table.chunk import Numbers, Words
from service.table.limits import MAX_CELL_CHARACTERS, too_long
from service.table.names import SPACES
from service.table.options import DateOrder, DecimalMark, Spelling
from service.table.values import spell_level, spell_value

Way = DecimalMark | DateOrder

_ISO_SECONDS = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]+)?Z?$"
_NO_STRINGS = pl.Series(dtype=pl.String)


class Cells:
    def __init__(self, series: pl.Series, na: Sequence[str], quick: bool = True) -> None:
        self._series = _without(series, na) if na else series
        self._na = na
        # `plain` is NaN for all but ordinary numbers. They fit `mark`, or both if it is None.
        self.mark = _clear_mark(self._series)
        self.plain = _plain(self._series, self.mark) if quick else np.full(len(series), np.nan)
        self.is_other = np.isnan(self.plain)
        self.others = Distinct(self._other_strings())

    def text(self, row: int) -> str:
        return spell_value(self._series[row])

    def measures(self, way: Way) -> Numbers:
        """Numbers or dates: NaN for a missing cell, and infinity for one that is unreadable."""
        if way in dates.ORDERS and not self.is_other.all():
            return Cells(self._as_strings(), self._na, quick=False).measures(way)
        if self.mark not in (None, way) and not self.is_other.all():
            return Cells(self._series, self._na, quick=False).measures(way)
        if not len(self.others.values):
            return self.plain
        reading = self.others.reading(way)
        reading = np.where(np.isnan(reading) & ~self.others.is_missing, np.inf, reading)
        return np.where(self.is_other, np.append(reading, np.nan)[self.others.codes], self.plain)

    def words(self, spelling: Spelling) -> Words:
        all_other = self.is_other.all() and len(self.others.codes)
        distinct = self.others if all_other else Distinct(self._as_strings())
        values: list[str] = distinct.values.to_list()
        if spelling.decimal or spelling.boolean:
            values = [spell_level(value, spelling) for value in values]
        if "" not in values:
            return Words(distinct.codes, values)
        blank = np.array([not value for value in values] + [True])
        return Words(np.where(blank[distinct.codes], np.int32(-1), distinct.codes), values)

    def _other_strings(self) -> pl.Series:
        series, others = self._series, np.count_nonzero(self.is_other)
        if series.dtype != pl.String or others == series.null_count():
            return _NO_STRINGS
        return series if others == len(series) else series.set(pl.Series(~self.is_other), None)

    def _as_strings(self) -> pl.Series:
        if self._series.dtype == pl.String:
            return self._series
        distinct, codes = np.unique(self._series.to_numpy(), return_inverse=True)
        return pl.Series([spell_value(number) for number in distinct.tolist()]).gather(codes)


class Distinct:
    """Strings as `values[codes]`, tidied; a null has the code -1."""

    def __init__(self, strings: pl.Series) -> None:
        self.codes: NDArray[np.int32] = np.empty(0, np.int32)
        self.values = strings
        if len(strings):
            encoded = (
                strings.rechunk().to_arrow(compat_level=pl.CompatLevel.newest()).dictionary_encode()
            )
            self.codes = encoded.indices.fill_null(-1).to_numpy()
            self.values = _tidied(pl.Series(encoded.dictionary))

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    @cached_property
    def is_missing(self) -> NDArray[np.bool_]:
        return self.is_in(list(numerals.MISSING_WORDS))

    def is_in(self, words: Sequence[str]) -> NDArray[np.bool_]:
        return self._lower_starts.is_in(words).to_numpy()

    def matches(self, pattern: str) -> NDArray[np.bool_]:
        return self._folded.str.contains(pattern).to_numpy()

    def reading(self, way: Way) -> Numbers:
        """Each value as a number or a date, or NaN."""
        return self._numbers[way] if way in self._numbers else self._dates[way]

    @cached_property
    def _lower_starts(self) -> pl.Series:
        return self.values.str.head(12).str.to_lowercase()

    @cached_property
    def _folded(self) -> pl.Series:
        return self.values if _is_ascii(self.values) else self.values.str.normalize("NFKC")

    @cached_property
    def _numbers(self) -> dict[str, Numbers]:
        return {mark: self._read_numbers(mark) for mark in numerals.MARKS}

    def _read_numbers(self, mark: DecimalMark) -> Numbers:
        numbers = np.full(len(self.values), np.nan)
        if (fits := self.matches(numerals.GRAMMAR[mark])).any():
            texts = self._folded.filter(fits)
            for pattern, replacement in numerals.REWRITES[mark]:
                texts = texts.str.replace_all(pattern, replacement.replace("\\", "$"))
            numbers[fits] = texts.cast(pl.Float64).to_numpy()
        return np.where(np.isinf(numbers), np.nan, numbers)

    @cached_property
    def _dates(self) -> dict[str, Numbers]:
        days = np.full((len(dates.ORDERS), len(self.values)), np.nan)
        if (rest := self.matches(f"{dates.GRAMMAR}|^[12][0-9]{{3}}([0-9]{{4}})?$")).any():
            # Timestamps are mostly distinct, and too many to read one by one.
            iso = self.matches(_ISO_SECONDS)
            days[:, iso] = _read_timestamps(self._folded.filter(iso))
            rest = rest & ~iso
            texts = self.values.filter(rest).to_list()
            days[:, rest] = np.array([*map(dates.read_date, texts)]).reshape(-1, len(days)).T
        return dict(zip(dates.ORDERS, days, strict=True))


def _without(series: pl.Series, na: Sequence[str]) -> pl.Series:
    """With null for the words in `na`, and for their numbers however written: -999.0 for -999."""
    numbers = []
    for word in na:
        with suppress(ValueError):
            numbers.append(float(word))
    if series.dtype != pl.String:
        return series.set(series.is_in(numbers).fill_null(False), None)
    texts = series.str.strip_chars(SPACES)
    return series.set(
        (texts.is_in(na) | texts.cast(pl.Float64, strict=False).is_in(numbers)).fill_null(False),
        None,
    )


def _clear_mark(series: pl.Series) -> DecimalMark | None:
    """The decimal mark, if one of the first cells leaves no doubt about it."""
    for text in series.head(16).to_list() if series.dtype == pl.String else ():
        if text and len(marks := numerals.marks_that_fit(text.strip())) == 1:
            return marks[0]
    return None


def _plain(series: pl.Series, mark: DecimalMark | None) -> Numbers:
    if series.dtype != pl.String:
        return series.to_numpy()
    if (series[0] or "").startswith(" "):
        series = series.str.strip_chars(" ")
    texts = series.str.replace(",", ".", literal=True) if mark == "," else series
    cast = texts.cast(pl.Float64, strict=False)
    if mark != "." and cast.count():
        doubtful = series.str.contains(r"\." if mark else rf"\.|{numerals.CODE}")
        cast = cast.set(doubtful.fill_null(False), None) if doubtful.any() else cast
    numbers = cast.to_numpy()
    return np.where(infinite, np.nan, numbers) if (infinite := np.isinf(numbers)).any() else numbers


def _tidied(strings: pl.Series) -> pl.Series:
    if (strings.str.len_chars() > MAX_CELL_CHARACTERS).any():
        raise too_long("A cell", MAX_CELL_CHARACTERS)
    strings = strings.str.strip_chars(SPACES)
    return strings if _is_ascii(strings) else strings.str.normalize("NFC")


def _is_ascii(strings: pl.Series) -> bool:
    return not strings.str.contains(r"[^\x00-\x7f]").any()


def _read_timestamps(texts: pl.Series) -> Numbers:
    texts = texts.str.replace("T", " ", literal=True).str.strip_suffix("Z")
    moments = texts.str.to_datetime(
        "%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False, cache=False
    )
    days: Numbers = moments.to_physical().cast(pl.Float64).to_numpy() / dates.DAY_MICROSECONDS
    return days
