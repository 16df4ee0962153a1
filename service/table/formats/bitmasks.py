"""The places of a byte in a text as bits, so that one operation covers 64 bytes."""

import numpy as np
from numpy.typing import NDArray

_ONE, _LAST = np.uint64(1), np.uint64(63)
# Compared at once, so that the flags stay in the processor's cache.
_PIECE_BYTES = 2**19

Bits = NDArray[np.uint64]


def bitmask(text: bytes, byte: int) -> Bits:
    data = np.frombuffer(text, np.uint8)
    pieces = np.split(data, range(_PIECE_BYTES, len(data), _PIECE_BYTES))
    octets = [np.packbits(piece == byte, bitorder="little") for piece in pieces]
    padding = np.zeros(-sum(map(len, octets)) % 8, np.uint8)
    return np.concatenate([*octets, padding]).view("<u8")


def count(bits: Bits) -> int:
    return int(np.bitwise_count(bits).sum())


def unpacked(bits: Bits) -> NDArray[np.bool_]:
    return np.unpackbits(bits.view(np.uint8), bitorder="little").view(bool)


def between(quotes: Bits) -> Bits:
    """From each opening quote to just before its closing one: the parity of the quotes so far."""
    parity = quotes.copy()
    for reach in (1, 2, 4, 8, 16, 32):
        parity ^= parity << np.uint64(reach)
    # A word that starts inside quotes has all its bits flipped.
    parity[1:] ^= -np.bitwise_xor.accumulate(parity[:-1] >> _LAST)
    return parity


def after(bits: Bits) -> Bits:
    """The positions that follow those in `bits`."""
    moved = bits << _ONE
    moved[1:] |= bits[:-1] >> _LAST
    return moved
