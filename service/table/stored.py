"""The file in which a table is kept, laid out so that a chunk is read without being copied.

chunk by chunk, column by column, each part padded to 64 bytes:
    numbers and dates   little-endian float64
    words               little-endian int32 codes, then their values as a JSON list
a JSON footer: the version, the columns, and where each part lies
the footer's length, as 8 bytes
"""

import mmap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson

from service.errors import InvalidInputError, ThetaError
from service.table.chunk import Chunk, ColumnType, Numbers, Words
from service.table.dates import spell_date
from service.table.numerals import numbers_among
from service.table.options import Wanted
from service.table.values import read_values

VERSION = 1
_ALIGNMENT = 64
# Most footers are shorter, and so take one read.
_TAIL_BYTES = 2**16

Span = tuple[int, int]


class MissingFileError(ThetaError, FileNotFoundError):
    status = 503


class TableWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.restart()

    def restart(self) -> None:
        self._file.seek(0)
        self._file.truncate()
        self._rows: list[int] = []
        self._spans: dict[str, list[Span]] = {}

    def add(self, chunk: Chunk) -> None:
        self._rows.append(chunk.rows)
        for name, cells in chunk.columns.items():
            start = self._file.tell()
            if isinstance(cells, Words):
                self._file.write(np.ascontiguousarray(cells.codes, "<i4").data)
                self._file.write(orjson.dumps(cells.values))
            else:
                self._file.write(np.ascontiguousarray(cells, "<f8").data)
            end = self._file.tell()
            self._spans.setdefault(name, []).append((start, end))
            self._file.write(bytes(-end % _ALIGNMENT))

    def finish(
        self, types: Mapping[str, ColumnType], merges: Mapping[str, Mapping[str, str]]
    ) -> None:
        """Merges, from a level's spelling to the one it stands for, are only known at the end."""
        columns = {
            name: {"type": kind, "spans": self._spans[name], "merges": merges.get(name, {})}
            for name, kind in types.items()
        }
        footer = orjson.dumps({"version": VERSION, "rows": self._rows, "columns": columns})
        self._file.write(footer + len(footer).to_bytes(8, "little"))
        self._file.flush()


class StoredTable:
    """A stored table, opened at its first use. Threads may share it, and it can be pickled.

    `_tail` and `_parts` are all that a table kept elsewhere than on disk has to replace.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def __reduce__(self) -> tuple[type["StoredTable"], tuple[Path]]:
        return type(self), (self.path,)

    @property
    def chunk_rows(self) -> Sequence[int]:
        rows: list[int] = self._footer["rows"]
        return rows

    def read(self, index: int, wanted: Sequence[Wanted]) -> Chunk:
        spans = [tuple(self._footer["columns"][column.name]["spans"][index]) for column in wanted]
        with self._expected():
            parts = self._parts(spans)
        columns = {
            column.name: self._column(index, column, parts[span])
            for column, span in zip(wanted, spans, strict=True)
        }
        return Chunk(self.chunk_rows[index], columns)

    def _column(self, index: int, wanted: Wanted, data: memoryview) -> Numbers | Words:
        column, rows = self._footer["columns"][wanted.name], self.chunk_rows[index]
        if column["type"] in ("number", "date"):
            numbers = np.frombuffer(data, "<f8")
            if wanted.type == column["type"]:
                return _without_stand_ins(numbers, wanted)
            return self._converted(index, *_distinct(numbers, column["type"], wanted), wanted)
        codes, values = np.frombuffer(data, "<i4", rows), orjson.loads(data[4 * rows :])
        if merges := column["merges"]:
            values = [merges.get(value, value) for value in values]
        if wanted.type in ("category", "text"):
            return Words(codes, values)
        return self._converted(index, codes, values, wanted)

    def _converted(
        self, index: int, codes: Any, values: Sequence[object], wanted: Wanted
    ) -> Numbers | Words:
        def locate(code: int) -> str:
            return f"row {sum(self.chunk_rows[:index]) + np.argmax(codes == code)}"

        # The code -1 picks the last value, which is a missing one.
        return read_values([*values, None], wanted, locate)[codes]

    @cached_property
    def _footer(self) -> dict[str, Any]:
        with self._expected():
            tail = self._tail(_TAIL_BYTES)
            length = int.from_bytes(tail[-8:], "little") + 8
            tail = tail if length <= len(tail) else self._tail(length)
        footer: dict[str, Any] = orjson.loads(tail[-length:-8])
        if footer["version"] > VERSION:
            raise ThetaError("newer_format", "A newer release stored this dataset. Upgrade Theta.")
        return footer

    @contextmanager
    def _expected(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise MissingFileError(
                "dataset_file_missing",
                f"The file of {self.path.name} cannot be found. Give every host the same "
                "THETA_STORAGE_URL or a shared THETA_DATA_DIR, or upload the dataset again.",
            ) from None

    def _tail(self, length: int) -> memoryview:
        return self._mapped[-length:]

    def _parts(self, spans: Sequence[Span]) -> dict[Span, memoryview]:
        return {(start, end): self._mapped[start:end] for start, end in spans}

    @cached_property
    def _mapped(self) -> memoryview:
        with self.path.open("rb") as file:
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _without_stand_ins(numbers: Numbers, wanted: Wanted) -> Numbers:
    """A model may know numbers for "missing" that this table's upload was not told of."""
    stand_ins = numbers_among(tuple(wanted.spelling.na)) if wanted.type == "number" else []
    if stand_ins and (found := np.isin(numbers, stand_ins)).any():
        return np.where(found, np.nan, numbers)
    return numbers


def _distinct(numbers: Numbers, stored: ColumnType, wanted: Wanted) -> tuple[Any, Sequence[object]]:
    """Codes, and the distinct values that they point at."""
    if wanted.type == "number":
        detail = f"Column {wanted.name!r} holds dates, which cannot be read as numbers."
        raise InvalidInputError("bad_type", detail)
    distinct, codes = np.unique(numbers, return_inverse=True)
    values = distinct[~np.isnan(distinct)].tolist()
    return codes, values if stored == "number" else [spell_date(days) for days in values]
