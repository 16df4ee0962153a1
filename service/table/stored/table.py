"""The file in which a table is kept, laid out so that a chunk needs no decoding.

chunk by chunk, column by column, each part padded with zeros to 64 bytes:
    numbers and dates   little-endian float64
    words               little-endian int32 codes, then their values as a JSON list
the footer, with each part's place and checksum
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson
from xxhash import xxh3_64

from service.errors import InvalidInputError
from service.table.cells.dates import spell_date
from service.table.cells.numerals import numbers_among
from service.table.cells.values import read_values
from service.table.chunk import Chunk, ColumnType, Numbers, Words
from service.table.options import ColumnSpec
from service.table.stored import footer
from service.table.stored.checked import CheckedFile, LocalFile, Storage


class TableWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.restart()

    def restart(self) -> None:
        self._file.seek(0)
        self._file.truncate()
        self._rows: list[int] = []
        self._spans: dict[str, list[tuple[int, int, int]]] = {}

    def add(self, chunk: Chunk) -> None:
        self._rows.append(chunk.rows)
        for name, cells in chunk.columns.items():
            start, checksum = self._file.tell(), xxh3_64()
            for piece in _pieces(cells):
                checksum.update(piece)
                self._file.write(piece)
            end = self._file.tell()
            self._spans.setdefault(name, []).append((start, end, checksum.intdigest()))
            self._file.write(bytes(footer.padded(end) - end))

    def finish(
        self, types: Mapping[str, ColumnType], merges: Mapping[str, Mapping[str, str]]
    ) -> None:
        """Merges, from a level's spelling to the one it stands for, are only known at the end."""
        columns = {
            name: {"type": kind, "spans": self._spans[name], "merges": merges.get(name, {})}
            for name, kind in types.items()
        }
        self._file.write(footer.encode(self._rows, columns))
        self._file.flush()


def _pieces(cells: Numbers | Words) -> list[bytes | memoryview]:
    if isinstance(cells, Words):
        return [np.ascontiguousarray(cells.codes, "<i4").data, orjson.dumps(cells.values)]
    return [np.ascontiguousarray(cells, "<f8").data]


class StoredTable:
    """A stored table, opened at its first use. Threads may share it, and it can be pickled.

    The last part of `path` is the id of its dataset, and `rows` what that is known to have.
    """

    def __init__(
        self, path: Path, rows: int | None = None, storage: type[Storage] = LocalFile
    ) -> None:
        self.path, self._rows, self._storage = path, rows, storage
        self._file = CheckedFile(storage(path), rows)

    def __reduce__(self) -> tuple[type[StoredTable], tuple[object, ...]]:
        return type(self), (self.path, self._rows, self._storage)

    @property
    def chunk_rows(self) -> Sequence[int]:
        rows: list[int] = self._file.footer["rows"]
        return rows

    @property
    def has_checksums(self) -> bool:
        return bool(self._file.footer["version"] > 1)

    def read(self, index: int, wanted: Sequence[ColumnSpec]) -> Chunk:
        cells = self._file.cells(index, [column.name for column in wanted])
        columns = {column.name: self._column(index, column, cells) for column in wanted}
        return Chunk(self.chunk_rows[index], columns)

    def verify(self) -> None:
        """Reads all of it, and so raises whatever any use of it would."""
        for index in range(len(self.chunk_rows)):
            self._file.cells(index, list(self._file.footer["columns"]))

    def _column(
        self, index: int, wanted: ColumnSpec, stored: Mapping[str, Numbers | Words]
    ) -> Numbers | Words:
        column, cells = self._file.footer["columns"][wanted.name], stored[wanted.name]
        if not isinstance(cells, Words):
            if wanted.type == column["type"]:
                return _without_na(cells, wanted)
            return self._converted(index, *_distinct(cells, column["type"], wanted), wanted)
        if merges := column["merges"]:
            cells = Words(cells.codes, [merges.get(value, value) for value in cells.values])
        if wanted.type in ("category", "text"):
            return cells
        return self._converted(index, cells.codes, cells.values, wanted)

    def _converted(
        self, index: int, codes: Any, values: Sequence[object], wanted: ColumnSpec
    ) -> Numbers | Words:
        def locate(code: int) -> str:
            return f"row {sum(self.chunk_rows[:index]) + np.argmax(codes == code)}"

        # The code -1 picks the last value, which is a missing one.
        return read_values([*values, None], wanted, locate)[codes]


def _without_na(numbers: Numbers, wanted: ColumnSpec) -> Numbers:
    """A model may know numbers for "missing" that this table's upload was not told of."""
    stand_ins = numbers_among(tuple(wanted.spelling.na)) if wanted.type == "number" else []
    if stand_ins and (found := np.isin(numbers, stand_ins)).any():
        return np.where(found, np.nan, numbers)
    return numbers


def _distinct(
    numbers: Numbers, stored: ColumnType, wanted: ColumnSpec
) -> tuple[Any, Sequence[object]]:
    """Codes, and the distinct values that they point at."""
    if wanted.type == "number":
        detail = f"Column {wanted.name!r} holds dates, which cannot be read as numbers."
        raise InvalidInputError("bad_type", detail)
    distinct, codes = np.unique(numbers, return_inverse=True)
    values = distinct[~np.isnan(distinct)].tolist()
    return codes, values if stored == "number" else [spell_date(days) for days in values]
