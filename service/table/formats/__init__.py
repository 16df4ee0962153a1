"""The registry of file formats. A file's content decides which of them opens it."""

import gzip
import zlib
from dataclasses import replace
from pathlib import Path

from service import abandonment
from service.errors import InvalidInputError
from service.notices import quoted
from service.table.formats.csv.reader import CSV
from service.table.formats.format import Format, TableFile, has_signature
from service.table.formats.json.reader import JSON
from service.table.formats.parquet.reader import PARQUET
from service.table.formats.source import TableSource
from service.table.formats.workbook.reader import XLSX
from service.table.limits import check_size

# The first that matches is taken. Binary formats come first, and CSV, which takes any text, last.
FORMATS: tuple[Format, ...] = (PARQUET, XLSX, JSON, CSV)
GZIP_SIGNATURE = b"\x1f\x8b"


def open_source(file: TableFile) -> TableSource:
    check_size(file.path.stat().st_size, file.max_bytes)
    if gzipped := has_signature(file.path, GZIP_SIGNATURE):
        file = replace(file, path=_gunzip(file))
    if not file.path.stat().st_size:
        raise InvalidInputError("empty_file", "The file is empty.")
    if not (found := next((known for known in FORMATS if known.matches(file)), None)):
        detail = f"The file is in none of the formats {quoted([known.name for known in FORMATS])}."
        remedy = "If it is text that holds control characters, add ?encoding=utf-8."
        raise InvalidInputError("unknown_format", f"{detail} {remedy}")
    source = found.open(file)
    for option in (option for other in FORMATS for option in other.options):
        if option not in found.options and getattr(file.options, option) is not None:
            detail = f"The option {option!r} does not apply to this file, which is {found.name}."
            raise InvalidInputError("bad_option", detail)
    source.reading = {"format": found.name, **source.reading}
    if not found.signatures:
        file.text.report(source)
    if gzipped:
        source.reading["compression"] = "gzip"
    return source


def _gunzip(file: TableFile) -> Path:
    path = file.scratch / "unzipped"
    try:
        with gzip.open(file.path) as packed, path.open("wb") as unpacked:
            while block := packed.read(2**20):
                check_size(unpacked.tell() + len(block), file.max_bytes)
                abandonment.check()
                unpacked.write(block)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        detail = f"The gzip file is damaged or cut short: {error}. Send it with --data-binary."
        raise InvalidInputError("bad_file", detail) from error
    return path
