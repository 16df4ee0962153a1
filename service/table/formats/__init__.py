"""The registry of file formats. A file's content decides which of them opens it."""

from dataclasses import replace

from service.errors import InvalidInputError
from service.notices import quoted
from service.remedies import mention, query
from service.table.code_pages import needs_code_page
from service.table.formats.csv.reader import CSV
from service.table.formats.format import Format, TableFile
from service.table.formats.json.reader import JSON
from service.table.formats.packing import packing_of, unpack
from service.table.formats.parquet.reader import PARQUET
from service.table.formats.source import TableSource
from service.table.formats.workbook.reader import XLSX
from service.table.limits import check_size

# The first that matches is taken. Binary formats come first, and CSV, which takes any text, last.
FORMATS: tuple[Format, ...] = (PARQUET, XLSX, JSON, CSV)


def open_source(file: TableFile) -> TableSource:
    check_size(file.path.stat().st_size, file.max_bytes)
    if packing := packing_of(file.path):
        file = replace(
            file, path=unpack(file.path, packing, file.scratch / "unpacked", file.max_bytes)
        )
    if not file.path.stat().st_size:
        raise InvalidInputError("empty_file", "The file is empty.")
    if file.code_page and not file.options.encoding and needs_code_page(file.path):
        file = replace(file, options=replace(file.options, encoding=file.code_page))
    if not (found := next((known for known in FORMATS if known.matches(file)), None)):
        detail = f"The file is in none of the formats {quoted([known.name for known in FORMATS])}."
        fix = query("encoding", "utf-8")
        remedy = f"If it is text that holds control characters, {fix}."
        raise InvalidInputError("unknown_format", f"{detail} {remedy}", [fix])
    source = found.open(file)
    for option in (option for other in FORMATS for option in other.options):
        if option not in found.options and getattr(file.options, option) is not None:
            fault = mention(option, "The option {!r}")
            detail = f"{fault} does not apply to this file, which is {found.name}."
            raise InvalidInputError("bad_option", detail, [fault])
    source.reading = {"format": found.name, **source.reading}
    if not found.signatures:
        file.text.report(source)
    if packing:
        source.reading["compression"] = packing
    return source
