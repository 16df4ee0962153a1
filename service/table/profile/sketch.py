"""Counting distinct values in bounded memory."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from service.table.chunk import Numbers

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


class Sketch:
    """A k-minimum-values sketch: an exact count up to `size` values, then an estimate."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._smallest = np.empty(0, np.uint64)

    def add(self, hashes: NDArray[np.uint64]) -> None:
        if len(self._smallest) == self._size:
            hashes = hashes.compress(hashes < self._smallest[-1])
        if len(hashes):
            merged = np.concatenate([self._smallest, hashes])
            merged.sort()
            self._smallest = merged[np.append(True, merged[1:] != merged[:-1])][: self._size].copy()

    def count(self) -> int:
        if len(self._smallest) < self._size:
            return len(self._smallest)
        return round((self._size - 1) * 2**64 / int(self._smallest[-1]))


def hash_numbers(numbers: Numbers) -> NDArray[np.uint64]:
    # Adding zero makes -0.0 and 0.0 one value. Whole numbers differ only in their high bits.
    bits = (numbers + 0.0).view(np.uint64)
    high = np.empty_like(bits)
    for _ in range(2):
        bits ^= np.right_shift(bits, _HALF, out=high)
        bits *= _MIXER
    return bits


def hash_words(words: Sequence[str]) -> NDArray[np.uint64]:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, words)), np.uint64, len(words))
