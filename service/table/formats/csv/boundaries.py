"""Where the records of a block of separated text end, found without parsing it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from service.table.formats.bitmasks import Bits, after, between, bitmask, count, unpacked

_QUOTE, _NEWLINE = ord('"'), ord("\n")


@dataclass(frozen=True)
class Boundaries:
    # The line, counted from 1, on which each record ends.
    ends: NDArray[np.intp]
    separators: int
    # Where in the block each empty line is, and which record it is.
    empty_bytes: NDArray[np.intp]
    is_empty: NDArray[np.bool_]


def find_boundaries(block: bytes, separator: str) -> Boundaries | None:
    """None unless quotes only enclose cells. The block starts and ends with a line end."""
    newlines, separators = bitmask(block, _NEWLINE), bitmask(block, ord(separator))
    ends = np.arange(1, count(newlines))
    if _QUOTE not in block:
        return _boundaries(ends, separators, newlines)
    quotes = bitmask(block, _QUOTE)
    inside = between(quotes)
    others = ~(quotes | separators | newlines)
    opening, closing = quotes & inside, quotes & ~inside
    if count(quotes) % 2 or (after(others) & opening | after(closing) & others).any():
        return None
    if (newlines & inside).any():
        ends = ends[~unpacked(inside)[unpacked(newlines)][1:]]
    return _boundaries(ends, separators & ~inside, newlines & ~inside)


def _boundaries(ends: NDArray[np.intp], separators: Bits, newlines: Bits) -> Boundaries:
    places, is_empty = np.empty(0, np.intp), np.zeros(len(ends), bool)
    if (newlines & after(newlines)).any():
        line_ends = np.flatnonzero(unpacked(newlines))
        places = line_ends[1:][is_empty := np.diff(line_ends) == 1]
    return Boundaries(ends, count(separators), places, is_empty)


def count_quotes(text: bytes) -> int:
    """`bytes.count` takes ten times as long where they are many."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == _QUOTE)) if _QUOTE in text else 0
