"""A JSON table that is already parsed. Small predictions come this way, so it needs only numpy."""

import math
import struct
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import chain
from operator import iadd, itemgetter
from typing import Any

import numpy as np

from service.errors import InvalidInputError
from service.notices import Notice
from service.table.chunk import Chunk, Numbers, Words
from service.table.limits import check_sparse, check_width
from service.table.names import fold, match, refuse_repeats
from service.table.numerals import numbers_among
from service.table.options import Wanted
from service.table.values import NUMBER_TYPES, Locate, Warn, read_values

SHAPES = 'a list of objects, {"rows": [objects]} or {"columns": [names], "rows": [lists]}'


class RowReader:
    """Reads the same columns from many requests. Build one per model; threads may share it."""

    def __init__(self, wanted: Sequence[Wanted]) -> None:
        self._wanted = wanted
        self._names = [column.name for column in wanted]
        self._plain = [column.name for column in wanted if _is_plain(column)]
        self._others = [column for column in wanted if not _is_plain(column)]
        self._pick_plain = _picker(self._plain)

    def read(self, table: object) -> Chunk:
        rows, names = _unwrap(table)
        notices: list[Notice] = []
        columns = self._read_exact(rows, notices.append) if names is None else None
        return Chunk(len(rows), columns or self._read_loose(rows, names, notices.append), notices)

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
            columns[column.name] = read_values(values, column, warn=warn)
        return columns

    def _read_loose(self, rows: list[Any], names: object, warn: Warn) -> dict[str, Numbers | Words]:
        given = transpose(rows, names, {}, "row {}".format)
        cells = list(given.values())
        positions = match(self._names, list(given))
        return {
            column.name: _read_column(cells[position], column, warn)
            for column, position in zip(self._wanted, positions, strict=True)
        }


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
    return dict(zip(names, zip(*rows, strict=True), strict=True))


def _columns_of_objects(
    rows: list[dict[str, Any]], spellings: dict[str, str]
) -> Mapping[str, Sequence[Any]]:
    keys = list(rows[0])
    if not all(map(keys.__eq__, map(list, rows))):
        rows = [_respelled(row, spellings) for row in rows]
        keys = list(dict.fromkeys(chain.from_iterable(rows)))
        check_sparse(len(rows), len(keys))
        return {key: [row.get(key) for row in rows] for key in keys}
    check_width(len(keys))
    cells = list(chain.from_iterable(map(dict.values, rows)))
    names = _respelled(rows[0], spellings)
    return {name: cells[position :: len(keys)] for position, name in enumerate(names)}


def _respelled(row: dict[str, Any], spellings: dict[str, str]) -> dict[str, Any]:
    """A row under each key's first spelling, unless it has that one too: X beside x stays X."""
    for key in row:
        if key not in spellings:
            spellings[key] = spellings.setdefault(f"\0{fold(key)}", key)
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
        raise InvalidInputError("no_rows", "The table has no rows.")
    return rows, names


def _is_plain(wanted: Wanted) -> bool:
    """Whether any JSON number in the column can be taken as it is."""
    return wanted.type == "number" and not numbers_among(tuple(wanted.spelling.na))


def _picker(names: Sequence[str]) -> Callable[[Any], Sequence[Any]]:
    # With fewer than two names, itemgetter gives no tuple.
    return itemgetter(*names) if len(names) > 1 else lambda row: [row[name] for name in names]


def _read_column(values: Sequence[Any], wanted: Wanted, warn: Warn) -> Numbers | Words:
    numbers = _plain_numbers(values) if _is_plain(wanted) else None
    return read_values(values, wanted, warn=warn) if numbers is None else numbers


def _plain_numbers(values: Sequence[Any]) -> Numbers | None:
    """The values as an array, if each is a finite JSON number or null."""
    types = set(map(type, values))
    if not types <= NUMBER_TYPES:
        return None
    try:
        if type(None) not in types and math.isfinite(sum(values)):
            return np.frombuffer(struct.pack(f"{len(values)}d", *values))
        numbers = np.array(values, np.float64)
    except (OverflowError, struct.error):
        return None
    return None if np.isinf(numbers).any() else numbers
