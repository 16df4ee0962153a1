"""What a row is, judged by the rows under it: names, their units, a rule, or data."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from service.table.cells.dates import read_date
from service.table.cells.levels import are_prose
from service.table.cells.names import fold
from service.table.cells.numerals import BOOLEAN, MISSING_WORDS, marks_that_fit

_MAX_COLUMNS = 100
_YEAR = re.compile("(19|20)[0-9]{2}")
_RULE = re.compile(r"[-=_:+| ]*(---|===|___|:-|-:)[-=_:+| ]*")
_SIGN = re.compile(r"[(\[].*[)\]]|\W+")


def is_rule(cells: Sequence[str]) -> bool:
    """Whether a row is a line drawn under the names, as in Markdown."""
    return bool(_RULE.fullmatch("|".join(cells)[:1000]))


def are_units(cells: Sequence[str], body: Sequence[Sequence[str]], na: Sequence[str]) -> bool:
    """Whether a row only labels the figures below it. A lone word may be a mistyped cell."""
    if any(map(is_value, cells[:_MAX_COLUMNS])):
        return False
    if set(cells) == {"", "-"}:
        # A dash says "no unit". A row of data would spell all its missing cells in one way.
        over_figures = {cell for cell, below in _over(cells, body) if are_values(below)}
        has_gap = any(below for cell, below in _over(cells, body) if not cell)
        return "-" in over_figures and has_gap and not any("-" in row for row in body)
    words = [
        (cell, _column(body, position))
        for position, cell in enumerate(cells[:_MAX_COLUMNS])
        if cell.lower() not in MISSING_WORDS and cell not in na
    ]
    units = [cell for cell, below in words if are_values(below)]
    if not units or any(cell in below for cell, below in words):
        return False
    return len(units) > 1 or bool(_SIGN.fullmatch(units[0])) or len(words) == 1 < len(cells) - 1


def is_header(
    top: Sequence[str], body: Sequence[Sequence[str]], expected: frozenset[str]
) -> bool | None:
    """None if nothing tells."""
    if not expected.isdisjoint(map(fold, top)) or heads_values(top, body):
        return True
    if any(map(is_value, top[:_MAX_COLUMNS])):
        return False
    if heads_phrases(top, body):
        return True
    columns = _over(top, body)
    # In a column that repeats, one more row would mostly hold a cell that comes again.
    again = [cell in below for cell, below in columns if len({cell, *below}) <= len(below)]
    if sum(again) > len(again) / 2 or _is_one_more_text(top, body):
        return False
    # A new cell points to a header where every other comes again, or in several columns at once.
    closed = (
        below and cell not in below and 1 not in Counter(below).values() for cell, below in columns
    )
    return True if again.count(False) > 1 or any(closed) else None


def heads_phrases(top: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether a row holds a single word above cells of several."""
    return any(
        cell.isidentifier() and below and all(" " in text for text in below)
        for cell, below in _over(top, body)
    )


def _is_one_more_text(top: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Phrases over phrases are data, unless they are a survey's questions."""
    if any(" " not in cell or cell.endswith(("?", ":")) for cell in top):
        return False
    below = [cell for row in body[:10] for cell in row]
    return bool(below) and are_prose(top) and are_prose(below) and max(map(len, top)) > 25


def heads_values(top: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether a row holds names above numbers or dates."""
    return any(
        cell.lower() not in MISSING_WORDS and not is_value(cell) and are_values(_column(body, i))
        for i, cell in enumerate(top[:_MAX_COLUMNS])
    ) or _are_numbered_names(top, body)


def are_values(cells: Sequence[str]) -> bool:
    return sum(map(is_value, cells[:5])) > len(cells[:5]) / 2


def _are_numbered_names(top: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Years over other figures, or the 0, 1, 2, … with which pandas heads a bare matrix."""
    numbered = {position: cell for position, cell in enumerate(top) if is_value(cell)}
    names = list(numbered.values())
    below = [cell for position in numbered for cell in _column(body[:10], position)]
    if len(names) < 2 or len(set(names)) < len(names) or not below:
        return False
    if all(map(_YEAR.fullmatch, names)):
        return sum(bool(_YEAR.fullmatch(cell)) for cell in below) < len(below) / 2
    counts_up = names == [str(number) for number in range(len(names))]
    return counts_up and (len(names) > 4 or not top[0] or not any(map(str.isdigit, below)))


def is_value(cell: str) -> bool:
    return (
        bool(marks_that_fit(cell))
        or bool(re.match(BOOLEAN, cell))
        or not all(map(math.isnan, read_date(cell)))
    )


def _over(top: Sequence[str], body: Sequence[Sequence[str]]) -> list[tuple[str, list[str]]]:
    """Each cell of a row, with the filled cells below it."""
    return [(cell, _column(body, position)) for position, cell in enumerate(top[:_MAX_COLUMNS])]


def _column(rows: Sequence[Sequence[str]], position: int) -> list[str]:
    cells = (row[position] for row in rows if position < len(row))
    return [cell for cell in cells if cell.lower() not in MISSING_WORDS]
