"""Dates that pandas wrote as milliseconds since 1970."""

import re

import numpy as np
import polars as pl

from service.table.cells.epochs import DAY_MILLISECONDS, can_be_milliseconds
from service.table.cells.names import fold

_MINUTE = 60_000
# March 1973 to 2100. Smaller numbers are more likely durations, or seconds.
_EARLIEST, _LATEST = 1e11, 4.1e12
# With fewer different values, round amounts could all be whole minutes by chance.
_MIN_DISTINCT = 12
_NAME = re.compile(r"index|modified|.*[ _]at|(.*[ _])?(date|time|datetime|timestamp)([ _].*)?")


def are_epochs(name: str, cells: pl.Series) -> bool:
    """Midnights under any name, or else recent times that are whole minutes or named as times."""
    values = np.unique(cells.drop_nulls().drop_nans().to_numpy())
    if not (values.any() and can_be_milliseconds(values)):
        return False
    is_named = bool(_NAME.fullmatch(fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))))
    are_recent = values[0] >= _EARLIEST and values[-1] <= _LATEST
    are_minutes = len(values) >= _MIN_DISTINCT and not np.any(values % _MINUTE)
    return not np.any(values % DAY_MILLISECONDS) or (are_recent and (is_named or are_minutes))


def as_iso(cells: pl.Series) -> pl.Series:
    """Numbers that cannot be such dates stay, to be refused with their row."""
    cells = cells.fill_nan(None)
    if not can_be_milliseconds(cells.drop_nulls().to_numpy()):
        return cells
    times = cells.cast(pl.Int64).cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
    return times.str.strip_suffix("T00:00:00")
