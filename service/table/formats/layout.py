"""Where a table starts in a text file or a sheet, and whether its first row names the columns."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

from service.errors import InvalidInputError
from service.notices import Notice
from service.table.dates import read_date
from service.table.limits import check_width
from service.table.names import fold, refuse_repeats, tidy
from service.table.numerals import BOOLEAN, MISSING_WORDS, marks_that_fit
from service.table.options import ReadOptions

SAMPLE_ROWS = 100
_MOST_TITLE_ROWS = 30
_YEAR = re.compile("(19|20)[0-9]{2}")


@dataclass(frozen=True, slots=True)
class Row:
    # The row's first and last line: a quoted cell may hold line breaks.
    first: int
    last: int
    cells: Sequence[str]


@dataclass(frozen=True)
class Layout:
    names: Sequence[str]
    unnamed: Sequence[str]
    header: bool
    # Lines above the table, and lines above its first row of data.
    skip: int
    above_data: int
    notices: Sequence[Notice]


def find_layout(sample: Sequence[Row], options: ReadOptions, expected: frozenset[str]) -> Layout:
    rows = [Row(row.first, row.last, [tidy(cell) for cell in row.cells]) for row in sample]
    rows = [row for row in rows if any(row.cells)]
    if not rows:
        raise InvalidInputError("no_rows", "The table has no rows.")
    check_width(_extent(rows[0].cells))
    titles = _count_titles(rows) if options.skip is None else 0
    top, body = rows[titles], [row.cells for row in rows[titles + 1 :]]
    header = _is_header(top.cells, body, expected) if options.header is None else options.header
    # A separator at the end of the header starts no column, unless there are values under it.
    width = max(map(_extent, [top.cells, *body])) if header else len(top.cells)
    written = top.cells[:width] if header else [""] * width
    names = options.columns or _name_columns(written, header)
    _check_names(names, written if header else top.cells)
    unnamed = [] if options.columns else [n for n, w in zip(names, written, strict=True) if not w]
    notices = [_title_notice(top)] if titles else []
    if options.header is None and (notice := _header_notice(top, header, options)):
        notices.append(notice)
    return Layout(
        names, unnamed, header, top.first - 1, top.last if header else top.first - 1, notices
    )


def _count_titles(rows: Sequence[Row]) -> int:
    """How many rows above the table are titles, export details or names of groups of columns."""
    usual = median_high(_filled(row.cells) for row in rows[len(rows) // 2 :])
    titles = 0
    for count, (row, below) in enumerate(pairwise(rows[:_MOST_TITLE_ROWS]), 1):
        if _filled(row.cells) >= usual:
            break
        body = [row.cells for row in rows[count + 1 :]]
        apart = below.first > row.last + 1 and _extent(row.cells) < _extent(below.cells)
        sparse = _filled(row.cells) <= _filled(below.cells) / 2
        lone = _extent(row.cells) == 1 and not any(map(_is_value, below.cells))
        if body and (apart or lone or (sparse and _heads_values(below.cells, body))):
            titles = count
    return titles


def _is_header(top: Sequence[str], body: Sequence[Sequence[str]], expected: frozenset[str]) -> bool:
    if not expected.isdisjoint(map(fold, top)):
        return True
    if any(map(_is_value, top[:SAMPLE_ROWS])):
        return _heads_values(top, body)
    return _heads_values(top, body) or not _recurs(top, body)


def _heads_values(top: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether a row holds names above numbers or dates."""
    for position, cell in enumerate(top[:SAMPLE_ROWS]):
        if cell.lower() not in MISSING_WORDS and not _is_value(cell):
            below = _column(body, position)[:5]
            if sum(map(_is_value, below)) > len(below) / 2:
                return True
    return _are_numbered_names(top, body)


def _are_numbered_names(top: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Years over other figures, or the 0, 1, 2, … with which pandas heads a bare matrix."""
    numbered = {position: cell for position, cell in enumerate(top) if _is_value(cell)}
    names = list(numbered.values())
    below = [cell for position in numbered for cell in _column(body[:10], position)]
    if len(names) < 2 or len(set(names)) < len(names) or not below:
        return False
    if all(map(_YEAR.fullmatch, names)):
        return sum(bool(_YEAR.fullmatch(cell)) for cell in below) < len(below) / 2
    counts_up = names == [str(number) for number in range(len(names))]
    return counts_up and (len(names) > 4 or not top[0] or not any(map(str.isdigit, below)))


def _recurs(top: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether a row of words is one more row: its cells come again in columns that repeat."""
    columns = [(cell, _column(body, position)) for position, cell in enumerate(top[:SAMPLE_ROWS])]
    if any(
        cell.isalpha() and below and all(" " in text for text in below) for cell, below in columns
    ):
        return False
    again = [cell in below for cell, below in columns if len({cell, *below}) <= len(below)]
    return sum(again) > len(again) / 2


def _name_columns(written: Sequence[str], header: bool) -> list[str]:
    prefix = "unnamed_" if header else "c"
    return [name or f"{prefix}{number}" for number, name in enumerate(written, 1)]


def _check_names(names: Sequence[str], cells: Sequence[str]) -> None:
    check_width(len(names))
    if not _extent(cells) <= len(names) <= len(cells):
        detail = f"?columns= gives {len(names)} names, but the table has {len(cells)} columns."
        raise InvalidInputError("bad_option", detail)
    refuse_repeats(names, "in the header")


def _title_notice(top: Row) -> Notice:
    detail = f"What stands above line {top.first} was taken for a title and left out."
    return Notice("skipped_lines", f"{detail} ?skip= gives the number of lines above the table.")


def _header_notice(top: Row, header: bool, options: ReadOptions) -> Notice | None:
    if header and any(map(_is_value, top.cells)):
        detail = (
            "was taken for the header, though it holds values. If it is data, add ?header=false."
        )
    elif not header and not options.columns:
        detail = (
            "looks like data, so the columns are named c1, c2, …. Name them with ?columns=a,b,c "
            "or, if it is the header, add ?header=true."
        )
    else:
        return None
    return Notice("assumed_header", f"Line {top.first} {detail}")


def _is_value(cell: str) -> bool:
    return (
        bool(marks_that_fit(cell))
        or bool(re.match(BOOLEAN, cell))
        or not all(map(math.isnan, read_date(cell)))
    )


def _column(rows: Sequence[Sequence[str]], position: int) -> list[str]:
    cells = (row[position] for row in rows if position < len(row))
    return [cell for cell in cells if cell.lower() not in MISSING_WORDS]


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last that holds something."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)
