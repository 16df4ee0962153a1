"""A sheet of a workbook."""

import errno
import pickle
import subprocess
import sys
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from subprocess import PIPE
from typing import Any

import numpy as np

from service import abandonment
from service.errors import InvalidInputError, TooLargeError
from service.notices import Notice, quoted
from service.remedies import Remedy
from service.table.cells.values import spell_value
from service.table.formats.format import Format, TableFile
from service.table.formats.grid.layout import SAMPLE_ROWS, Layout, Row, find_layout
from service.table.formats.grid.reader import grid_source
from service.table.formats.packing import FAULTS
from service.table.formats.source import Batch, Batches, TableSource, series_of
from service.table.limits import (
    MAX_WORKBOOK_MEMORY_BYTES,
    MAX_WORKBOOK_SECONDS,
    batch_rows,
    check_size,
)

_SCRIPT = Path(__file__).with_name("sheet_dump.py")
_POLL_SECONDS = 0.1
# A first sheet with only a few phrases introduces the others.
_MAX_COVER_ROWS = 20


def _open(file: TableFile) -> TableSource:
    options, dump = file.options, file.scratch / "sheet"
    check_size(_unpacked_bytes(file.path), file.max_bytes)
    _run_script(file.path, dump, options.sheet)
    check_size(dump.stat().st_size, file.max_bytes)
    names, shown, sheet = next(_unpickled(dump))
    if sheet is None:
        fix = Remedy(f"?sheet= may be {quoted(names)}", "sheet", names)
        raise InvalidInputError("bad_option", f"There is no sheet {options.sheet!r}. {fix}.", [fix])
    rest = [name for name in shown if name != sheet]
    fix = Remedy(f"?sheet= picks another of {quoted(shown)}", "sheet", rest, "consider")
    others = f"The sheet {sheet!r} was read. {fix}."
    skip = options.skip or 0
    rows = (
        row for row in enumerate(_rows(dump), 1) if row[0] > skip and any(map(spell_value, row[1]))
    )
    sample = [Row(n, n, [*map(spell_value, cells)]) for n, cells in islice(rows, SAMPLE_ROWS)]
    phrases = [cell for row in sample for cell in row.cells if " " in cell]
    is_cover = len(sample) < 2 or (
        len(phrases) == len(sample) < _MAX_COVER_ROWS and len(sample[0].cells) == 1
    )
    if is_cover and len(shown) > 1 and options.sheet is None:
        raise InvalidInputError("no_rows", f"The table has no rows. {others}", [fix])
    layout = find_layout(sample, options, file.expected)
    batches = partial(_batches, dump, layout, len(sample[0].cells))
    source = grid_source(file, layout, batches, {"sheet": sheet}, "row")
    if _is_open_document(file.path):
        source.reading["format"] = "ods"
    if len(shown) > 1 and options.sheet is None:
        source.warn(Notice("assumed_sheet", others, remedies=[fix]))
    return source


def _is_open_document(path: Path) -> bool:
    with suppress(*FAULTS), zipfile.ZipFile(path) as zipped:
        return "mimetype" in zipped.namelist()
    return False


def _unpacked_bytes(path: Path) -> int:
    # The script has the last word on what is a workbook; an old .xls is no zip file.
    with suppress(*FAULTS), zipfile.ZipFile(path) as zipped:
        return sum(part.file_size for part in zipped.infolist())
    return 0


def _run_script(path: Path, dump: Path, sheet: str | None) -> None:
    command = [sys.executable, "-P", str(_SCRIPT), str(path), str(MAX_WORKBOOK_MEMORY_BYTES)]
    with (
        dump.open("wb") as file,
        subprocess.Popen(command, stdin=PIPE, stdout=file, stderr=PIPE) as script,
    ):
        try:
            complaint = _await_end(script, pickle.dumps(sheet))
        finally:
            script.kill()
    if script.returncode:
        raise _failure(complaint)


def _await_end(script: subprocess.Popen[bytes], message: bytes | None) -> bytes:
    """Gives what the script wrote to standard error."""
    deadline = time.monotonic() + MAX_WORKBOOK_SECONDS
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            return script.communicate(message, _POLL_SECONDS)[1]
        message = None
        abandonment.check()
    raise _too_large()


def _failure(output: bytes) -> Exception:
    if b"memory" in output.lower() or b"limit exceeded" in output:
        return _too_large()
    if b"No space left" in output:
        return OSError(errno.ENOSPC, "No space left on device")
    detail = "The file is a damaged or locked workbook or archive, or another kind of document."
    return InvalidInputError("bad_file", f"{detail} Send the table itself.")


def _too_large() -> TooLargeError:
    limit = f"{MAX_WORKBOOK_MEMORY_BYTES >> 30} GiB of memory and {MAX_WORKBOOK_SECONDS} seconds"
    return TooLargeError("too_large", f"The sheet does not load within {limit}. Save it as CSV.")


def _unpickled(dump: Path) -> Iterator[Any]:
    with dump.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def _rows(dump: Path) -> Iterator[Sequence[Any]]:
    return chain.from_iterable(islice(_unpickled(dump), 1, None))


def _batches(dump: Path, layout: Layout, width: int) -> Batches:
    names, first = layout.names, layout.above_data + 1
    rows = islice(_rows(dump), layout.above_data, None)
    while batch := list(islice(rows, batch_rows(width))):
        columns = list(zip(*batch, strict=True))
        if any(any(map(spell_value, cells)) for cells in columns[len(names) :]):
            detail = f"Below row {first - 1} there are cells to the right of the table's columns."
            raise InvalidInputError("ragged_row", f"{detail} Give them a name, or clear them.")
        series = dict(zip(names, map(series_of, columns), strict=True))
        yield Batch(series, np.arange(first, first + len(batch)))
        first += len(batch)


XLSX = Format(
    "xlsx",
    _open,
    options=("columns", "header", "skip", "all_rows", "sheet"),
    signatures=(b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),
    unpacked_bytes=_unpacked_bytes,
)
