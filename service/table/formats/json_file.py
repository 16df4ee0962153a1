"""JSON and JSON Lines, a batch of rows at a time."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from service.errors import InvalidInputError
from service.table.formats.json_scanner import Scanner
from service.table.formats.source import Batch, Source, series_of
from service.table.formats.text import TextFile
from service.table.names import fold, refuse_repeats, tidy
from service.table.options import ReadOptions
from service.table.rows import SHAPES, transpose
from service.table.values import refuse_nested

# A header such as [id],[name] or {a},{b} does not start like this.
_START = re.compile(r'\s*(\{\s*["}]|\[\s*([\[\]{"]|-?[0-9][0-9.eE+-]*\s*[,\]]))')


def is_json(text: TextFile) -> bool:
    with text.open() as stream:
        return bool(_START.match(stream.read(2**12)))


def open_json(text: TextFile, options: ReadOptions, expected: frozenset[str]) -> Source:
    """Where columns are `expected`, the others may hold anything."""

    def batches() -> Iterator[Batch]:
        start, spellings = 0, dict[str, str]()
        for rows, names in _rows(text, options):
            yield _batch(rows, names, spellings, start, expected)
            start += len(rows)

    return Source(batches, {"format": "json"})


def _batch(
    rows: list[Any], names: object, spellings: dict[str, str], start: int, expected: frozenset[str]
) -> Batch:
    def locate(position: int) -> str:
        return f"row {start + position}"

    given = transpose(rows, names, spellings, locate)
    refuse_repeats(map(tidy, given), "among the keys")
    columns = {}
    for name, values in given.items():
        if expected and fold(name) not in expected:
            values = [None] * len(rows)
        refuse_nested(values, name, locate)
        columns[tidy(name)] = series_of(values)
    return Batch(columns, np.arange(start, start + len(rows)))


def _rows(text: TextFile, options: ReadOptions) -> Iterator[tuple[list[Any], object]]:
    """Batches of rows, each with the names of the columns if the rows are lists."""
    names: object = list(options.columns) if options.columns else None
    with text.open() as stream:
        scanner = Scanner(stream)
        if scanner.next_mark() == "[":
            batches = scanner.elements()
        elif _is_envelope(text):
            names = names or _envelope_names(text)
            batches = _envelope_rows(scanner)
        else:
            batches = scanner.values()
        for rows in batches:
            yield rows, names
        scanner.expect("")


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


def _envelope_rows(scanner: Scanner) -> Iterator[list[Any]]:
    for key in scanner.members():
        if key == "rows":
            yield from scanner.elements()
        elif key == "columns":
            scanner.value()
        else:
            detail = f"The key {key!r} is no part of a table, which is {SHAPES}."
            raise InvalidInputError("bad_table", f"{detail} A file's options go in the query.")
