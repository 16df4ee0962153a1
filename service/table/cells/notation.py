"""Cells that hold more than a number or a date: a unit, a bound, a clock or a zone.

A column's `Spelling` says which of these it has. They are rewritten as plain cells, which the
usual rules then read, so a model that was stored without them reads its cells as it always did.
"""

import math
import re
from functools import lru_cache

from service.table.cells import dates
from service.table.cells.numerals import narrowed
from service.table.options import Spelling

# Both `re` and Polars run these patterns.
BOUND = "^(?:[<>]=?|[≤≥]) *"
_NAME = r"[A-Za-zµμΩÀ-ÖØ-öø-ÿА-я一-鿿]{1,12}\.?[23²³]?"
UNIT = rf"(?:(?:(?:sq|cu|fl)\.? |[°º] ?)?{_NAME}(?:/[0-9]{{0,4}}{_NAME}){{0,2}}|[°℃℉‰㎡])$"
MEASURE = rf"{BOUND}[^A-Za-z]*[0-9]|^[-+−]?[0-9., '’]*[0-9] ?{UNIT}"
# As in 4G or 12A, which may as well be codes.
LETTERED = "^[0-9]+[A-Za-z]$"
_HOUR = "(?:[01]?[0-9]|2[0-3])"
_MINUTES = ":[0-5][0-9](?::[0-5][0-9](?:[.,][0-9]+)?)?"
CLOCK = (
    f"(?i)^(?:{_HOUR}{_MINUTES}|24:00(?::00)?|(?:0?[0-9]|1[0-2])(?:{_MINUTES})? ?[ap]m)"
    "(?:z|[-+][01][0-9](?::?[0-9]{2})?)??$"
)
_TIME = "(:[0-9]{2}(?:[.,][0-9]+)?(?: ?[ap]m)?|[t ][0-9]{4,6}(?:[.,][0-9]+)?) ?"
OFFSET = f"(?i){_TIME}(?:z|utc|gmt)?[-+][0-9]{{2}}:?(?:[0-9]{{2}})?$"
UTC = f"(?i){_TIME}(?:z|utc|gmt|(?:z|utc|gmt)?[-+]00:?(?:00)?)$"
# Either end could be the year, as in 24-Jan-01.
NAMED_MONTH = f"(?i)^([0-9]{{2}})[-/. ]?({dates.MONTH})[-/. ]?([0-9]{{1,2}})($|[ t:,])"
# A spreadsheet's days since 1899-12-30, from 1927 to 2119.
SERIAL = "^[1-7][0-9]{4}(?:[.,][0-9]+)?$"

_SERIAL_OF_1970 = 25_569
_CLOCK_FIELDS = re.compile(r"(?i)([0-9]+)(?::([0-9]+))?(?::([0-9.,]+))? ?([ap]m)?")
_HOUR_DIGITS = 15


def plain_text(text: str, spelling: Spelling) -> str:
    """A trimmed cell without its column's notation; as it was, if it has none."""
    if not (pattern := notation_of(spelling)) or not re.search(pattern, narrow := narrowed(text)):
        return text
    if spelling.clock:
        return _hours(narrow)
    if spelling.serial and re.search(SERIAL, narrow):
        seconds = round((float(narrow.replace(",", ".")) - _SERIAL_OF_1970) * 86_400)
        return dates.show_date(seconds / 86_400, local=True)
    for cut, kept in cuts(spelling):
        narrow = re.sub(cut, kept, narrow)
    return re.sub(NAMED_MONTH, _year_first, narrow) if spelling.year_first else narrow


def cuts(spelling: Spelling) -> list[tuple[str, str]]:
    """The notation that only needs cutting out: each pattern, and what is kept of it."""
    bound = [(BOUND, "")] if spelling.bounds else []
    unit = [(_suffix(spelling.unit), r"\1")] if spelling.unit else []
    return bound + unit + ([(OFFSET, r"\1")] if spelling.local else [])


@lru_cache(maxsize=1024)
def notation_of(spelling: Spelling) -> str:
    """A pattern for the cells that `plain_text` changes; empty if there are none."""
    used = {
        CLOCK: spelling.clock,
        BOUND: spelling.bounds,
        _suffix(spelling.unit or "?"): spelling.unit,
        OFFSET: spelling.local,
        NAMED_MONTH: spelling.year_first,
        SERIAL: spelling.serial,
    }
    return "|".join(
        f"(?i:{pattern.removeprefix('(?i)')})" if pattern.startswith("(?i)") else pattern
        for pattern in filter(used.get, used)
    )


def unit_key(unit: str) -> str:
    """The same for lb, lbs and LB, but not for mW and MW."""
    stem = _singular(unit)
    return stem[0] + stem[1:].lower() if _is_milli_or_mega(stem) else stem.lower()


@lru_cache(maxsize=1024)
def _suffix(unit: str) -> str:
    stem = _singular(unit)
    exact = int(_is_milli_or_mega(stem))
    plural = "s?" if len(stem) > 1 else ""
    return rf"([0-9]) ?{stem[:exact]}(?i:{re.escape(stem[exact:])}{plural})\.?$"


def _singular(unit: str) -> str:
    stem = unit.removesuffix(".") or unit
    return stem[:-1] if len(stem) > 2 and stem[-1] in "sS" and stem[-2] != "/" else stem


def _is_milli_or_mega(stem: str) -> bool:
    return stem[0] in "mM" and len(stem) <= 3


def _year_first(found: re.Match[str]) -> str:
    year, month, day, rest = found.groups()
    return f"{dates.full_year(year)}-{month}-{day}{rest}"


def _hours(clock: str) -> str:
    """With an exponent and no decimal mark, so that it reads the same with either."""
    fields = _CLOCK_FIELDS.match(clock)
    assert fields
    hour, minute, second, half = fields.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    seconds = math.fsum([3600 * hours, 60 * int(minute or 0), float(second.replace(",", ".") or 0)])
    return f"{round(seconds * 10**6) * 10 ** (_HOUR_DIGITS - 6) // 3600}e-{_HOUR_DIGITS}"
