"""What a pass learns about a column: moments for numbers, and counts for levels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.blocks import Floats
from service.blocks.moments import Moments
from service.table import ColumnProfile, Numbers, Words


class Tally(dict[Any, float]):
    """The weight of each value in a column; that of its missing cells is under None."""

    def __missing__(self, value: Any) -> float:
        return 0.0

    @staticmethod
    def of(column: Numbers | Words, weights: Floats | None) -> Tally:
        codes, values = coded(column)
        totals = np.bincount(np.add(codes, 1, dtype=np.intp), weights, len(values) + 1)
        tally, labels = Tally(), [None, *values]
        for code in np.flatnonzero(totals).tolist():
            tally[labels[code]] += float(totals[code])
        return tally

    def total(self) -> float:
        return sum(self.values())

    def __add__(self, other: Tally) -> Tally:
        # In place: a pass owns its partial results, and a copy for each block would be quadratic.
        for value, weight in other.items():
            self[value] += weight
        return self


def coded(column: Numbers | Words) -> tuple[NDArray[np.integer], Sequence[Any]]:
    """Any column as codes into a list of values, with -1 for a missing cell."""
    if isinstance(column, Words):
        return column.codes, column.values
    # Most are targets with two classes, which need no sorting.
    low, high = column.min(initial=np.inf), column.max(initial=-np.inf)
    if low < high and ((is_high := column == high) | (column == low)).all():
        return is_high.astype(np.intp), [float(low), float(high)]
    values = np.unique(column)
    values = values[~np.isnan(values)]
    codes = np.searchsorted(values, column)
    codes[np.isnan(column)] = -1
    return codes, values.tolist()


def looked_up(column: Numbers | Words, table: dict[Any, float], default: float) -> Floats:
    """`table`'s entry for each cell's value."""
    codes, values = coded(column)
    found = [table.get(value, default) for value in (*values, None)]
    return np.asarray(np.array(found, dtype=np.float64).take(codes))


def profiled_moments(columns: Sequence[ColumnProfile], rows: int) -> Moments | None:
    """Those of the number and date columns over all rows, if the upload's profile has them."""
    numeric = [column for column in columns if column.type in ("number", "date")]
    # A constant's mean must be exact, and a profile's squares may have left a double's range.
    if not all(c.sd and 1e-100 < c.sd < 1e100 and c.min != c.max for c in numeric):
        return None
    figures = [(c.mean, c.sd, c.min, c.max, c.missing) for c in numeric]
    mean, sd, low, high, missing = np.array(figures, dtype=np.float64).reshape(-1, 5).T
    return Moments(rows - missing, mean, sd * np.sqrt(rows - missing - 1), low, high, missing)
