"""The distinct strings of a column's batch, each read once in every way."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.table.cells import dates, notation, numerals, timestamps
from service.table.cells.names import tidy_all
from service.table.chunk import Numbers
from service.table.limits import MAX_CELL_CHARACTERS, too_long
from service.table.options import DecimalMark, Spelling, Way

_MISSING = f"(?i)^(?:{'|'.join(map(re.escape, sorted(numerals.MISSING_WORDS)))})$"
_NO_WORDS = (_MISSING, numerals.BOOLEAN, numerals.INFINITY, r"\d")
_MORE_THAN_A_WORD = "(?i)" + "|".join(pattern.removeprefix("(?i)") for pattern in _NO_WORDS)
# Each call of Polars has a fixed cost, which a table of thousands of columns multiplies.
_FEW, _FEW_NUMBERS, _SHORT, _MANY_DATES = 48, 100, 64, 200
_COMPACT = dates.COMPACT.removeprefix("(?i)")


class Distinct:
    """Strings as `texts[codes]`, tidied; a null has the code -1."""

    def __init__(self, strings: pl.Series) -> None:
        self.codes: NDArray[np.int32] = np.empty(0, np.int32)
        self.texts: list[str] = []
        if len(strings):
            views = strings.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
            encoded = views.dictionary_encode()
            self.codes = _filled(pl.Series(encoded.indices))
            self.texts = tidy_all(pl.Series(encoded.dictionary).to_list())
        if max(map(len, self.texts), default=0) > MAX_CELL_CHARACTERS:
            raise too_long("A cell", MAX_CELL_CHARACTERS)

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return count_codes(self.codes, len(self.texts))

    @cached_property
    def is_missing(self) -> NDArray[np.bool_]:
        return self._contain(self._series, _MISSING)

    @cached_property
    def are_all_words(self) -> bool:
        """A quick test that spares most categories the full rules."""
        return not self._contain(self._series, _MORE_THAN_A_WORD).any()

    @property
    def may_hold_numbers(self) -> bool:
        return self._contain(self._series, r"^[-+.,0-9]").any().item()

    def matches(self, pattern: str) -> NDArray[np.bool_]:
        return self._contain(self._narrowed, pattern)

    def extracts(self, pattern: str, among: NDArray[np.bool_]) -> set[str]:
        return set(self._narrowed.filter(among).str.extract(pattern, 0).drop_nulls().unique())

    def without(self, *patterns: str) -> Distinct:
        """The same texts, in the same places, with these parts cut out."""
        texts = self._narrowed
        for pattern in patterns:
            texts = texts.str.replace(pattern, "")
        rest = Distinct(texts.clear())
        rest.codes, rest.texts = self.codes, texts.to_list()
        return rest

    def plain_texts(self, spelling: Spelling) -> pl.Series:
        """What `notation.plain_text` makes of each."""
        if spelling.clock or spelling.serial or spelling.year_first:
            return pl.Series([notation.plain_text(text, spelling) for text in self.texts])
        noted = pl.Series(self.matches(notation.notation_of(spelling)))
        return _rewritten(self._narrowed, notation.cuts(spelling)).zip_with(noted, self._series)

    def reading(self, way: Way) -> Numbers:
        """Each text as a number or a date, or NaN."""
        return self._numbers[way] if way in numerals.MARKS else self._dates[way]

    def _contain(self, texts: pl.Series, pattern: str) -> NDArray[np.bool_]:
        if len(texts) <= _FEW and max(map(len, self.texts), default=0) <= _SHORT:
            return np.array([bool(re.search(pattern, text)) for text in texts.to_list()], bool)
        return texts.str.contains(pattern).to_numpy()

    @cached_property
    def _series(self) -> pl.Series:
        return pl.Series(self.texts, dtype=pl.String)

    @cached_property
    def _narrowed(self) -> pl.Series:
        if all(map(str.isascii, self.texts)):
            return self._series
        return pl.Series([*map(numerals.narrowed, self.texts)], dtype=pl.String)

    @cached_property
    def _numbers(self) -> dict[str, Numbers]:
        return {mark: self._read_numbers(mark) for mark in numerals.MARKS}

    def _read_numbers(self, mark: DecimalMark) -> Numbers:
        numbers = np.full(len(self.texts), np.nan)
        if (fits := self.matches(numerals.GRAMMAR[mark])).sum() <= _FEW_NUMBERS:
            numbers[fits] = [
                numerals.read_number(text, mark) for text in compress(self.texts, fits)
            ]
        else:
            texts = _rewritten(self._narrowed.filter(fits), numerals.REWRITES[mark])
            numbers[fits] = texts.cast(pl.Float64).to_numpy()
        return np.where(np.isinf(numbers), np.nan, numbers)

    @cached_property
    def _dates(self) -> dict[str, Numbers]:
        days = np.full((len(dates.ORDERS), len(self.texts)), np.nan)
        if (dated := self.matches(f"{dates.GRAMMAR}|{dates.DIGITS_ONLY}|{_COMPACT}")).any():
            # Timestamps are mostly distinct, and too many to read one by one.
            if (iso := self.matches(timestamps.ISO_SECONDS)).any():
                days[:, iso] = timestamps.read_iso(self._narrowed.filter(iso))
            if np.count_nonzero(unread := dated & np.isnan(days[0])) > _MANY_DATES:
                days[:, unread] = timestamps.read_in_parts(self._narrowed.filter(unread))
            rest = np.flatnonzero(dated & np.isnan(days).all(axis=0))
            days[:, rest] = timestamps.read_each([self.texts[at] for at in rest.tolist()])
        return dict(zip(dates.ORDERS, days, strict=True))


def count_codes(codes: NDArray[np.int32], size: int) -> NDArray[np.intp]:
    """The rows with each code. The code -1, a missing cell, is not counted."""
    return np.bincount(codes + 1, minlength=size + 1)[1:]


def _rewritten(texts: pl.Series, rewrites: Iterable[tuple[str, str]]) -> pl.Series:
    """As `re.sub` would, with each pattern and replacement in turn."""
    for pattern, replacement in rewrites:
        texts = texts.str.replace_all(pattern, replacement.replace("\\", "$"))
    return texts


def _filled(codes: pl.Series) -> NDArray[np.int32]:
    """Arrow would do this too, but first takes a sixth of a second to import pandas."""
    return (codes.fill_null(-1) if codes.has_nulls() else codes).to_numpy()
