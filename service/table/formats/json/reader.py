"""JSON and JSON Lines, a batch of rows at a time."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from service.errors import InvalidInputError
from service.notices import Notice
from service.remedies import retype
from service.table.cells.epochs import are_milliseconds
from service.table.cells.names import fold, refuse_repeats, tidy
from service.table.cells.numerals import numbers_among
from service.table.cells.values import refuse_nested
from service.table.formats.format import SNIFFED_CHARACTERS, Format, TableFile
from service.table.formats.json.epochs import are_epochs, as_iso
from service.table.formats.json.objects import schema_of
from service.table.formats.json.scanner import Scanner
from service.table.formats.json.shapes import find_rows
from service.table.formats.source import Batch, Batches, TableSource, series_of
from service.table.rows import transpose

# A CSV header such as [id],[name] or {a},{b} does not start like this.
_START = r'\s*(\{\s*["}]|\[\s*([\[\]{"]|-?[0-9][0-9.eE+-]*\s*[,\]]))'
# Comments, or the opening of a Markdown code fence.
_PREAMBLE = r"(?:\s*+(?:(?:```|~~~|//|#).*+|/\*(?s:.*?)\*/))++"

# Each column's name and cells, and whether its values are all strings; None if all are null.
_Columns = Iterator[tuple[str, pl.Series, bool | None]]


def _open(file: TableFile) -> TableSource:
    with file.text.open() as stream:
        if re.match(_PREAMBLE, stream.read(SNIFFED_CHARACTERS)):
            detail = "The file is JSON inside a code fence or under a comment, which JSON forbids."
            raise InvalidInputError("bad_json", f"{detail} Remove all but the JSON itself.")
    strings: dict[str, bool] = {}

    def batches() -> Batches:
        with file.text.open() as stream:
            yield from _Reader(Scanner(stream), file, source).batches(strings)

    source = TableSource(batches, strings=strings)
    return source


class _Reader:
    def __init__(self, scanner: Scanner, file: TableFile, source: TableSource) -> None:
        self._file, self._source = file, source
        self._are_epochs: dict[str, bool] = {}
        self._scanner, self._expected = scanner, file.expected
        self._parts, self._names = find_rows(scanner, file, source)
        self._spellings: dict[str, str] = {}
        self._start = 0

    def batches(self, strings: dict[str, bool]) -> Batches:
        for rows in self._parts:
            columns = {}
            found = self._list_columns(rows) if isinstance(rows, list) else _frame_columns(rows)
            for key, cells, are_strings in found:
                columns[name := tidy(key)] = self._with_dates(tidy(key), cells)
                if are_strings is not None:
                    strings[name] = strings.get(name, True) and are_strings
            yield Batch(columns, np.arange(self._start, self._start + len(rows)))
            self._start += len(rows)
        self._scanner.expect("")

    def _list_columns(self, rows: list[Any]) -> _Columns:
        given = transpose(rows, self._names, self._spellings, self._locate)
        refuse_repeats(map(tidy, given), "among the keys")
        types = {}
        for key, values in given.items():
            types[key] = set(map(type, values))
            # A column that the model does not need may hold anything.
            if self._expected and fold(key) not in self._expected:
                values = [None] * len(rows)
            refuse_nested(values, key, self._locate)
            filled = types[key] - {type(None)}
            yield key, series_of(values), filled == {str} if filled else None
        # Where X stands beside x, only a row's other keys tell which of the two it means.
        are_plain_keys = self._names is None and all(self._spellings[key] == key for key in given)
        self._scanner.schema = schema_of(types) if are_plain_keys else None

    def _with_dates(self, name: str, cells: pl.Series) -> pl.Series:
        """A column's given type says if its numbers are dates. In an upload, its first ones do."""
        if cells.dtype != pl.Float64 or not cells.count():
            return cells
        if self._are_epochs.get(name) is False:
            return cells
        known = cells.fill_nan(None)
        if stand_ins := numbers_among(tuple(self._file.options.na or ())):
            known = known.set(known.is_in(stand_ins).fill_null(False), None)
        if name not in self._are_epochs and known.count():
            if kind := self._file.given_type(name):
                found = kind == "date" and are_milliseconds(known.drop_nulls().to_numpy())
            elif found := not self._expected and are_epochs(name, known):
                detail = f"The numbers in {name!r} were read as dates, in milliseconds since 1970."
                fix = retype(name, "number")
                detail += f" If they are not, {fix}."
                self._source.warn(Notice("assumed_dates", detail, [name], remedies=[fix]))
            self._are_epochs[name] = found
        return as_iso(known) if self._are_epochs.get(name) else cells

    def _locate(self, position: int) -> str:
        return f"row {self._start + position}"


def _frame_columns(frame: pl.DataFrame) -> _Columns:
    for cells in frame.cast({pl.Boolean: pl.String}).get_columns():
        yield cells.name, cells, frame[cells.name].dtype == pl.String if cells.count() else None


JSON = Format("json", _open, options=("columns", "encoding"), pattern=f"(?:{_PREAMBLE})?{_START}")
