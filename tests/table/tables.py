"""Files in, plain lists out."""

import io
import math
import tempfile
from dataclasses import dataclass
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from service.errors import ThetaError
from service.table import (
    ColumnSpec,
    Description,
    ReadOptions,
    StoredTable,
    Words,
    ingest,
    read_file,
)
from service.table.cells.dates import spell_date

LIMIT = 2**30


@dataclass
class Table:
    description: Description
    columns: dict

    @property
    def warnings(self):
        return {warning.code for warning in self.description.warnings}

    @property
    def types(self):
        return [column.type for column in self.description.columns]

    @property
    def identifiers(self):
        return [column.name for column in self.description.columns if column.identifier]


def saved(folder, content):
    path = Path(folder, "upload")
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def load(content, max_bytes=LIMIT, **options):
    with tempfile.TemporaryDirectory() as folder:
        stored = StoredTable(Path(folder, "stored"))
        description = ingest(saved(folder, content), stored.path, ReadOptions(**options), max_bytes)
        wanted = [ColumnSpec(c.name, c.type, c.spelling) for c in description.columns]
        chunks = [stored.read(index, wanted) for index in range(len(stored.chunk_rows))]
        return Table(description, listed(chunks, wanted))


def to_predict(content, wanted, code_page=None, features=(), **options):
    """The columns and the notices."""
    with (
        tempfile.TemporaryDirectory() as folder,
        read_file(
            saved(folder, content), wanted, ReadOptions(**options), LIMIT, code_page, features
        ) as (
            chunks,
            notices,
        ),
    ):
        return listed(list(chunks), wanted), notices


def listed(chunks, wanted):
    return {w.name: [cell for chunk in chunks for cell in _cells(chunk, w)] for w in wanted}


def _cells(chunk, wanted):
    cells = chunk.columns[wanted.name]
    if isinstance(cells, Words):
        return [None if code < 0 else cells.values[code] for code in cells.codes]
    spell = spell_date if wanted.type == "date" else float
    return [None if math.isnan(cell) else spell(cell) for cell in cells.tolist()]


def refusal(content, **options):
    with pytest.raises(ThetaError) as caught:
        load(content, **options)
    return caught.value


def column(cells, separator=",", name="x"):
    """A file with these cells in its first column."""
    return f"{name}{separator}y\n" + "".join(f'"{cell}"{separator}1\n' for cell in cells)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def parquet(columns, **options):
    pq.write_table(pa.table(columns), buffer := io.BytesIO(), **options)
    return buffer.getvalue()
