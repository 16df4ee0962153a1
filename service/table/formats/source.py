"""What every format gives: batches of cells whose types are not settled yet."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.notices import Notice
from service.table.cells.numerals import MARKS, marks_that_fit
from service.table.cells.values import NUMBER_TYPES, spell_value

# Beyond this, a double cannot tell a whole number from the next.
EXACT_INTEGERS = 2**53


@dataclass(frozen=True)
class Batch:
    # Float64 where the format itself says that the cells are numbers, otherwise String.
    columns: Mapping[str, pl.Series]
    # Each row's line in a text file, or its number in another format.
    row_numbers: NDArray[np.intp]
    # Empty lines that were passed over.
    empty_rows: Sequence[int] = ()


Batches = Generator[Batch]


@dataclass
class TableSource:
    # Each call starts again from the first row.
    batches: Callable[[], Batches]
    # How the file was read, for the dataset's description: its separator, sheet and so on.
    reading: dict[str, Any] = field(default_factory=dict)
    # What messages call a row.
    unit: str = "row"
    notices: list[Notice] = field(default_factory=list)
    # Columns that the file gave no name. They are dropped if they have no values either.
    unnamed: Sequence[str] = ()
    # The first few empty rows that were passed over.
    empty_rows: list[int] = field(default_factory=list)
    # Columns known to hold numbers with a decimal point, which a format may parse as floats.
    float_columns: set[str] = field(default_factory=set)
    # Whether a column's cells were all strings, in a format that tells "1" from 1.
    strings: Mapping[str, bool] = field(default_factory=dict)
    # Columns that the format declares to be categories, and to be times in UTC.
    categories: frozenset[str] = frozenset()
    in_utc: frozenset[str] = frozenset()

    def warn(self, notice: Notice) -> None:
        if notice not in self.notices:
            self.notices.append(notice)


def series_of(values: Sequence[Any]) -> pl.Series:
    """A column of Python scalars, as a batch holds it."""
    types = set(map(type, values))
    if types <= NUMBER_TYPES and (int not in types or _are_exact(values)):
        return pl.Series(values=values, dtype=pl.Float64)
    if not types <= {str, type(None)}:
        values = [_unambiguous_text(value) for value in values]
    return pl.Series(values=values, dtype=pl.String)


def _are_exact(numbers: Sequence[Any]) -> bool:
    if max(map(abs, filter(None, numbers)), default=0) <= EXACT_INTEGERS:
        return True
    return all(abs(number) <= EXACT_INTEGERS for number in numbers if type(number) is int)


def _unambiguous_text(value: object) -> str:
    """A true number among strings must not be taken for a thousand: 1.234 becomes 1.2340."""
    text = spell_value(value)
    doubtful = type(value) is float and "." in text and len(marks_that_fit(text)) == len(MARKS)
    return f"{text}0" if doubtful else text
