"""Where the records of a block of separated text end, found without parsing it.

Quotes, separators and line ends become bitmasks, so that one operation covers 64 bytes.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_QUOTE, _NEWLINE = ord('"'), ord("\n")
_ONE, _LAST = np.uint64(1), np.uint64(63)
# Compared at once, so that the flags stay in the processor's cache.
_PIECE_BYTES = 2**19

_Bits = NDArray[np.uint64]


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
    newlines, separators = _bitmask(block, _NEWLINE), _bitmask(block, ord(separator))
    ends = np.arange(1, _count(newlines))
    if _QUOTE not in block:
        return _boundaries(ends, separators, newlines)
    quotes = _bitmask(block, _QUOTE)
    inside = _inside(quotes)
    others = ~(quotes | separators | newlines)
    opening, closing = quotes & inside, quotes & ~inside
    if inside[-1] >> _LAST or (_after(others) & opening | _after(closing) & others).any():
        return None
    if (newlines & inside).any():
        ends = ends[~_unpacked(inside)[_unpacked(newlines)][1:]]
    return _boundaries(ends, separators & ~inside, newlines & ~inside)


def _boundaries(ends: NDArray[np.intp], separators: _Bits, newlines: _Bits) -> Boundaries:
    places, is_empty = np.empty(0, np.intp), np.zeros(len(ends), bool)
    if (newlines & _after(newlines)).any():
        line_ends = np.flatnonzero(_unpacked(newlines))
        places = line_ends[1:][is_empty := np.diff(line_ends) == 1]
    return Boundaries(ends, _count(separators), places, is_empty)


def count_quotes(text: bytes) -> int:
    """`bytes.count` takes ten times as long where they are many."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == _QUOTE)) if _QUOTE in text else 0


def _bitmask(block: bytes, byte: int) -> _Bits:
    data = np.frombuffer(block, np.uint8)
    pieces = np.split(data, range(_PIECE_BYTES, len(data), _PIECE_BYTES))
    octets = [np.packbits(piece == byte, bitorder="little") for piece in pieces]
    padding = np.zeros(-sum(map(len, octets)) % 8, np.uint8)
    return np.concatenate([*octets, padding]).view("<u8")


def _count(bits: _Bits) -> int:
    return int(np.bitwise_count(bits).sum())


def _unpacked(bits: _Bits) -> NDArray[np.bool_]:
    return np.unpackbits(bits.view(np.uint8), bitorder="little").view(bool)


def _inside(quotes: _Bits) -> _Bits:
    """From each opening quote to just before its closing one: the parity of the quotes so far."""
    parity = quotes.copy()
    for reach in (1, 2, 4, 8, 16, 32):
        parity ^= parity << np.uint64(reach)
    # A word that starts inside quotes has all its bits flipped.
    parity[1:] ^= -np.bitwise_xor.accumulate(parity[:-1] >> _LAST)
    return parity


def _after(bits: _Bits) -> _Bits:
    """The positions that follow those in `bits`."""
    moved = bits << _ONE
    moved[1:] |= bits[:-1] >> _LAST
    return moved
