"""What a column's name, or the format of its file, says about cells that look like numbers."""

import re
from collections import Counter

import numpy as np
import polars as pl

from service.table.cells.column import Cells
from service.table.cells.names import name_words
from service.table.chunk import Numbers
from service.table.profile.evidence import Evidence, some_of

_DATE_NAME = re.compile(
    r"\b(\w*(date|datum)|date\w*|dt|day|dteday|birthday|dob|month|period|time|timestamp|ts|fecha"
    r"|data|jour|tag|ymd|yyyymm(dd)?|week|created|updated)\b|\w (at|on)$|日|날짜|дата"
)
# These cannot name an amount, as "month", "time" and "sales to date" can.
_ONLY_DATE_NAME = re.compile(
    r"(?!.*\b(to|per|by|since|until|days?) )(?!.*(up|candi|man|vali)date)"
    r".*(\b(\w*(date|datum)|datetime|dteday|birthday|dob|timestamp|fecha)\b|\w (at|on|dt)$|^day$)"
)
# Spreadsheets' numbers for 1927, 1990 and 2050. Below 1990 lie today's dates in SAS, Stata and R.
_MIN_SERIAL, _MIN_SURE_SERIAL, _MAX_SERIAL = 10_000, 32_874, 54_789
_POSTCODE_NAME = re.compile(
    r"(?!.*\b(per|by|in) )(.* )?(zip|(zip|post|postal|pin|area) ?(code|cd)|postal|plz|postleitzahl"
    r"|code postal|c[oó]digo postal|postnummer|postnr|cep|zcta|fips( code)?) ?[0-9]?"
)
_BARE_NUMBER = r"^\s*-?[0-9]+(?:\.[0-9]+)?\s*$"


def is_date_name(name: str) -> bool:
    return bool(_DATE_NAME.search(name_words(name)))


def is_postcode_name(name: str) -> bool:
    return bool(_POSTCODE_NAME.fullmatch(name_words(name)))


def gather_hints(name: str, cells: Cells, is_quoted: bool) -> Evidence:
    """Only such columns pay for these counts."""
    hints = Evidence(fits=Counter())
    if is_date_name(name):
        hints.fits["compact date"] = _count_compact_dates(cells.plain)
        days = (
            np.fmin(cells.measures("."), cells.measures(",")) if cells.others.texts else cells.plain
        )
        days = days[days <= _MAX_SERIAL]
        hints.fits["day count"] = int(np.count_nonzero(days >= _MIN_SERIAL))
        if _ONLY_DATE_NAME.match(name_words(name)):
            hints.fits["serial"] = int(np.count_nonzero(days >= _MIN_SURE_SERIAL))
    if is_postcode_name(name):
        numbers = cells.measures(".")
        hints.fits["fraction"] = int(np.count_nonzero(numbers[np.isfinite(numbers)] % 1))
    if is_quoted and cells.series.dtype == pl.String and _may_hold_numbers(cells):
        bare = cells.series.filter(cells.series.str.contains(_BARE_NUMBER))
        hints.fits["quoted"], hints.values = len(bare), some_of(bare.unique())
    return hints


def _may_hold_numbers(cells: Cells) -> bool:
    """Spares a category a look at every row."""
    return not cells.is_other.all() or bool(cells.others.matches(_BARE_NUMBER).any())


def _count_compact_dates(numbers: Numbers) -> int:
    """Those such as 202312, 20231231 and 20231231235959, of the years 1900 to 2099."""
    whole = numbers[(numbers >= 190_001) & (numbers < 21e12) & (numbers == np.floor(numbers))]
    days = np.select([whole < 1e6, whole > 1e13], [whole * 100 + 1, whole // 1e6], whole)
    year, month, day = days // 10_000, days // 100 % 100, days % 100
    fits = (year >= 1900) & (year < 2100) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return int(np.count_nonzero(fits))
