"""One column of parsed JSON as an array, with each distinct cell read only once."""

import math
import struct
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.errors import TooLargeError
from service.table.cells.numerals import numbers_among
from service.table.cells.values import NUMBER_TYPES, Warn, read_values, refuse_nested
from service.table.chunk import Numbers, Words
from service.table.limits import MAX_CELL_CHARACTERS, too_long
from service.table.options import ColumnSpec

# Of a column that is not plain numbers. Reading each takes some hundreds of bytes.
MAX_DISTINCT = 250_000
# From this many rows on, the copies that make a short table quick are not worth their memory.
MANY_ROWS = 2**16
FEW_ROWS = 8
Cells = Sequence[Any] | NDArray[Any]


class TooLargeToParseError(TooLargeError):
    """The reader of files would take the same table."""

    def __init__(self, cause: str) -> None:
        remedy = "Send fewer rows at a time, or send /predict a file with its options in the query."
        super().__init__("too_large", f"The request is too large to read at once. {cause} {remedy}")


def is_plain(wanted: ColumnSpec) -> bool:
    """Whether any JSON number in the column can be taken as it is."""
    return wanted.type == "number" and not numbers_among(tuple(wanted.spelling.na))


def read_column(values: Cells, wanted: ColumnSpec, warn: Warn) -> Numbers | Words:
    if isinstance(values, np.ndarray):
        if is_plain(wanted) and values.dtype != bool and not np.isinf(values).any():
            return values.astype(np.float64)
        return read_column(values.tolist(), wanted, warn)
    numbers = plain_numbers(values) if is_plain(wanted) else None
    return read_cells(values, wanted, warn) if numbers is None else numbers


def read_cells(values: Sequence[Any], wanted: ColumnSpec, warn: Warn) -> Numbers | Words:
    if len(values) <= FEW_ROWS:
        _check_lengths(values, wanted)
        return read_values(values, wanted, warn=warn)
    distinct, codes = _coded_quickly(values) or _coded(values, wanted.name)
    _check_lengths(distinct, wanted)
    read = read_values(distinct, wanted, lambda code: f"row {np.argmax(codes == code)}", warn)
    return read[codes]


def _check_lengths(values: Sequence[Any], wanted: ColumnSpec) -> None:
    for value in values:
        if type(value) is str and len(value) > MAX_CELL_CHARACTERS:
            raise too_long(f"A cell of {wanted.name!r}", MAX_CELL_CHARACTERS)


def _coded_quickly(values: Sequence[Any]) -> tuple[list[Any], NDArray[np.intp]] | None:
    """With no loop of Python's over the rows. None if a True could have been taken for a 1."""
    if len(values) > MAX_DISTINCT:
        return None
    code_of: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(code_of.__getitem__, values), np.intp, len(values))
    except TypeError:
        return None
    types = set(map(type, values)) if 0 in code_of or 1 in code_of else set()
    return None if bool in types and types & {int, float} else (list(code_of), codes)


def _coded(values: Sequence[Any], name: str) -> tuple[list[Any], NDArray[np.intp]]:
    refuse_nested(values, name, "row {}".format)
    # By type too, since Python holds True and 1 to be the same key.
    seen: dict[tuple[type, Any], int] = {}
    codes = np.empty(len(values), np.intp)
    for start in range(0, len(values), MANY_ROWS):
        part = values[start : start + MANY_ROWS]
        codes[start : start + MANY_ROWS] = [
            seen.setdefault((type(value), value) if value == value else (float, None), len(seen))
            for value in part
        ]
        if len(seen) > MAX_DISTINCT:
            raise TooLargeToParseError(f"{name!r} has over {MAX_DISTINCT:,} distinct cells.")
    return [value for _, value in seen], codes


def plain_numbers(values: Sequence[Any]) -> Numbers | None:
    """The values as an array, if each is a finite JSON number or null."""
    types = set(map(type, values))
    if not types <= NUMBER_TYPES:
        return None
    try:
        if type(None) not in types and len(values) < 16 * MANY_ROWS and math.isfinite(sum(values)):
            return np.frombuffer(struct.pack(f"{len(values)}d", *values))
        numbers = np.array(values, np.float64)
    except OverflowError, struct.error:
        return None
    return None if np.isinf(numbers).any() else numbers
