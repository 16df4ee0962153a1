"""A JSON table that is already parsed. Small predictions come this way, so it needs only numpy."""

import math
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from operator import iadd, itemgetter, methodcaller
from typing import Any

import numpy as np

from service.errors import InvalidInputError, TooLargeError
from service.notices import Notice
from service.table.cells.names import fold, match, refuse_repeats
from service.table.cells.numerals import numbers_among
from service.table.cells.values import NUMBER_TYPES, Locate, Warn, read_values, refuse_nested
from service.table.chunk import Chunk, Numbers, Words
from service.table.limits import MAX_CELL_CHARACTERS, check_sparse, check_width, no_rows, too_long
from service.table.options import ColumnSpec

SHAPES = 'a list of objects, {"rows": [objects]} or {"columns": [names], "rows": [lists]}'
MAX_CELLS = 2**23
# Of a column that is not plain numbers. Reading each takes some hundreds of bytes.
MAX_DISTINCT = 250_000
# From this many rows on, the copies that make a short table quick are not worth their memory.
MANY_ROWS = 2**16


class TooLargeToParseError(TooLargeError):
    """The reader of files would take the same table."""

    def __init__(self, cause: str) -> None:
        remedy = "Send fewer rows at a time, or send /predict a file with its options in the query."
        super().__init__("too_large", f"The request is too large to read at once. {cause} {remedy}")


@dataclass(frozen=True)
class Columns:
    """A table that came column by column. All have one length."""

    names: Sequence[str]
    cells: Sequence[Sequence[Any]]


class RowReader:
    """Reads the same columns from many requests. Build one per model; threads may share it."""

    def __init__(self, wanted: Sequence[ColumnSpec]) -> None:
        self._wanted = wanted
        self._names = [column.name for column in wanted]
        self._plain = [column.name for column in wanted if _is_plain(column)]
        self._others = [column for column in wanted if not _is_plain(column)]
        self._pick_plain = _picker(self._plain)

    def read(self, table: object) -> Chunk:
        notices: list[Notice] = []
        if isinstance(table, Columns):
            refuse_repeats(table.names, 'in "columns"')
            given = dict(zip(table.names, table.cells, strict=True))
            count = len(table.cells[0]) if table.cells else 0
            return Chunk(count, self._read_loose(given, count, notices.append), notices)
        rows, names = _unwrap(table)
        is_usual = names is None and len(rows) * len(self._names) <= MAX_CELLS
        if not (columns := self._read_exact(rows, notices.append) if is_usual else None):
            by_name = transpose(rows, names, {}, "row {}".format)
            columns = self._read_loose(by_name, len(rows), notices.append)
        return Chunk(len(rows), columns, notices)

    def read_plain(self, table: object) -> Chunk | None:
        """Only what is sure to be quick: objects with the model's own names and JSON numbers."""
        rows, names = _unwrap(table)
        columns = (
            None if self._others or names is not None else self._read_exact(rows, lambda _: None)
        )
        return Chunk(len(rows), columns) if columns else None

    def _read_exact(self, rows: list[Any], warn: Warn) -> dict[str, Numbers | Words] | None:
        """The usual request, in one sweep: objects with the model's own names and JSON numbers."""
        try:
            numbers = _plain_numbers(reduce(iadd, map(self._pick_plain, rows), []))
            others = [[row[column.name] for row in rows] for column in self._others]
        except (KeyError, TypeError):
            return None
        if numbers is None:
            return None
        matrix = numbers.reshape(len(rows), len(self._plain))
        columns: dict[str, Numbers | Words] = dict(zip(self._plain, matrix.T, strict=False))
        for column, values in zip(self._others, others, strict=True):
            columns[column.name] = _read_cells(values, column, warn)
        return columns

    def _read_loose(
        self, given: Mapping[str, Sequence[Any]], rows: int, warn: Warn
    ) -> dict[str, Numbers | Words]:
        if not rows:
            raise no_rows()
        present = list(given)
        positions = match(self._names, present)
        if rows * len(positions) > MAX_CELLS:
            raise TooLargeToParseError(f"It has over {MAX_CELLS:,} cells.")
        return {
            column.name: _read_column(given[present[position]], column, warn)
            for column, position in zip(self._wanted, positions, strict=True)
        }


class _LazyColumns(Mapping[str, Sequence[Any]]):
    """Columns that are taken from their rows only when they are asked for."""

    def __init__(self, names: Sequence[str], pick: Callable[[int], Sequence[Any]]) -> None:
        self._positions, self._pick = {name: at for at, name in enumerate(names)}, pick

    def __getitem__(self, name: str) -> Sequence[Any]:
        return self._pick(self._positions[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


def transpose(
    rows: list[Any], names: object, spellings: dict[str, str], locate: Locate
) -> Mapping[str, Sequence[Any]]:
    """Rows as columns. `spellings` maps folded keys to names, and lasts for a whole table."""
    if names is None:
        _require(rows, lambda row: type(row) is dict, f"an object. A table is {SHAPES}", locate)
        return _columns_of_objects(rows, spellings)
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InvalidInputError("bad_table", '"columns" must be a list of names.')
    refuse_repeats(names, 'in "columns"')
    shape = f"a list of {len(names)} values, one for each column"
    _require(rows, lambda row: type(row) is list and len(row) == len(names), shape, locate)
    check_width(len(names))
    if len(rows) > MANY_ROWS:
        return _LazyColumns(names, lambda at: list(map(itemgetter(at), rows)))
    return dict(zip(names, zip(*rows, strict=True), strict=True))


def _columns_of_objects(
    rows: list[dict[str, Any]], spellings: dict[str, str]
) -> Mapping[str, Sequence[Any]]:
    check_width(max(map(len, rows)))
    keys = list(rows[0])
    if not all(map(keys.__eq__, map(list, rows))):
        rows = [_respelled(row, spellings) for row in rows]
        keys = list(dict.fromkeys(chain.from_iterable(rows)))
        check_sparse(len(rows), len(keys))
        return _LazyColumns(keys, lambda at: list(map(methodcaller("get", keys[at]), rows)))
    cells = list(chain.from_iterable(map(dict.values, rows)))
    names = _respelled(rows[0], spellings)
    return {name: cells[position :: len(keys)] for position, name in enumerate(names)}


def _respelled(row: dict[str, Any], spellings: dict[str, str]) -> dict[str, Any]:
    """A row under each key's first spelling, unless it has that one too: X beside x stays X."""
    for key in row:
        if key not in spellings:
            spellings[key] = spellings.setdefault(f"\0{fold(key)}", key)
    if all(spellings[key] == key for key in row):
        return row
    respelled = {key if spellings[key] in row else spellings[key]: row[key] for key in row}
    return respelled if len(respelled) == len(row) else row


def _require(rows: list[Any], fits: Callable[[Any], bool], shape: str, locate: Locate) -> None:
    if not all(map(fits, rows)):
        place = locate(next(position for position, row in enumerate(rows) if not fits(row)))
        raise InvalidInputError("bad_table", f"The table's {place} is not {shape}.")


def _unwrap(table: object) -> tuple[list[Any], object]:
    rows, names = (
        (table.get("rows"), table.get("columns")) if type(table) is dict else (table, None)
    )
    if type(rows) is not list:
        raise InvalidInputError("bad_table", f"A JSON table is {SHAPES}.")
    if not rows:
        raise no_rows()
    return rows, names


def _is_plain(wanted: ColumnSpec) -> bool:
    """Whether any JSON number in the column can be taken as it is."""
    return wanted.type == "number" and not numbers_among(tuple(wanted.spelling.na))


def _picker(names: Sequence[str]) -> Callable[[Any], Sequence[Any]]:
    # With fewer than two names, itemgetter gives no tuple.
    return itemgetter(*names) if len(names) > 1 else lambda row: [row[name] for name in names]


def _read_column(values: Sequence[Any], wanted: ColumnSpec, warn: Warn) -> Numbers | Words:
    numbers = _plain_numbers(values) if _is_plain(wanted) else None
    return _read_cells(values, wanted, warn) if numbers is None else numbers


def _read_cells(values: Sequence[Any], wanted: ColumnSpec, warn: Warn) -> Numbers | Words:
    for value in values:
        if type(value) is str and len(value) > MAX_CELL_CHARACTERS:
            raise too_long(f"A cell of {wanted.name!r}", MAX_CELL_CHARACTERS)
    if len(values) <= MAX_DISTINCT:
        return read_values(values, wanted, warn=warn)
    refuse_nested(values, wanted.name, "row {}".format)
    # By type too, since Python holds True and 1 to be the same key.
    seen: dict[tuple[type, Any], int] = {}
    codes = np.empty(len(values), np.int32)
    for start in range(0, len(values), MANY_ROWS):
        part = values[start : start + MANY_ROWS]
        codes[start : start + MANY_ROWS] = [
            seen.setdefault((type(value), value) if value == value else (float, None), len(seen))
            for value in part
        ]
        if len(seen) > MAX_DISTINCT:
            raise TooLargeToParseError(f"{wanted.name!r} has over {MAX_DISTINCT:,} distinct cells.")
    distinct = [value for _, value in seen]
    read = read_values(distinct, wanted, lambda code: f"row {np.argmax(codes == code)}", warn)
    return read[codes.astype(np.intp)]


def _plain_numbers(values: Sequence[Any]) -> Numbers | None:
    """The values as an array, if each is a finite JSON number or null."""
    types = set(map(type, values))
    if not types <= NUMBER_TYPES:
        return None
    try:
        if type(None) not in types and len(values) < 16 * MANY_ROWS and math.isfinite(sum(values)):
            return np.frombuffer(struct.pack(f"{len(values)}d", *values))
        numbers = np.array(values, np.float64)
    except (OverflowError, struct.error):
        return None
    return None if np.isinf(numbers).any() else numbers
