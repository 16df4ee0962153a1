"""A long array as the database holds it. Printing and parsing its digits would take far longer."""

from typing import Any

import msgspec
import numpy as np

from service.blocks import Floats

MIN_PACKED_CELLS = 256


class Packed(msgspec.Struct, frozen=True):
    shape: tuple[int, ...]
    # A bit for each cell, row by row: whether it is other than 0. Half of a root's are not.
    filled: bytes
    # Those cells, little-endian. JSON has both in base 64.
    doubles: bytes


def packed(array: Floats) -> Packed | Any:
    if array.size < MIN_PACKED_CELLS:
        return array.tolist()
    is_filled = array != 0
    doubles = np.asarray(array[is_filled], "<f8").tobytes()
    return Packed(array.shape, np.packbits(is_filled).tobytes(), doubles)


def unpacked(cells: Any) -> Any:
    """Anything else stays as it is."""
    if not isinstance(cells, dict):
        return cells
    found = msgspec.convert(cells, Packed)
    array = np.zeros(found.shape)
    is_filled = np.unpackbits(np.frombuffer(found.filled, np.uint8), count=array.size).view(bool)
    array[is_filled.reshape(found.shape)] = np.frombuffer(found.doubles, "<f8")
    return array
