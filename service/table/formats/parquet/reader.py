"""Parquet, a batch of rows at a time, however large its row groups are."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from service.errors import InvalidInputError
from service.notices import Notice, quoted
from service.table.cells.names import refuse_repeats, tidy
from service.table.formats.format import Format, TableFile
from service.table.formats.parquet.types import (
    categorical_names,
    cells_of,
    holds_strings,
    is_in_utc,
    readable_fields,
)
from service.table.formats.source import Batch, Batches, TableSource
from service.table.limits import batch_rows, check_size, check_width

_DICTIONARY_BYTES = 2**24
# Spark's timestamps would be read as nanoseconds, in which the year 9999 wraps round to 1816.
_READING = {"pre_buffer": False, "buffer_size": 2**16, "coerce_int96_timestamp_unit": "us"}
_UNREADABLE = "lists, records, bytes, durations or a type of another program's own"
_FAULTS = (
    pa.ArrowException,
    OSError,
    ValueError,
    KeyError,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)


def _open(table_file: TableFile) -> TableSource:
    path, max_bytes = table_file.path, table_file.max_bytes
    with _opened(path) as file:
        fields, metadata = list(file.schema_arrow), file.metadata
        check_width(len(fields))
        kinds = {field.name: field.type for field in readable_fields(file)}
        names, categories = list(kinds), frozenset(map(tidy, categorical_names(file)))
        refuse_repeats((tidy(field.name) for field in fields), "in the file")
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), max_bytes)
        check_size(metadata.num_rows * len(names), max_bytes)
    strings = {tidy(name): holds_strings(kind) for name, kind in kinds.items()}
    in_utc = frozenset(tidy(name) for name, kind in kinds.items() if is_in_utc(kind))
    batches = partial(_batches, path, names, max_bytes)
    source = TableSource(batches, strings=strings, categories=categories, in_utc=in_utc)
    if others := [field.name for field in fields if field.name not in kinds]:
        detail = f"Left out, since they hold {_UNREADABLE}: {quoted(others)}."
        if not names:
            raise InvalidInputError("bad_file", f"No column of the file can be read. {detail}")
        source.warn(Notice("skipped_columns", detail, others))
    return source


def _batches(path: Path, names: Sequence[str], max_bytes: int) -> Batches:
    start = size = 0
    with _opened(path) as file:
        repetitive = _repetitive_columns(file.metadata)
    with _opened(path, read_dictionary=repetitive) as file:
        for records in file.iter_batches(batch_rows(len(names)), columns=names, use_threads=False):
            columns = {tidy(name): cells_of(records[name]) for name in names}
            size += sum(map(_size, columns.values()))
            check_size(size, max_bytes)
            yield Batch(columns, np.arange(start, start + records.num_rows))
            start += records.num_rows


@contextmanager
def _opened(path: Path, **options: Any) -> Iterator[Any]:
    try:
        with pq.ParquetFile(path, **_READING, **options) as file:
            yield file
    except _FAULTS as error:
        raise InvalidInputError("bad_file", _explain(error)) from error


def _explain(error: BaseException) -> str:
    """Arrow opens no file that has a column of a type which it cannot hold."""
    reason = str(error)[:200]
    if isinstance(error, pa.ArrowNotImplementedError) or "precision out of range" in reason:
        return f"The Parquet file has a feature that Theta lacks ({reason}). Save it as CSV."
    return f"The Parquet file is damaged or cut short: {reason}"


def _repetitive_columns(metadata: Any) -> list[int]:
    """Those to keep as a dictionary, in which a long string that is repeated takes room once."""

    def is_repetitive(part: Any) -> bool:
        small = part.total_uncompressed_size <= 4 * part.num_values + _DICTIONARY_BYTES
        return bool(small and part.has_dictionary_page and "DELTA" not in "".join(part.encodings))

    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    columns = range(metadata.num_columns)
    return [i for i in columns if all(is_repetitive(group.column(i)) for group in groups)]


def _size(series: pl.Series) -> int:
    if series.dtype == pl.String:
        return len(series) + int(series.str.len_bytes().cast(pl.Int64).sum())
    return 8 * len(series)


def _unpacked_bytes(path: Path) -> int:
    with suppress(*_FAULTS):
        metadata = pq.read_metadata(path)
        return int(8 * metadata.num_rows * metadata.num_columns)
    return 0


PARQUET = Format("parquet", _open, signatures=(b"PAR1\x15",), unpacked_bytes=_unpacked_bytes)
