"""Where a table starts in a text file or a sheet, and whether its first row names the columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile
from statistics import median_high

from service.errors import InvalidInputError
from service.notices import Notice
from service.remedies import Remedy, mention, query
from service.table.cells.names import fold, refuse_repeats, tidy_all
from service.table.formats.grid.header import (
    are_units,
    heads_phrases,
    heads_values,
    is_header,
    is_rule,
    is_value,
)
from service.table.limits import check_width, no_rows
from service.table.options import ReadOptions

SAMPLE_ROWS = 100
_MAX_TITLE_ROWS = 30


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
    # The header's cells as written; none if there is no header.
    header: Sequence[str]
    # Lines above the table, and lines above its first row of data.
    skip: int
    above_data: int
    notices: Sequence[Notice]


def find_layout(sample: Sequence[Row], options: ReadOptions, expected: frozenset[str]) -> Layout:
    rows = [Row(row.first, row.last, tidy_all(row.cells)) for row in sample]
    rows = [row for row in rows if any(row.cells)]
    if not rows:
        raise no_rows()
    check_width(_extent(rows[0].cells))
    titles = _count_titles(rows, expected) if options.skip is None else 0
    top, *under = rows[titles:]
    subheads = 0
    if options.header is None and not options.all_rows:
        subheads = _count_subheads([row.cells for row in under], options.na or ())
    body = [row.cells for row in under[subheads:]]
    are_given = [*map(fold, top.cells)] == [*map(fold, options.columns or ())]
    shown = options.header
    if shown is None:
        shown = are_given or is_header(top.cells, body, expected)
    # If the cells do not tell, ?columns= suggests that the file has no header.
    header = not options.columns if shown is None else shown
    # A separator at the end of the header starts no column, unless there are values under it.
    width = max(map(_extent, [top.cells, *body])) if header else len(top.cells)
    written = top.cells[:width] if header else [""] * width
    names = options.columns or _name_columns(written, header, expected)
    _check_names(names, written if header else top.cells)
    unnamed = [] if options.columns else [n for n, w in zip(names, written, strict=True) if not w]
    notices = [_title_notice(top)] if titles else []
    if options.header is None and (notice := _header_notice(top, shown, options)):
        notices.append(notice)
    if not header:
        return Layout(names, unnamed, (), top.first - 1, top.first - 1, notices)
    notices += map(_subhead_notice, under[:subheads])
    return Layout(names, unnamed, written, top.first - 1, rows[titles + subheads].last, notices)


def _count_titles(rows: Sequence[Row], expected: frozenset[str]) -> int:
    """How many rows above the table are titles, export details or names of groups of columns."""
    for count, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if expected and expected <= set(map(fold, row.cells)):
            return count
    cells, titles, are_narrow = [row.cells for row in rows], 0, True
    lower = cells[len(rows) // 2 :]
    usual = max(median_high(map(_filled, lower)), min(2, median_high(map(_extent, lower))))
    for count, (above, row) in enumerate(pairwise(rows[:-1][:_MAX_TITLE_ROWS]), 1):
        are_narrow &= _filled(above.cells) < usual
        apart, body = row.first > above.last + 1, cells[count + 1 :]
        if are_narrow and _is_narrow_title(above.cells, row.cells, body, apart):
            titles = count
        elif not are_narrow and is_value(above.cells[0]):
            break
        # A title with as many cells as the table, such as "Sales, 2023", needs other signs.
        elif signs := (apart and rows[count + 1].first == row.last + 1) + _is_remark(above.cells):
            is_text = len(row.cells) == 1 and len(body) > 2 and heads_phrases(row.cells, body)
            heads = signs > 1 or is_text or heads_values(row.cells, body)
            if heads and _may_be_names(row.cells, body):
                if heads_values(cells[titles], cells[titles + 1 : count]):
                    break
                titles = count
    return titles


def _is_narrow_title(
    top: Sequence[str], cells: Sequence[str], body: Sequence[Sequence[str]], apart: bool
) -> bool:
    are_words = not any(map(is_value, cells[:SAMPLE_ROWS]))
    # Names of groups leave gaps above the names of columns. Only an index has none of its own.
    has_gaps = are_words and _filled(top[1:]) < _filled(cells[1:])
    if (apart and _extent(top) < _extent(cells)) or (are_words and _extent(top) == 1):
        return True
    return (has_gaps or _filled(top) <= _filled(cells) / 2) and heads_values(cells, body)


def _is_remark(cells: Sequence[str]) -> bool:
    """A comment, or a few words with a year or a date."""
    return cells[0].startswith(("# ", "//")) or (len(cells) <= 5 and sum(map(is_value, cells)) == 1)


def _may_be_names(cells: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    if not cells[0] or is_rule(cells) or any(map(is_value, cells[:SAMPLE_ROWS])):
        return False
    return not any(
        cell and cell == own for row in body for cell, own in zip(row, cells, strict=False)
    )


def _count_subheads(under: Sequence[Sequence[str]], na: Sequence[str]) -> int:
    """How many rows between the names and the data are rules or units."""
    found = (is_rule(cells) or are_units(cells, under[n:], na) for n, cells in enumerate(under, 1))
    return len([*takewhile(bool, islice(found, 2))])


def _name_columns(written: Sequence[str], header: bool, expected: frozenset[str]) -> list[str]:
    """Where only some columns are expected, the others may repeat a name."""
    prefix, counts = "unnamed_" if header else "c", Counter(written)
    spare = {
        name for name in counts if expected and counts[name] > 1 and fold(name) not in expected
    }
    return [
        name if name and name not in spare else f"{prefix}{number}"
        for number, name in enumerate(written, 1)
    ]


def _check_names(names: Sequence[str], cells: Sequence[str]) -> None:
    check_width(len(names))
    if not _extent(cells) <= len(names) <= len(cells):
        fault = mention("columns", "?{}=")
        detail = f"{fault} gives {len(names)} names, but the table has {len(cells)} columns."
        raise InvalidInputError("bad_option", detail, [fault])
    refuse_repeats(names, "in the header")


def _title_notice(top: Row) -> Notice:
    detail = f"What stands above line {top.first} was taken for a title and left out."
    fix = query("skip", words="{} gives the number of lines above the table", action="consider")
    return Notice("skipped_lines", f"{detail} {fix}.", remedies=[fix])


def _subhead_notice(row: Row) -> Notice:
    detail = f"Line {row.first} was taken for units or a rule under the header, and left out."
    keep, skip = (
        query("all_rows", True),
        Remedy("?skip= the lines above it", "skip", [row.first - 1]),
    )
    remedy = f"If it is data, {keep}; if it is the header, {skip}."
    return Notice("skipped_lines", f"{detail} {remedy}", remedies=[keep, skip])


def _header_notice(top: Row, header: bool | None, options: ReadOptions) -> Notice | None:
    if header is None and options.columns:
        fixes = [query("header", True)]
        detail = f"was taken for data. If it is a header, {fixes[0]}."
    elif header is None or (header and any(map(is_value, top.cells))):
        fixes = [query("header", False)]
        detail = f"was taken for the header. If it is data, {fixes[0]}."
    elif not header and not options.columns:
        fixes = [query("columns", words="Name them with {}a,b,c"), query("header", True)]
        remedy = f"{fixes[0]} or, if it is the header, {fixes[1]}."
        detail = f"looks like data, so the columns are named c1, c2, …. {remedy}"
    else:
        return None
    return Notice("assumed_header", f"Line {top.first} {detail}", remedies=fixes)


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last that holds something."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)
