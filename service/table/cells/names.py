"""Names of columns and levels: how they are tidied, and when two spellings are the same."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache

from service.errors import InvalidInputError
from service.notices import quoted
from service.remedies import query
from service.table.limits import MAX_COLUMNS

# Pasted and padded cells bring zero-width spaces, direction marks and NULs with them.
SPACES = "\0 \t\r\n\v\f\u00a0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip(SPACES))


def tidy_all(texts: Iterable[str]) -> list[str]:
    """`tidy` for each, without a call of Python for each."""
    return [unicodedata.normalize("NFC", text.strip(SPACES)) for text in texts]


def fold(text: str) -> str:
    """The key that is the same whatever the letter case, Unicode form and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text.strip(SPACES)).casefold().split())


@lru_cache(maxsize=MAX_COLUMNS)
def name_words(name: str) -> str:
    """The same for orderDate, ORDER_DATE and order.date."""
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.:-]", " ", name))


def bare_number(text: str) -> str | None:
    """A code as the number that a spreadsheet would make of it: 02139 as 2139, 1.10 as 1.1."""
    found = re.fullmatch(r"(?:\+|(-))?([0-9]+)(?:\.([0-9]+))?", text)
    if not found:
        return None
    sign, whole, fraction = found.groups("")
    return f"{sign}{whole.lstrip('0') or 0}.{fraction.rstrip('0')}".removesuffix(".")


def spell_number(number: float) -> str:
    """A number as a level: 2 and 2.0 are both "2"."""
    return repr(float(number) + 0.0).removesuffix(".0")


def refuse_repeats(names: Iterable[str], where: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        detail = f"The column name {quoted(repeated)} is repeated {where}."
        fix = query("columns", words="give {}a,b,c")
        raise InvalidInputError("repeated_column", f"{detail} Rename it, or {fix}.", [fix])


def match(names: Iterable[str], present: Sequence[str]) -> list[int]:
    """The position of each name among those present: its own spelling, else its only loose one."""
    exact = {name: position for position, name in enumerate(present)}
    loose: dict[str, list[int]] = {}
    positions = []
    for name in names:
        if name not in exact and not loose:
            for position, other in enumerate(present):
                loose.setdefault(fold(other), []).append(position)
        found = [exact[name]] if name in exact else loose.get(fold(name), [])
        if len(found) != 1:
            raise _unmatched(name, [present[position] for position in found], present)
        positions.append(found[0])
    return positions


def _unmatched(name: str, twins: Sequence[str], present: Sequence[str]) -> InvalidInputError:
    if twins:
        detail = f"{name!r} could be any of the columns {quoted(twins)}. Spell it as one of them."
        return InvalidInputError("ambiguous_column", detail)
    near = get_close_matches(name[:100], [other[:100] for other in present[:1000]], n=3)
    hint = f"Did you mean {quoted(near)}?" if near else f"The columns are: {quoted(present)}."
    return InvalidInputError("unknown_column", f"There is no column {name!r}. {hint}")
