"""The profile of each column, gathered chunk by chunk in bounded memory."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from service.notices import Notice
from service.table.cells import levels
from service.table.cells.dates import show_date
from service.table.cells.distinct import count_codes
from service.table.chunk import Chunk, Numbers, Words
from service.table.description import ColumnProfile, JsonType
from service.table.options import ColumnSpec
from service.table.profile.sketch import Sketch, hash_numbers, hash_words

_EXACT_DISTINCT, _EXACT_DISTINCT_NUMBERS = 2**15, 2**10
# Levels counted in one column, and in all columns together.
_MAX_LEVELS, _MAX_LEVELS_IN_ALL = 2**15, 2**21
_MAX_LEVEL_CHARACTERS = 200
_SAMPLE, _SHOWN_LEVELS = 200, 10


@dataclass(frozen=True)
class Findings:
    profile: ColumnProfile
    merges: dict[str, str] = field(default_factory=dict)
    notices: Sequence[Notice] = ()
    # Levels that elsewhere would mean missing, such as NA.
    missing_words: Sequence[str] = ()


class NumberProfiler:
    def __init__(self, name: str) -> None:
        # Only under a name like an identifier's does it matter whether all values differ.
        self._may_identify = levels.is_id_name(name)
        self._sketch = Sketch(_EXACT_DISTINCT if self._may_identify else _EXACT_DISTINCT_NUMBERS)
        self._filled, self._min, self._max = 0, math.inf, -math.inf
        self._mean = self._squares = 0.0
        self._are_whole = True

    def add(self, numbers: Numbers) -> None:
        if math.isnan(least := numbers.min()):
            numbers = numbers[~np.isnan(numbers)]
            least = numbers.min(initial=math.inf)
        if not len(numbers):
            return
        low, high = float(least), float(numbers.max())
        self._min, self._max = min(self._min, low), max(self._max, high)
        self._add_moments(numbers)
        self._are_whole = self._are_whole and bool((numbers == np.floor(numbers)).all())
        if self._are_whole and high - low < len(numbers) / 2:
            # Counting them is quicker than to hash and sort them all.
            numbers = np.flatnonzero(np.bincount((numbers - low).astype(np.intp))) + low
        self._sketch.add(hash_numbers(numbers))

    def finish(self, spec: ColumnSpec, rows: int) -> Findings:
        distinct = min(self._sketch.count(), self._filled)
        profile = ColumnProfile(
            spec.name, spec.type, rows - self._filled, distinct, spelling=spec.spelling
        )
        figures = {"min": self._min, "max": self._max, "mean": self._mean} if distinct else {}
        if spec.type == "date":
            dates: dict[str, Any] = {
                name: show_date(days, spec.spelling.local) for name, days in figures.items()
            }
            return Findings(replace(profile, **dates))
        # With no sd, as for a date, a job surveys the rows, which the term for the hour needs.
        if self._filled > 1 and not spec.spelling.clock:
            figures["sd"] = math.sqrt(self._squares / (self._filled - 1))
        finite: dict[str, Any] = {name: x for name, x in figures.items() if math.isfinite(x)}
        numbers_rows = _are_nearly_unique(distinct, self._filled) or levels.is_frame_index(
            spec.name
        )
        identifier = self._may_identify and self._are_whole and numbers_rows and distinct > 1
        largest = max(-self._min, self._max)
        if 1000 <= largest < math.inf and (self._are_whole or self._min >= 1000):
            profile = replace(
                profile, spelling=replace(spec.spelling, digits=len(str(int(largest))))
            )
        return Findings(replace(profile, identifier=identifier, literal="number", **finite))

    def _add_moments(self, numbers: Numbers) -> None:
        """Sums of squares about each chunk's own mean, which do not cancel when it is large."""
        with np.errstate(all="ignore"):
            centred = numbers - (mean := float(numbers.mean()))
            squares = float(np.einsum("i,i", centred, centred))
        before, self._filled = self._filled, self._filled + len(numbers)
        shift, share = mean - self._mean, len(numbers) / self._filled
        self._mean += shift * share
        self._squares += squares + (before * share * shift) * shift


class WordProfiler:
    def __init__(self, max_levels: int) -> None:
        self._max_levels = max_levels
        self._sketch = Sketch(_EXACT_DISTINCT)
        self._counts: dict[str, int] = {}
        self._sample: list[str] = []
        self._filled = 0

    def add(self, words: Words) -> None:
        counts = count_codes(words.codes, len(words.values))
        self._filled += int(counts.sum())
        self._sketch.add(hash_words(words.values)[counts > 0])
        if len(self._sample) < _SAMPLE:
            spread = words.values[:: len(words.values) // _SAMPLE + 1]
            self._sample = list({*self._sample, *(value[:1000] for value in spread if value)})
        # Once the levels are too many to be a category's, new ones are no longer taken in.
        room = len(self._counts) < self._max_levels
        for value, count in zip(words.values, counts.tolist(), strict=True):
            if value in self._counts:
                self._counts[value] += count
            elif room and count and len(value) <= _MAX_LEVEL_CHARACTERS:
                self._counts[value] = count

    def finish(self, spec: ColumnSpec, rows: int, type_given: bool) -> Findings:
        name, spelling = spec.name, spec.spelling
        distinct = min(self._sketch.count(), self._filled)
        literal: JsonType = (
            "boolean" if spelling.boolean else "number" if spelling.decimal else "string"
        )
        profile = ColumnProfile(
            name, spec.type, rows - self._filled, distinct, False, literal, spelling
        )
        varied = distinct > min(100, max(self._filled / 2, 2))
        if spec.type == "text" or (not type_given and varied and levels.are_prose(self._sample)):
            return Findings(replace(profile, type="text"))
        notices = [] if type_given else self._unit_notices(name)
        if not type_given and are_identifiers(name, distinct, self._filled):
            return Findings(replace(profile, identifier=True), notices=notices)
        merges = levels.find_merges(self._counts)
        for spelled, level in merges.items():
            self._counts[level] += self._counts.pop(spelled)
        commonest = dict(Counter(self._counts).most_common(_SHOWN_LEVELS))
        profile = replace(profile, distinct=distinct - len(merges), levels=commonest)
        notices += levels.level_notices(name, self._counts, merges)
        return Findings(profile, merges, notices, levels.missing_words(self._counts))

    def _unit_notices(self, name: str) -> list[Notice]:
        if not levels.are_measurements(self._sample):
            return []
        detail = f"Column {name!r} was read as words, since cells such as {min(self._sample)!r}"
        return [Notice("units", f"{detail} do not all have one unit. Convert them to one.", [name])]


class Profiler:
    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self.rows = 0
        self._numbers: dict[str, NumberProfiler] = {}
        self._words: dict[str, WordProfiler] = {}

    def add(self, chunk: Chunk) -> None:
        max_levels = min(_MAX_LEVELS, _MAX_LEVELS_IN_ALL // max(len(chunk.columns), 1))
        for name, cells in chunk.columns.items():
            if isinstance(cells, Words):
                if not self.rows:
                    self._words[name] = WordProfiler(max_levels)
                self._words[name].add(cells)
            else:
                if not self.rows:
                    self._numbers[name] = NumberProfiler(name)
                self._numbers[name].add(cells)
        self.rows += chunk.rows

    def finish(self, spec: ColumnSpec, type_given: bool) -> Findings:
        if spec.name in self._numbers:
            return self._numbers[spec.name].finish(spec, self.rows)
        return self._words[spec.name].finish(spec, self.rows, type_given)


def are_identifiers(name: str, distinct: int, filled: int) -> bool:
    """Strings that are nearly all different. In a very small table, that may be chance."""
    if filled >= 20:
        return distinct >= 0.75 * filled
    if levels.is_id_name(name):
        return distinct > 1 and _are_nearly_unique(distinct, filled)
    return distinct == filled >= 8 or distinct == filled - 1 >= 12


def _are_nearly_unique(distinct: int, filled: int) -> bool:
    """A row that was entered twice does not make a feature of an id."""
    return distinct >= 0.9 * filled or distinct == filled - 1 >= 4
