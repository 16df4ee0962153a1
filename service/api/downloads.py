"""A stored dataset as a file, written a chunk at a time."""

import io
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import parquet

from service import abandonment
from service.api.parquet import MAX_COLUMN_CHUNKS
from service.api.spreadsheet import as_fields
from service.errors import TooLargeError
from service.evaluation.scoring import Labelled
from service.table import ColumnProfile, ColumnSpec, Numbers, Words
from service.table.cells.dates import DAY_MICROSECONDS

Cells = Numbers | Words


def write_csv(dataset: Labelled, file: IO[bytes]) -> None:
    columns = dataset.description.columns
    file.write(",".join(as_fields(pl.Series([c.name for c in columns]))).encode() + b"\n")
    # A row whose only cell is missing would be an empty line, which readers skip.
    missing = '""' if len(columns) == 1 else ""
    for chunk in _chunks(dataset):
        frame = pl.DataFrame({str(at): _as_text(*pair) for at, pair in enumerate(chunk)})
        text = io.BytesIO()
        frame.write_csv(text, include_header=False, quote_style="never", null_value=missing)
        file.write(text.getbuffer())


def write_parquet(dataset: Labelled, file: IO[bytes]) -> None:
    columns = dataset.description.columns
    if len(dataset.table.chunk_rows) * len(columns) > MAX_COLUMN_CHUNKS:
        detail = "A Parquet reply cannot hold so many rows of so many columns. Ask for CSV."
        raise TooLargeError("too_large", detail)
    schema = pa.schema([(column.name, _arrow_type(column)) for column in columns])
    with parquet.ParquetWriter(file, schema, write_statistics=False) as writer:
        for chunk in _chunks(dataset):
            writer.write_table(pa.table([_as_arrow(*pair) for pair in chunk], schema=schema))


def _chunks(dataset: Labelled) -> Iterator[list[tuple[Cells, ColumnProfile]]]:
    columns = dataset.description.columns
    specs = [ColumnSpec(column.name, column.type) for column in columns]
    for index in range(len(dataset.table.chunk_rows)):
        abandonment.check()
        chunk = dataset.table.read(index, specs)
        yield [(chunk.columns[column.name], column) for column in columns]


def _as_text(cells: Cells, column: ColumnProfile) -> pl.Series:
    if isinstance(cells, Words):
        fields = as_fields(pl.Series(cells.values, dtype=pl.String))
        return fields.extend_constant(None, 1).gather(cells.codes)
    if column.type == "number":
        return pl.Series(cells, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")
    times = _times(cells).dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
    return times.str.strip_suffix("T00:00:00") if column.spelling.local else times + "Z"


def _times(days: Numbers) -> pl.Series:
    """Whole days are kept apart, since a double cannot hold every count of microseconds."""
    whole = np.floor(days)
    midnights, rest = (
        pl.Series(part, nan_to_null=True).cast(pl.Int64)
        for part in (whole, np.rint((days - whole) * DAY_MICROSECONDS))
    )
    return (midnights * int(DAY_MICROSECONDS) + rest).cast(pl.Datetime("us"))


def _arrow_type(column: ColumnProfile) -> Any:
    if column.type == "number":
        return pa.float64()
    if column.type == "date":
        return pa.timestamp("us", None if column.spelling.local else "UTC")
    if column.type == "text":
        return pa.string()
    if column.literal == "boolean":
        return pa.bool_()
    return pa.dictionary(pa.int32(), pa.float64() if column.literal == "number" else pa.string())


def _as_arrow(cells: Cells, column: ColumnProfile) -> Any:
    kind = _arrow_type(column)
    if not isinstance(cells, Words):
        is_date = column.type == "date"
        return _times(cells).to_arrow().cast(kind) if is_date else pa.array(cells, from_pandas=True)
    words = pa.array(cells.values, pa.string()).take(pa.array(cells.codes, mask=cells.codes < 0))
    if pa.types.is_dictionary(kind):
        return words.cast(kind.value_type).dictionary_encode()
    return words.cast(kind)
