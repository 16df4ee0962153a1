"""Many timestamps at once, as days. Where orders can differ, the result has a row for each."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from service.table.cells import dates
from service.table.chunk import Numbers

ISO_SECONDS = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-2][0-9]:[0-9]{2}:[0-5][0-9](\.[0-9]{1,9})?Z?$"
_PARTS = (
    r"^(?<day>[0-9]+[-/.][0-9A-Za-z]+[-/.][0-9]+)[T ](?<minute>[0-9]{1,2}:[0-9]{2})"
    r"(?::(?<seconds>[0-5][0-9](?:\.[0-9]{1,6})?))?(?<zone>[ +\-A-Za-z].*)?$"
)


def read_each(texts: Sequence[str]) -> Numbers:
    return np.reshape([*map(dates.read_date, texts)], (-1, len(dates.ORDERS))).T


def read_iso(texts: pl.Series) -> Numbers:
    texts = texts.str.replace("T", " ", literal=True).str.strip_suffix("Z")
    moments = texts.str.to_datetime(
        "%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False, cache=False
    )
    days: Numbers = moments.to_physical().cast(pl.Float64).to_numpy() / dates.DAY_MICROSECONDS
    return days


def read_in_parts(texts: pl.Series) -> Numbers:
    """NaN unless a text is a day and a time. Its day and its minute recur, though it does not."""
    day, minute, seconds, zone = texts.str.extract_groups(_PARTS).struct.unnest()
    midnights = _microseconds(day)
    minutes = _microseconds("1970-01-01 " + minute + zone.fill_null(""))
    rest = np.rint(seconds.cast(pl.Float64).fill_null(0).to_numpy() * 10**6)
    days: Numbers = (midnights + (minutes + rest)) / dates.DAY_MICROSECONDS
    return days


def _microseconds(texts: pl.Series) -> Numbers:
    texts = texts.fill_null("")
    distinct = texts.unique().to_list()
    codes = texts.cast(pl.Enum(distinct)).to_physical().to_numpy()
    return np.asarray(np.rint(read_each(distinct) * dates.DAY_MICROSECONDS).take(codes, axis=1))
