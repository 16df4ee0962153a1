"""A script: loads one sheet of a workbook, and pickles its name and rows to standard output.

A sheet is loaded whole, and one cell in its far corner is enough to exhaust memory, which aborts
the process. So this runs apart, under a limit, and imports nothing of the service.
"""

import pickle
import resource
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any
from xml.parsers import expat

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

# The row and column of its first cell, and of its last.
_Range = tuple[tuple[int, int], tuple[int, int]]


def dump(path: Path, asked: str | None) -> None:
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    names = workbook.sheet_names
    shown = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    matches = shown if asked is None else [n for n in names if n.lower() == asked.lower()]
    pickle.dump((names, shown, matches[0] if matches else None), sys.stdout.buffer)
    sheet = workbook.get_sheet_by_name(matches[0]) if matches else None
    rows = _unmerged(sheet, _merged_ranges(sheet, path)) if sheet else iter(())
    while batch := [[_plain(cell) for cell in row] for row in islice(rows, 256)]:
        pickle.dump(batch, sys.stdout.buffer)


def _merged_ranges(sheet: CalamineSheet, path: Path) -> Sequence[_Range]:
    with suppress(MergedCellsNotSupported):
        return sheet.merged_cell_ranges or ()
    return _open_document_ranges(path, sheet.name) if zipfile.is_zipfile(path) else ()


def _open_document_ranges(path: Path, name: str) -> list[_Range]:
    """Calamine does not give those of an ods file."""
    ranges, row, next_row, column, is_wanted = [], 0, 0, 0, False

    def start(tag: str, given: dict[str, str]) -> None:
        nonlocal row, next_row, column, is_wanted
        if tag == "table:table":
            is_wanted, next_row = given.get("table:name") == name, 0
        elif tag == "table:table-row":
            row, column = next_row, 0
            next_row += int(given.get("table:number-rows-repeated", 1))
        elif is_wanted and tag in ("table:table-cell", "table:covered-table-cell"):
            if (down := int(given.get("table:number-rows-spanned", 1))) > 1:
                across = int(given.get("table:number-columns-spanned", 1))
                ranges.append(((row, column), (row + down - 1, column + across - 1)))
            column += int(given.get("table:number-columns-repeated", 1))

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    with zipfile.ZipFile(path) as archive, suppress(KeyError), archive.open("content.xml") as xml:
        parser.ParseFile(xml)
    return ranges


def _unmerged(sheet: CalamineSheet, ranges: Sequence[_Range]) -> Iterator[list[Any]]:
    """A cell that is merged down a column stands for each of its rows. One across is a title."""
    if sheet.start is None:
        return
    starts = defaultdict(list)
    for (top, left), (bottom, right) in ranges:
        if left == right >= sheet.start[1]:
            starts[top].append((left - sheet.start[1], bottom))
    merged: dict[int, tuple[int, Any]] = {}
    for number, row in enumerate(sheet.iter_rows()):
        merged = {at: held for at, held in merged.items() if number <= held[0]}
        merged |= {at: (end, row[at]) for at, end in starts.pop(number, ()) if at < len(row)}
        # A row with no cell of its own is only the lower half of a tall one.
        if merged and any(cell != "" for cell in row):
            for at, (_, value) in merged.items():
                # A number further right is an amount for the whole group, and must count once.
                if not isinstance(value, float) or all(left in merged for left in range(at)):
                    row[at] = value
        yield row


def _plain(cell: object) -> object:
    return str(cell) if isinstance(cell, (date, time, timedelta)) else None if cell == "" else cell


if __name__ == "__main__":
    limit = int(sys.argv[2])
    # macOS refuses this limit.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    dump(Path(sys.argv[1]), pickle.load(sys.stdin.buffer))
