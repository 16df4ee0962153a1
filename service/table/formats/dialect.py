"""Records of separated text, read strictly, and the separator that a file uses."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from service.errors import InvalidInputError, ThetaError
from service.table.formats.layout import SAMPLE_ROWS, Row
from service.table.limits import MAX_CELL_CHARACTERS, too_long
from service.table.numerals import marks_that_fit

# On a tie the earlier wins, since commas also stand in numbers.
_SEPARATORS = "\t;|,"
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.I)

csv.field_size_limit(MAX_CELL_CHARACTERS)


def records(lines: Iterable[str], separator: str, above: int) -> Iterator[Row]:
    """Rows of `lines`, numbered as if `above` lines came before them."""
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


def named_separator(name: str) -> str:
    separator = "\t" if name in ("tab", r"\t") else name
    if not re.fullmatch(r'[^"\r\n\0A-Za-z0-9\x7f-\U0010ffff]', separator):
        detail = f"The separator {name!r} must be tab, or one ASCII character such as ; or |."
        raise InvalidInputError("bad_option", detail)
    return separator


def find_separator(lines: Sequence[str]) -> str:
    """The one that splits the most rows into the same number of cells."""
    filled = [line.strip() for line in lines if line.strip()]
    if "," in "".join(filled) and "," not in filled[0] and all(map(marks_that_fit, filled[1:])):
        return ";"  # One column, whose commas belong to its numbers.
    scores = {separator: _alike(lines, separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores[best]:
        return best
    spaced = filled and all(map(marks_that_fit, filled[-1].split()))
    return (
        " "
        if spaced and len({len(line.split()) for line in filled}) == 1 and " " in filled[-1]
        else ","
    )


def _alike(lines: Sequence[str], separator: str) -> int:
    widths: Counter[int] = Counter()
    # A wrong separator often makes right quotes look wrong. Real faults are reported later.
    with suppress(ThetaError):
        widths.update(len(row.cells) for row in islice(records(lines, separator, 0), SAMPLE_ROWS))
    return max((count for width, count in widths.items() if width > 1), default=0)
