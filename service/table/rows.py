"""A JSON table that is already parsed. Small predictions come this way, so it needs only numpy."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from operator import iadd, itemgetter, methodcaller
from typing import Any

from service.errors import InvalidInputError
from service.notices import Notice
from service.table.cells.names import fold, match, refuse_repeats
from service.table.cells.values import Locate, Warn
from service.table.chunk import Chunk, Numbers, Stacked, Words
from service.table.limits import check_sparse, check_width, no_rows
from service.table.options import ColumnSpec
from service.table.parsed_columns import (
    MANY_ROWS,
    Cells,
    TooLargeToParseError,
    is_plain,
    plain_numbers,
    read_cells,
    read_column,
)

SHAPES = 'a list of objects, {"rows": [objects]} or {"columns": [names], "rows": [lists]}'
MAX_CELLS = 2**23
Picker = Callable[[Any], Any]


@dataclass(frozen=True)
class Columns:
    """A table that came column by column. All have one length."""

    names: Sequence[str]
    cells: Sequence[Cells]


class RowReader:
    """Reads the same columns from many requests. Build one per model; threads may share it."""

    def __init__(self, wanted: Sequence[ColumnSpec]) -> None:
        self._wanted = wanted
        self._names = [column.name for column in wanted]
        self._plain = {column.name: at for at, column in enumerate(filter(is_plain, wanted))}
        self._others = [column for column in wanted if not is_plain(column)]
        self._pickers = self._make_pickers(str)
        self._has_text = any(column.type == "text" for column in wanted)

    def read(self, table: object) -> Chunk:
        notices: list[Notice] = []
        if isinstance(table, Columns):
            refuse_repeats(table.names, 'in "columns"')
            given = dict(zip(table.names, table.cells, strict=True))
            count = len(table.cells[0]) if table.cells else 0
            return Chunk(count, self._read_loose(given, count, notices.append), notices)
        rows, names = _unwrap(table)
        picked = len(rows) * len(self._names) <= MAX_CELLS and self._pick(rows, names)
        if picked and (chunk := self._read_picked(len(rows), *picked)):
            return chunk
        by_name = transpose(rows, names, {}, "row {}".format)
        return Chunk(len(rows), self._read_loose(by_name, len(rows), notices.append), notices)

    def read_quickly(self, table: object, max_cells: int, max_characters: int) -> Chunk | None:
        """Only what is sure to be quick: the model's own names, JSON numbers and no free text.

        The limits are on the distinct cells of the other columns, which are read one by one.
        """
        rows, names = _unwrap(table)
        is_wide = isinstance(names, list) and len(names) > max_cells
        if self._has_text or is_wide or not (picked := self._pick(rows, names)):
            return None
        try:
            slow = [cell for values in picked[1] for cell in set(values)]
        except TypeError:
            return None
        if len(slow) > max_cells or sum(map(len, map(str, slow))) > max_characters:
            return None
        return self._read_picked(len(rows), *picked)

    def _pick(self, rows: list[Any], names: object) -> tuple[list[Any], list[list[Any]]] | None:
        """The plain columns' cells by row, and each other column, if all have their own names."""
        if not self._names:
            return None
        try:
            plain, others = self._pickers
            if names is not None:
                place = {name: at for at, name in enumerate(_checked(rows, names, "row {}".format))}
                plain, others = self._make_pickers(place.__getitem__)
            # Row by row, which is the order that they lie in memory.
            numbers: list[Any] = reduce(iadd, map(plain, rows), [])
            cells: list[Any] = reduce(iadd, map(others, rows), []) if self._others else []
        except KeyError, TypeError:
            return None
        return numbers, [cells[at :: len(self._others)] for at in range(len(self._others))]

    def _make_pickers(self, key: Callable[[str], Any]) -> tuple[Picker, Picker]:
        return _picker([*map(key, self._plain)]), _picker([key(c.name) for c in self._others])

    def _read_picked(self, rows: int, plain: list[Any], others: list[list[Any]]) -> Chunk | None:
        """The usual request, whose numbers are JSON's own and are read in one sweep."""
        if (numbers := plain_numbers(plain)) is None:
            return None
        notices: list[Notice] = []
        columns = {
            column.name: read_cells(values, column, notices.append)
            for column, values in zip(self._others, others, strict=True)
        }
        matrix = numbers.reshape(rows, len(self._plain)).T
        return Chunk(rows, Stacked(self._plain, matrix, columns), notices)

    def _read_loose(
        self, given: Mapping[str, Cells], rows: int, warn: Warn
    ) -> dict[str, Numbers | Words]:
        if not rows:
            raise no_rows()
        present = list(given)
        positions = match(self._names, present)
        if rows * len(positions) > MAX_CELLS:
            raise TooLargeToParseError(f"It has over {MAX_CELLS:,} cells.")
        return {
            column.name: read_column(given[present[position]], column, warn)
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
    names = _checked(rows, names, locate)
    if len(rows) > MANY_ROWS:
        return _LazyColumns(names, lambda at: list(map(itemgetter(at), rows)))
    return dict(zip(names, zip(*rows, strict=True), strict=True))


def _checked(rows: list[Any], names: object, locate: Locate) -> list[str]:
    """The names of a table whose rows are lists."""
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InvalidInputError("bad_table", '"columns" must be a list of names.')
    refuse_repeats(names, 'in "columns"')
    shape = f"a list of {len(names)} values, one for each column"
    _require(rows, lambda row: type(row) is list and len(row) == len(names), shape, locate)
    check_width(len(names))
    return names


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


def _picker(names: Sequence[Any]) -> Picker:
    # With fewer than two names, itemgetter gives no tuple.
    return itemgetter(*names) if len(names) > 1 else lambda row: [row[name] for name in names]
