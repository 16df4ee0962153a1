"""How people write numbers, and that a number is missing.

The rules are patterns that both `re` and Polars run, so a JSON row and a file cannot disagree.
"""

import math
import re
from contextlib import suppress
from functools import lru_cache

from service.table.options import DecimalMark

MARKS: tuple[DecimalMark, ...] = (".", ",")

# In lower case. They mean "missing" among numbers, dates and booleans, but are levels among words.
MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "none", "nil", "missing"}
    | {"?", "-", "--", "–", "—", ".", "..", "***", "\\n"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#error!"}
    | {"#spill!", "#calc!", "#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#nombre!", "#n/d"}
    | {"#¡div/0!", "#¡valor!", "#¡ref!", "err:502", "err:503", "0000-00-00", "0000-00-00 00:00:00"}
)

# Whole numbers that a double would damage: leading zeros, telephone numbers, very many digits.
LONG = "^-?(?:[1-9][0-9]{16,}|9[0-9]{15})$"
CODE = rf"^(?:0[0-9]+|\+[0-9]{{9,}})$|{LONG}"
BOOLEAN = "(?i)^(?:true|false)$"
INFINITY = r"(?i)^[-+]?(?:inf|infinity|∞)$"
_CURRENCY_CODES = "USD|EUR|GBP|CHF|JPY|CAD|AUD|NZD|INR|CNY|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR"
CURRENCY = rf"(?:(?:US|R|A|C|NZ|HK)?\$|[€£¥₹₩₽₺₪₫₴₦₱฿]|{_CURRENCY_CODES}|(?:kr|Rs)\.?|zł|Kč)"

# The currencies that a sign may stand for.
_SIGNS = {
    "$": "USD CAD AUD NZD MXN BRL HK$",
    "US$": "USD", "R$": "BRL", "A$": "AUD", "C$": "CAD", "NZ$": "NZD", "€": "EUR", "£": "GBP",
    "¥": "JPY CNY", "₹": "INR", "Rs": "INR", "kr": "SEK NOK DKK", "zł": "PLN", "Kč": "CZK",
}  # fmt: skip

_NARROW = {0xFF00 + code: 0x20 + code for code in range(1, 95)} | str.maketrans(
    "\u00a0\u2007\u2009\u202f￥", "    ¥"
)


def _grammar(mark: DecimalMark) -> str:
    group = "," if mark == "." else r"\."
    thousands = "|".join(f"[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+" for gap in (group, "[ '’]"))
    lakhs = f"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    digits = f"(?:(?:[0-9]+|{thousands}|{lakhs})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    amount = f"(?:{CURRENCY} *{digits}|{digits}(?: ?(?:{CURRENCY}|%)|[eE][-+]?[0-9]+)?)"
    signed = rf"[-+−–]?{amount}|{amount}-|\({amount}\)|{CURRENCY} *(?:[-−–]{digits}|\({digits}\))"
    # Price tags write 12,- for 12, and accounts write $ - for nothing.
    whole = f"(?:[0-9]+|{thousands})[{mark}][-–]"
    dashed = f"{CURRENCY} *(?:{whole}|-)|{whole}(?: ?{CURRENCY})?|- *{CURRENCY}"
    return f"^(?:{signed}|{dashed})$"


def _rewrites(mark: DecimalMark) -> list[tuple[str, str]]:
    return [
        (f"{CURRENCY}|[ '’){',' if mark == '.' else '.'}]", ""),
        ("[(−–]", "-"),
        ("^-$|[.,]-$", ".0"),
        ("^(.*)-$", r"-\1"),
        ("%", "e-2"),
        (",", "."),
    ]


# A cell that matches GRAMMAR becomes, through REWRITES, a number as programs write it.
GRAMMAR = {mark: _grammar(mark) for mark in MARKS}
_NUMBER = {mark: re.compile(GRAMMAR[mark]) for mark in MARKS}
REWRITES = {mark: _rewrites(mark) for mark in MARKS}


def narrowed(text: str) -> str:
    """With ordinary characters for full-width ones and no-break spaces. NFKC would make 10² 102."""
    return text if text.isascii() else text.translate(_NARROW)


def read_number(text: str, mark: DecimalMark) -> float:
    """The value of a trimmed cell, or NaN if it is no finite number with this decimal mark."""
    text = narrowed(text)
    if not _NUMBER[mark].fullmatch(text):
        return math.nan
    for pattern, replacement in REWRITES[mark]:
        text = re.sub(pattern, replacement, text)
    return number if math.isfinite(number := float(text)) else math.nan


def are_one_currency(signs: set[str]) -> bool:
    """As $ and USD may be, but not $ and €."""
    meanings = [set(_SIGNS.get(sign.rstrip("."), sign).split()) for sign in signs]
    return not meanings or bool(set.intersection(*meanings))


def marks_that_fit(text: str) -> list[DecimalMark]:
    return [mark for mark in MARKS if _NUMBER[mark].fullmatch(narrowed(text))]


@lru_cache(maxsize=64)
def numbers_among(words: tuple[str, ...]) -> list[float]:
    """The numbers that a user's words for missing stand for: -999 is -999.0 too."""
    numbers = []
    for word in words:
        with suppress(ValueError):
            numbers.append(float(word))
    return numbers
