"""A script: loads one sheet of a workbook, and pickles its name and rows to standard output.

A sheet is loaded whole, and one cell in its far corner is enough to exhaust memory, which aborts
the process. So this runs apart, under a limit, and imports nothing of the service.
"""

import pickle
import resource
import sys
from contextlib import suppress
from datetime import date, time, timedelta
from itertools import islice
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetVisibleEnum


def dump(path: Path, asked: str | None) -> None:
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    names = workbook.sheet_names
    shown = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    matches = shown if asked is None else [n for n in names if n.lower() == asked.lower()]
    pickle.dump((names, shown, matches[0] if matches else None), sys.stdout.buffer)
    sheet = workbook.get_sheet_by_name(matches[0]) if matches else None
    rows = sheet.iter_rows() if sheet and sheet.start else iter(())
    while batch := [[_plain(cell) for cell in row] for row in islice(rows, 256)]:
        pickle.dump(batch, sys.stdout.buffer)


def _plain(cell: object) -> object:
    return str(cell) if isinstance(cell, (date, time, timedelta)) else None if cell == "" else cell


if __name__ == "__main__":
    limit = int(sys.argv[2])
    # macOS refuses this limit.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    dump(Path(sys.argv[1]), pickle.load(sys.stdin.buffer))
