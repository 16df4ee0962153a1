"""The end of a stored table, which says what the rest holds and carries its checksums.

the seal     64 bytes: the footer's XXH3, then the id of the dataset, padded with zeros
the footer   JSON: the version, the rows of each chunk, and each column's type, merges and spans
its length   8 bytes

A span is a part's start, end and XXH3. Version 1 has neither that checksum nor the seal. Later
versions must keep the seal, by which a newer file is told from a damaged one.
"""

import os
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import orjson
from xxhash import xxh3_64_digest

VERSION = 2
ALIGNMENT = 64
OPENING = b'{"version":'
SEAL_BYTES, _CHECKSUM_BYTES, _LENGTH_BYTES = 64, 8, 8

Footer = dict[str, Any]


class CorruptionError(Exception):
    """What is wrong with a file, as a clause about it."""


def padded(offset: int) -> int:
    return offset + -offset % ALIGNMENT


def encode(rows: Sequence[int], columns: Mapping[str, object]) -> bytes:
    footer = orjson.dumps({"version": VERSION, "rows": rows, "columns": columns})
    seal = xxh3_64_digest(footer).ljust(SEAL_BYTES, b"\0")
    return seal + footer + len(footer).to_bytes(_LENGTH_BYTES, "little")


def inscribe(path: Path, dataset_id: str) -> None:
    """Says whose file a new table is, so that it cannot pass for another dataset's."""
    with path.open("r+b") as file:
        file.seek(-_LENGTH_BYTES, os.SEEK_END)
        file.seek(-(extent(file.read()) + SEAL_BYTES - _CHECKSUM_BYTES), os.SEEK_END)
        file.write(dataset_id.encode())


def extent(tail: bytes) -> int:
    """How far from the file's end its footer begins."""
    return int.from_bytes(tail[-_LENGTH_BYTES:], "little") + _LENGTH_BYTES


def decode(tail: bytes, dataset_id: str) -> Footer:
    """`tail` reaches back to the seal, or to the start of the file."""
    before, text = tail[: -extent(tail)], tail[-extent(tail) : -_LENGTH_BYTES]
    try:
        footer: Footer = orjson.loads(text)
        if footer["version"] == 1:
            _check_spans(footer)
            return footer
    except LookupError, TypeError, ValueError, AttributeError:
        raise CorruptionError("its end is cut off or overwritten") from None
    seal = before[-SEAL_BYTES:]
    if seal[:_CHECKSUM_BYTES] != xxh3_64_digest(text):
        raise CorruptionError("its footer fails its checksum")
    if seal[_CHECKSUM_BYTES:].rstrip(b"\0") not in (b"", dataset_id.encode()):
        raise CorruptionError("it is marked as another dataset's")
    return footer


def check_length(footer: Footer, length: int) -> None:
    """For version 1, given the bytes before its footer. Columns that were dropped leave gaps."""
    ends = (end for column in footer["columns"].values() for _, end in column["spans"])
    if length % ALIGNMENT or length < max(ends, default=0):
        raise CorruptionError("it has the wrong length")


def _check_spans(footer: Footer) -> None:
    """Version 1 has no checksum. Its parts must not overlap, and each must fit its rows."""
    parts = []
    for column in footer["columns"].values():
        width = {"number": 8, "date": 8, "category": 4, "text": 4}[column["type"]]
        if not isinstance(column["merges"], dict):
            raise TypeError
        for rows, (start, end) in zip(footer["rows"], column["spans"], strict=True):
            fits = end - start == 8 * rows if width == 8 else end - start > 4 * rows
            if not (fits and {type(rows), type(start), type(end)} == {int}) or start % ALIGNMENT:
                raise ValueError
            parts.append((start, end))
    if any(start < end for (_, end), (start, _) in pairwise([(0, 0), *sorted(parts)])):
        raise ValueError
