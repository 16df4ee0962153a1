"""Tells a file's format from its content, and opens it."""

import gzip
import zlib
from pathlib import Path

from service import abandonment
from service.errors import InvalidInputError
from service.table.formats.csv.reader import open_delimited
from service.table.formats.expansion import GZIP, PARQUET, ZIP, magic
from service.table.formats.json.reader import is_json, open_json
from service.table.formats.parquet.reader import open_parquet
from service.table.formats.source import TableSource
from service.table.formats.text import TextFile
from service.table.formats.workbook.reader import open_workbook
from service.table.limits import check_size
from service.table.options import ReadOptions

_WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")
_FORMATS_OF_OPTION = {
    "columns": {"csv", "json", "xlsx"},
    "header": {"csv", "xlsx"},
    "skip": {"csv", "xlsx"},
    "sheet": {"xlsx"},
    "separator": {"csv"},
    "encoding": {"csv", "json"},
}


def open_source(
    path: Path, scratch: Path, options: ReadOptions, max_bytes: int, expected: frozenset[str]
) -> TableSource:
    """`expected` holds the folded names of the columns wanted, and is empty if all are."""
    check_size(path.stat().st_size, max_bytes)
    gzipped = magic(path).startswith(GZIP)
    if gzipped:
        path = _gunzip(path, scratch / "unzipped", max_bytes)
    if not (start := magic(path)):
        raise InvalidInputError("empty_file", "The file is empty.")
    if start.startswith(PARQUET):
        source = open_parquet(path, max_bytes)
    elif start.startswith(_WORKBOOKS):
        source = open_workbook(path, scratch, options, max_bytes, expected)
    else:
        text = TextFile(path, options.encoding)
        source = (open_json if is_json(text) else open_delimited)(text, options, expected)
        text.report(source)
    _refuse_idle_options(options, source.reading["format"])
    if gzipped:
        source.reading["compression"] = "gzip"
    return source


def _gunzip(path: Path, unzipped: Path, max_bytes: int) -> Path:
    try:
        with gzip.open(path) as packed, unzipped.open("wb") as file:
            while block := packed.read(2**20):
                check_size(file.tell() + len(block), max_bytes)
                abandonment.check()
                file.write(block)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        detail = f"The gzip file is damaged or cut short: {error}. Send it with --data-binary."
        raise InvalidInputError("bad_file", detail) from error
    return unzipped


def _refuse_idle_options(options: ReadOptions, kind: str) -> None:
    for option, kinds in _FORMATS_OF_OPTION.items():
        if getattr(options, option) is not None and kind not in kinds:
            detail = f"The option {option!r} does not apply to this file, which is {kind}."
            raise InvalidInputError("bad_option", detail)
