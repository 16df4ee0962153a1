"""JSON and JSON Lines, a batch of rows at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from service.errors import InvalidInputError
from service.table.cells.names import fold, refuse_repeats, tidy
from service.table.cells.values import refuse_nested
from service.table.formats.json.objects import schema_of
from service.table.formats.json.scanner import Rows, Scanner
from service.table.formats.source import Batch, Batches, TableSource, series_of
from service.table.formats.text import TextFile
from service.table.options import ReadOptions
from service.table.rows import SHAPES, transpose

# A header such as [id],[name] or {a},{b} does not start like this.
_START = re.compile(r'\s*(\{\s*["}]|\[\s*([\[\]{"]|-?[0-9][0-9.eE+-]*\s*[,\]]))')


def is_json(text: TextFile) -> bool:
    with text.open() as stream:
        return bool(_START.match(stream.read(2**12)))


def open_json(text: TextFile, options: ReadOptions, expected: frozenset[str]) -> TableSource:
    """Where columns are `expected`, the others may hold anything."""
    strings: dict[str, bool] = {}

    def batches() -> Batches:
        with text.open() as stream:
            scanner = Scanner(stream)
            yield from _Reader(scanner, expected, strings).batches(*_rows(scanner, text, options))
            scanner.expect("")

    return TableSource(batches, {"format": "json"}, strings=strings)


@dataclass
class _Reader:
    scanner: Scanner
    expected: frozenset[str]
    strings: dict[str, bool]
    spellings: dict[str, str] = field(default_factory=dict)
    start: int = 0

    def batches(self, parts: Iterator[Rows], names: object) -> Batches:
        for rows in parts:
            columns = self._of_list(rows, names) if isinstance(rows, list) else self._of_frame(rows)
            places = np.arange(self.start, self.start + len(rows))
            yield Batch({tidy(name): cells for name, cells in columns.items()}, places)
            self.start += len(rows)

    def _of_list(self, rows: list[Any], names: object) -> dict[str, pl.Series]:
        given = transpose(rows, names, self.spellings, self._locate)
        refuse_repeats(map(tidy, given), "among the keys")
        types = {name: set(map(type, values)) for name, values in given.items()}
        # Where X stands beside x, only a row's other keys tell which of the two it means.
        are_plain_keys = names is None and all(self.spellings[name] == name for name in given)
        self.scanner.schema = schema_of(types) if are_plain_keys else None
        columns = {}
        for name, values in given.items():
            if self.expected and fold(name) not in self.expected:
                values = [None] * len(rows)
            refuse_nested(values, name, self._locate)
            columns[name] = series_of(values)
            if seen := types[name] - {type(None)}:
                self._note(name, seen == {str})
        return columns

    def _of_frame(self, frame: pl.DataFrame) -> dict[str, pl.Series]:
        columns = {}
        for cells in frame.get_columns():
            columns[cells.name] = cells.cast(pl.String) if cells.dtype == pl.Boolean else cells
            if cells.count():
                self._note(cells.name, cells.dtype == pl.String)
        return columns

    def _note(self, key: str, are_strings: bool) -> None:
        self.strings[tidy(key)] = self.strings.get(tidy(key), True) and are_strings

    def _locate(self, position: int) -> str:
        return f"row {self.start + position}"


def _rows(scanner: Scanner, text: TextFile, options: ReadOptions) -> tuple[Iterator[Rows], object]:
    """Batches of rows, and the names of the columns if the rows are lists."""
    names = list(options.columns) if options.columns else None
    if scanner.next_mark() == "[":
        return scanner.elements(), names
    if _is_envelope(text):
        return _envelope_rows(scanner), names or _envelope_names(text)
    return scanner.values(), names


def _is_envelope(text: TextFile) -> bool:
    """Whether the first object holds the table, and is not just its first row."""
    with text.open() as stream:
        scanner = Scanner(stream)
        for key in scanner.members():
            if key == "rows" and scanner.next_mark() == "[":
                return True
            scanner.value()
    return False


def _envelope_names(text: TextFile) -> object:
    """The value of "columns", which may stand after the rows."""
    with text.open() as stream:
        scanner = Scanner(stream)
        for key in scanner.members():
            if key == "columns":
                return scanner.value()
            if key != "rows":
                scanner.value()
            elif any(isinstance(rows[0], dict) for rows in scanner.elements()):
                break
    return None


def _envelope_rows(scanner: Scanner) -> Iterator[Rows]:
    for key in scanner.members():
        if key == "rows":
            yield from scanner.elements()
        elif key == "columns":
            scanner.value()
        else:
            detail = f"The key {key!r} is no part of a table, which is {SHAPES}."
            raise InvalidInputError("bad_table", f"{detail} A file's options go in the query.")
