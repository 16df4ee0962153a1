"""Where the rows stand in a JSON file: in a list, in an envelope, under keys, or one to a line."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from service.errors import InvalidInputError, TooLargeError
from service.notices import Notice
from service.remedies import query
from service.table.cells.values import spell_value
from service.table.formats.format import TableFile
from service.table.formats.grid.header import heads_values
from service.table.formats.json.keyed import keyed_columns, with_index
from service.table.formats.json.scanner import Rows, Scanner
from service.table.formats.source import TableSource
from service.table.limits import batch_rows, check_width, no_rows
from service.table.rows import SHAPES, transpose

# For the shapes that have to be parsed whole, which takes some twenty times their size in memory.
MAX_WHOLE_BYTES = 2**24

# Batches of rows, and the names of the columns if the rows are lists.
_Found = tuple[Iterator[Rows], object]


def find_rows(scanner: Scanner, file: TableFile, source: TableSource) -> _Found:
    names = list(file.options.columns) if file.options.columns else None
    if scanner.next_mark() == "[":
        return (scanner.elements(), names) if names else _named(scanner.elements(), source)
    with file.text.open() as stream:
        marks, key, envelope_names = _look_ahead(Scanner(stream), names)
    is_split = key == "data" and "index" in marks
    if key and not is_split:
        rows = _envelope_rows(scanner, key)
        return (rows, envelope_names) if envelope_names is not None else _named(rows, source)
    if not (is_split or set(marks.values()) in ({"{"}, {"["})):
        return scanner.values(), names
    if file.path.stat().st_size > MAX_WHOLE_BYTES:
        detail = f"JSON of this shape is parsed whole, and may have {MAX_WHOLE_BYTES:,} bytes."
        raise TooLargeError("too_large", f"{detail} Send a list of objects (orient='records').")
    if is_split:
        return _as_rows(_split_columns(scanner.value(), envelope_names), names)
    columns, notices = keyed_columns(scanner.value())
    for notice in notices:
        source.warn(notice)
    return _as_rows(columns, names)


def _look_ahead(scanner: Scanner, names: object) -> tuple[dict[str, str], str | None, object]:
    """How the first object's values start, the key of its rows, and its "columns"."""
    marks: dict[str, str] = {}
    holder = None
    for key in scanner.members():
        marks[key] = scanner.next_mark()
        if key in ("rows", "data") and marks[key] == "[":
            kinds = (type(rows[0]) for rows in scanner.elements())
            first = next(kinds, list)
            holder = key if first in (list, dict) else holder
            if first is dict and (key == "rows" or set(marks) <= {"schema", "data"}):
                return marks, holder, names
            for _ in kinds:
                pass
        elif key == "columns" and names is None:
            names = scanner.value()
        else:
            scanner.value()
    # In JSON Lines, a row may have a list called data, or nothing but nested cells.
    if holder != "rows" and scanner.next_mark():
        return {}, None, names
    if holder == "data" and isinstance(names, list):
        names = list(map(str, names))
    return marks, holder, names


def _envelope_rows(scanner: Scanner, holder: str) -> Iterator[Rows]:
    for key in scanner.members():
        if key == holder:
            yield from scanner.elements()
        elif key in ("columns", "schema"):
            scanner.value()
        else:
            detail = f"The key {key!r} is no part of a table, which is {SHAPES}."
            raise InvalidInputError("bad_table", f"{detail} A file's options go in the query.")


def _named(parts: Iterator[Rows], source: TableSource) -> _Found:
    """Lists are named by a first row of words above numbers or dates, or else by their places."""
    first = next(parts, None)
    if not (isinstance(first, list) and isinstance(top := first[0], list)):
        return chain([] if first is None else [first], parts), None
    below = [[*map(spell_value, row)] for row in first[1:10] if isinstance(row, list)]
    if set(map(type, top)) == {str} and heads_values(top, below):
        return chain([first[1:]], parts), top
    fix = query("columns", words="Name them with {}a,b,c")
    detail = f"The rows are lists, so the columns are named c1, c2, …. {fix}."
    source.warn(Notice("assumed_header", detail, remedies=[fix]))
    return chain([first], parts), [f"c{number}" for number in range(1, len(top) + 1)]


def _split_columns(table: Mapping[str, Any], names: object) -> Mapping[str, Sequence[Any]]:
    rows, labels = table["data"], table["index"]
    if not rows:
        raise no_rows()
    if not isinstance(labels, list) or len(labels) != len(rows):
        raise InvalidInputError("bad_table", '"index" must be a list with a label for each row.')
    return with_index(transpose(rows, names, {}, "row {}".format), labels)


def _as_rows(columns: Mapping[str, Sequence[Any]], names: list[str] | None) -> _Found:
    check_width(len(columns))
    cells, size = list(columns.values()), batch_rows(len(columns))
    parts = (
        list(map(list, zip(*(column[start : start + size] for column in cells), strict=True)))
        for start in range(0, len(cells[0]) if cells else 0, size)
    )
    return parts, names or list(columns)
