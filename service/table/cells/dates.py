"""How people write dates. A date is held as days since 1970-01-01 UTC."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from service.table.cells.numerals import narrowed
from service.table.options import DateOrder

ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
DAY_MICROSECONDS = 86_400_000_000
# Two-digit years start here, since tables hold more dates of birth than of the far future.
FIRST_SHORT_YEAR = 1940

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, len(name))
}
MONTH = f"(?:{'|'.join(_MONTHS)})"
SHORT_MONTH = f"{MONTH}-[0-9]{{2}}"  # How Excel saves a month.
_DAY = "[0-9]{1,2}(?:st|nd|rd|th)?"
_YEAR = "(?:[0-9]{4}|[0-9]{2})"
_CALENDAR = "|".join(
    [
        "[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}",
        "[0-9]{4} ?[年년] ?[0-9]{1,2} ?[月월] ?[0-9]{1,2} ?[日일]",
        "[12][0-9]{3}[-/][0-9]{2}|[0-9]{2}[-/](?:19|20)[0-9]{2}",
        f"[0-9]{{1,2}}[-/][0-9]{{1,2}}[-/]{_YEAR}",
        rf"[0-9]{{1,2}}\. ?[0-9]{{1,2}}\. ?{_YEAR}",
        f"{_DAY}[-/. ]{{0,2}}{MONTH}[-/., ]{{0,2}}{_YEAR}",
        f"{MONTH}[-/. ]{{1,2}}{_DAY}[-/, ]{{1,2}}{_YEAR}",
        f"{MONTH}[-/., ]{{1,2}}[0-9]{{4}}",
        SHORT_MONTH,
        f"[0-9]{{4}}[-/ ]{MONTH}[-/ ][0-9]{{1,2}}",
    ]
)
_CLOCK = r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,]([0-9]+))?)? ?([ap]m)?"
_ZONE = " ?(?:z|utc|gmt)?(?:([-+])([0-9]{2}):?([0-9]{2})?)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? )?"

# Both `re` and Polars run this pattern.
GRAMMAR = f"(?i)^{_WEEKDAY}({_CALENDAR})(?:(?:[t:]|,? +){_CLOCK}{_ZONE})?$"
_DATE = re.compile(GRAMMAR, re.ASCII)
# These read as numbers unless a date is asked for.
DIGITS_ONLY = "^([12][0-9]{3})(?:([0-9]{2})([0-9]{2})?)?$"
# ISO 8601's basic form, as in 20141013T093000Z.
COMPACT = (
    "(?i)^([12][0-9]{3})-?([0-9]{2})-?([0-9]{2})[t _]?([0-9]{2}):?([0-9]{2})(?::?([0-9]{2}))?"
    "((?:[.,][0-9]+)?(?:z| ?utc| ?[-+][0-9:]{2,5})?)$"
)
# With points, a short form such as 1.2.10 is more likely a version.
VERSION = r"^(?:[0-9]\.[0-9]{1,2}|[0-9]{2}\.[0-9])\.[0-9]{2}$"
# A short last field that could be a year of either century.
EITHER_CENTURY = (
    r"(?i)^(?:(?:[0-9]{1,2}|[a-z]+)[-/. ]+[0-9a-z]+|[a-z]+)[-/., ]+[3-6][0-9](?:$| [0-9]+:)"
)
_NO_DATE = (math.nan,) * len(ORDERS)


def read_date(text: str) -> tuple[float, ...]:
    """The value of a trimmed cell under each of ORDERS; NaN where it is no date."""
    if found := _DATE.fullmatch(text := narrowed(text)):
        calendar, *clock = found.groups()
        time = _microseconds(*clock) if clock[0] else 0
        return tuple((day + time) / DAY_MICROSECONDS for day in _midnights(calendar))
    if found := re.fullmatch(DIGITS_ONLY, text):
        return read_date("-".join(found.groups("01")))
    if found := re.fullmatch(COMPACT, text):
        spelled = "{}-{}-{} {}:{}:{}{}".format(*found.groups("00"))
        return read_date(spelled) if _DATE.fullmatch(spelled) else _NO_DATE
    return _NO_DATE


def full_year(year: str) -> int:
    century = 0 if len(year) == 4 else 1900 if int(year) >= FIRST_SHORT_YEAR % 100 else 2000
    return century + int(year)


def likely(orders: Sequence[DateOrder], example: str) -> Sequence[DateOrder]:
    """Of the orders that fit, those to take seriously: 13/01/24 hardly starts with its year."""
    return orders if "-" in example[:3] else [order for order in orders if order != "ymd"] or orders


def spell_date(days: float) -> str:
    """ISO 8601, to the millisecond; a midnight is its date alone."""
    moment = np.datetime64(round(days * DAY_MICROSECONDS / 1000), "ms")
    return f"{moment}Z".replace(".000Z", "Z").removesuffix("T00:00:00Z")


def show_date(days: float, local: bool) -> str:
    """A time that keeps its own clock is not in UTC, so it has no Z."""
    return spell_date(days).removesuffix("Z") if local else spell_date(days)


@lru_cache(maxsize=2**14)
def _midnights(calendar: str) -> tuple[float, ...]:
    fields = re.findall("[0-9]+", calendar)
    if name := re.search(MONTH, calendar.lower()):
        *day, year = fields if len(fields[0]) < 4 else fields[::-1]
        return (_midnight(year, str(_MONTHS[name[0]]), *day),) * len(ORDERS)
    if len(fields[0]) == 4:
        return (_midnight(*fields),) * len(ORDERS)
    if len(fields) == 2:
        return (_midnight(*reversed(fields)),) * len(ORDERS)
    first, second, last = fields
    year_first = _midnight(first, second, last) if len(first) == len(last) else math.nan
    return _midnight(last, second, first), _midnight(last, first, second), year_first


def _midnight(year: str, month: str, day: str = "1") -> float:
    try:
        moment = datetime(full_year(year), int(month), int(day), tzinfo=UTC)
    except ValueError:
        return math.nan
    return (moment - _EPOCH).days * DAY_MICROSECONDS


def _microseconds(*clock: str | None) -> float:
    """The time of day in UTC, or NaN if no clock shows it."""
    hours, minutes, seconds, fraction, half, sign, zone_hours, zone_minutes = clock
    hour, minute, second = int(hours or 0), int(minutes or 0), int(seconds or 0)
    if (hour, minute) > ((12, 59) if half else (24, 0)) or minute > 59 or second > 60:
        return math.nan
    if half:
        hour = hour % 12 + (12 if half.lower() == "pm" else 0)
    offset = (60 * int(zone_hours or 0) + int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    whole = (60 * hour + minute - offset) * 60 + second
    return whole * 10**6 + int((fraction or "")[:6].ljust(6, "0"))
