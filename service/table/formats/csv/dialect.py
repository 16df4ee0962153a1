"""Records of separated text, read strictly, and the separator that a file uses."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile, islice

from service.errors import InvalidInputError, ThetaError
from service.notices import Notice
from service.table.cells.dates import read_date
from service.table.cells.levels import is_id_name
from service.table.cells.names import fold
from service.table.cells.numerals import marks_that_fit
from service.table.formats.grid.header import heads_values, is_value
from service.table.formats.grid.layout import SAMPLE_ROWS, Row
from service.table.formats.grid.notes import NOTE_OPENING
from service.table.limits import MAX_CELL_CHARACTERS, too_long

# On a tie the earlier wins, since commas also stand in numbers.
_SEPARATORS = "\t;|,"
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.I)
_SPACED_CELL = re.compile(r'"[^"]*"|\S+')
_TABS = re.compile(r'("[^"]*")|\t')

csv.field_size_limit(MAX_CELL_CHARACTERS)


def records(lines: Iterable[str], separator: str, above: int) -> Iterator[Row]:
    """Rows of `lines`, numbered as if `above` lines came before them."""
    if separator == " ":
        lines = (_TABS.sub(lambda found: found[1] or " ", line) for line in lines)
    lines = _strip_after_quotes(lines, separator)
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    last = above
    try:
        for cells in reader:
            first, last = last + 1, above + reader.line_num
            yield Row(first, last, cells)
    except csv.Error as error:
        if "field limit" in str(error):
            what = f"A cell on line {last + 1} (is a quote left open?)"
            raise too_long(what, MAX_CELL_CHARACTERS) from error
        detail = f"A quote on line {last + 1} is not closed at the end of its cell."
        remedy = 'Close it, and write a quote inside a quoted cell as "".'
        raise InvalidInputError("bad_quote", f"{detail} {remedy}") from error


def _strip_after_quotes(lines: Iterable[str], separator: str) -> Iterator[str]:
    """Without spaces between a closing quote and the end of its cell."""
    padded = re.compile(rf'("[^"]*")(?: +(?={re.escape(separator)}|$))?')
    # A line that starts inside a quoted cell is matched with the opening quote put back.
    opening = ""
    for line in lines:
        yield padded.sub(r"\1", opening + line)[len(opening) :] if '" ' in line else line
        if line.count('"') % 2:
            opening = "" if opening else '"'


def named_separator(name: str) -> str:
    separator = "\t" if name in ("tab", r"\t") else name
    if not re.fullmatch(r'[^"\r\n\0A-Za-z0-9\x7f-\U0010ffff]', separator):
        detail = f"The separator {name!r} must be tab, or one ASCII character such as ; or |."
        raise InvalidInputError("bad_option", detail)
    return separator


def find_separator(lines: Sequence[str], expected: frozenset[str]) -> str:
    """The one that splits the most rows into the same number of cells."""
    filled = [line.strip() for line in lines if line.strip()]
    while len(filled) > 2 and NOTE_OPENING.match(filled[-1]) and not NOTE_OPENING.match(filled[1]):
        filled.pop()
    if "," in "".join(filled) and "," not in filled[0] and all(map(marks_that_fit, filled[1:])):
        return ";"  # One column, whose commas belong to its numbers.
    if filled and {fold(filled[0])} == expected and not any(s in filled[0] for s in _SEPARATORS):
        return ","  # One column, the very one that is wanted.
    scores = {separator: _count_regular_rows(lines, separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if (not scores[best] or (best == "\t" and _are_tabs_padding(lines))) and _are_spaced(filled):
        return " "
    return best if scores[best] else ","


def _are_tabs_padding(lines: Sequence[str]) -> bool:
    """Whether tabs fail to split a table: they vary in number, or leave numbers joined."""
    rows = [line.strip().split("\t") for line in lines if line.strip()]
    joined = (cell.split() for cell in rows[-1] if not is_value(cell.strip()))
    return len(set(map(len, rows))) > 1 or any(
        len(parts) > 1 and all(map(marks_that_fit, parts)) for parts in joined
    )


def _are_spaced(lines: Sequence[str]) -> bool:
    """Whether spaces split these lines into columns, of which at least two are numbers."""
    # R names no column of row numbers, and numpy starts its header with a #.
    has_odd_header = (
        len(lines) > 2
        and (lines[0].startswith(('"', "# ")) or lines[1].startswith("1 "))
        and " " in lines[0]
    )
    body = lines[1:] if has_odd_header else lines
    widths = {len(_SPACED_CELL.findall(line)) for line in body}
    if len(widths) != 1 or not all(map(math.isnan, read_date(lines[-1]))):
        return False
    return sum(bool(marks_that_fit(cell.strip('"'))) for cell in lines[-1].split()) > 1


def align_header(
    sample: list[Row], lines: Sequence[str], separator: str
) -> tuple[list[Row], list[Notice]]:
    """With a cell for each column in the header: numpy writes one more, and R one fewer."""
    body = [row.cells for row in sample[1:] if len(row.cells) > 1]
    if not body:
        return sample, []
    top, surplus = sample[0], {len(cells) - len(sample[0].cells) for cells in body}
    if top.cells[:1] == ["#"] and surplus == {-1} and separator == " ":
        return [replace(top, cells=top.cells[1:]), *sample[1:]], []
    if surplus != {1} or not top.cells or not _have_row_names(top.cells, body, lines, separator):
        return sample, []
    detail = f"The header on line {top.first} is one name short, as R writes it."
    notice = Notice("assumed_header", f"{detail} The first column was taken for row names.")
    return [replace(top, cells=["", *top.cells]), *sample[1:]], [notice]


def _have_row_names(
    names: Sequence[str], body: Sequence[Sequence[str]], lines: Sequence[str], separator: str
) -> bool:
    """A title, or a separator left unquoted in every row, also makes the rows one cell longer."""
    firsts = [cells[0] for cells in body]
    if len(set(firsts)) < len(firsts) or not any(cells[-1] for cells in body):
        return False
    are_counted = firsts == [str(number) for number in range(1, len(body) + 1)]
    if not are_counted and heads_values(body[0][1:], [cells[1:] for cells in body[1:]]):
        return False
    if all(line.startswith('"') for line in lines[:2]):
        return are_counted or len(names) > 1
    if are_counted:
        return len(body) > 2 and (separator != "," or not is_id_name(names[0]))
    are_figures = all(is_value(cell) or cell == "NA" for cells in body[:5] for cell in cells[1:])
    return separator != "," and are_figures and not any(map(is_value, firsts))


def _count_regular_rows(lines: Sequence[str], separator: str) -> int:
    """How many rows this separator gives the same width; 0 if it seems to be punctuation."""
    if not any(separator in line for line in lines):
        return 0
    widths: list[int] = []
    # A wrong separator often makes right quotes look wrong. Real faults are reported later.
    with suppress(ThetaError):
        rows = islice(records(lines, separator, 0), SAMPLE_ROWS)
        widths.extend(len(row.cells) for row in rows if row.cells)
    table = list(dropwhile(lambda width: width == 1, widths))
    most = max(Counter(width for width in table if width > 1).values(), default=0)
    # Under a lone name, a mark in only some of the lines is punctuation in a column of text.
    regular = most > max(1, len(table) / 2) and table[1] > 1
    return most if regular or len(table) == len(widths) else 0
