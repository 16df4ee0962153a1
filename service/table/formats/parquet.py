"""Parquet, a batch of rows at a time, however large its row groups are."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from service.errors import InvalidInputError
from service.notices import Notice, quoted
from service.table.formats.source import EXACT_INTEGERS, Batch, Batches, Source
from service.table.limits import batch_rows, check_size, check_width
from service.table.names import refuse_repeats, tidy

_DICTIONARY_BYTES = 2**24
# Spark's timestamps would be read as nanoseconds, in which the year 9999 wraps round to 1816.
_READING = {"pre_buffer": False, "buffer_size": 2**16, "coerce_int96_timestamp_unit": "us"}
_STRINGS = "string large_string string_view"
_SCALARS = f"integer floating decimal boolean null date timestamp time {_STRINGS}"
_FAULTS = (
    pa.ArrowException,
    OSError,
    ValueError,
    KeyError,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)


def open_parquet(path: Path, max_bytes: int) -> Source:
    with _opened(path) as file:
        fields, metadata = list(file.schema_arrow), file.metadata
        names = [field.name for field in fields if _is_one_of(_SCALARS, field.type)]
        check_width(len(fields))
        refuse_repeats((tidy(field.name) for field in fields), "in the file")
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), max_bytes)
        check_size(metadata.num_rows * len(names), max_bytes)
    strings = {tidy(field.name): _is_one_of(_STRINGS, field.type) for field in fields}
    source = Source(
        partial(_batches, path, names, max_bytes), {"format": "parquet"}, strings=strings
    )
    if others := [field.name for field in fields if not _is_one_of(_SCALARS, field.type)]:
        detail = f"Left out, since they hold lists, records, bytes or durations: {quoted(others)}."
        source.warn(Notice("skipped_columns", detail, others))
    return source


def _batches(path: Path, names: Sequence[str], max_bytes: int) -> Batches:
    start = size = 0
    with _opened(path) as file:
        repetitive = _repetitive_columns(file.metadata)
    with _opened(path, read_dictionary=repetitive) as file:
        for records in file.iter_batches(batch_rows(len(names)), columns=names, use_threads=False):
            records.validate(full=True)
            columns = {tidy(name): _series(records[name]) for name in names}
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
        detail = f"The Parquet file is damaged or cut short: {str(error)[:200]}"
        raise InvalidInputError("bad_file", detail) from error


def _repetitive_columns(metadata: Any) -> list[int]:
    """Those to keep as a dictionary, in which a long string that is repeated takes room once."""

    def is_repetitive(part: Any) -> bool:
        small = part.total_uncompressed_size <= 4 * part.num_values + _DICTIONARY_BYTES
        return bool(small and part.has_dictionary_page and "DELTA" not in "".join(part.encodings))

    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    columns = range(metadata.num_columns)
    return [i for i in columns if all(is_repetitive(group.column(i)) for group in groups)]


def _is_one_of(kinds: str, kind: Any) -> bool:
    if pa.types.is_dictionary(kind):
        return _is_one_of(kinds, kind.value_type)
    return any(getattr(pa.types, f"is_{name}")(kind) for name in kinds.split())


def _series(array: Any) -> pl.Series:
    if pa.types.is_dictionary(array.type):
        return _series(array.dictionary).gather(pl.Series(array.indices))
    if pa.types.is_timestamp(array.type):
        # Arrow holds a time with a zone in UTC, so this drops only the zone's name.
        array = array.cast(pa.timestamp(array.type.unit))
    series = pl.Series(array)
    if series.dtype.is_float() or (series.dtype.is_integer() and _are_exact(series)):
        return series.cast(pl.Float64)
    if series.dtype.is_decimal():
        return series.cast(pl.String).cast(pl.Float64)
    return series.cast(pl.String)


def _are_exact(integers: pl.Series) -> bool:
    extremes: list[Any] = [integers.min(), integers.max()]
    return all(abs(extreme or 0) <= EXACT_INTEGERS for extreme in extremes)


def _size(series: pl.Series) -> int:
    if series.dtype == pl.String:
        return len(series) + int(series.str.len_bytes().cast(pl.Int64).sum())
    return 8 * len(series)
