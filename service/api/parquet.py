"""Predictions as Parquet, whose cells have types and need no quoting."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import parquet

from service.actions.predictions import Batch
from service.api.reply_columns import column_names, numbers, row_warnings
from service.errors import TooLargeError

ROW_GROUP_BYTES = 32 * 2**20
BYTES_PER_TEXT = 64
MAX_COLUMNS = 10_000
# The writer holds a note on every column of every row group, until it writes the footer.
MAX_COLUMN_CHUNKS = 50_000


def write(batches: Iterator[Batch], file: IO[bytes]) -> None:
    first = next(batches)
    schema = _schema(first)
    with parquet.ParquetWriter(file, schema, use_dictionary=False, write_statistics=False) as out:
        for count, group in enumerate(_row_groups(chain([first], batches)), 1):
            if count * len(schema) > MAX_COLUMN_CHUNKS:
                raise _too_large("cannot hold so many rows of so many columns")
            out.write_table(pa.table(_columns(group), schema=schema))
            group.clear()


def _schema(batch: Batch) -> pa.Schema:
    names = list(islice(column_names(batch), MAX_COLUMNS + 1))
    if len(names) > MAX_COLUMNS:
        raise _too_large(f"holds at most {MAX_COLUMNS:,} columns")
    # From all the classes, since the first rows may predict only those that are whole numbers.
    labels = pa.array(batch.prediction.classes or batch.prediction.predictions[:1]).type
    types = [pa.string()] * len(batch.kept) + [labels]
    types += [pa.float64()] * (len(names) - len(types) - 1) + [pa.string()]
    return pa.schema(zip(names, types, strict=True))


def _row_groups(batches: Iterable[Batch]) -> Iterator[list[Batch]]:
    group: list[Batch] = []
    size = 0
    for batch in batches:
        group.append(batch)
        size += sum(values.nbytes for _, _, values in numbers(batch))
        warned = sum(
            len(w.rows) * (1 + len(str(w.columns)) // 32) for w in batch.prediction.warnings
        )
        size += BYTES_PER_TEXT * (batch.rows * (len(batch.kept) + 1) + warned)
        size += sum(map(len, filter(None, chain.from_iterable(batch.kept.values()))))
        if size >= ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _columns(group: Sequence[Batch]) -> list[Any]:
    columns: list[Any] = [
        [c for batch in group for c in batch.kept[name]] for name in group[0].kept
    ]
    columns.append([label for batch in group for label in batch.prediction.predictions])
    for parts in zip(*map(numbers, group), strict=True):
        values = np.concatenate([values for _, _, values in parts])
        columns += list(np.ascontiguousarray(values.reshape(len(values), -1).T))
    return [*columns, pl.concat(map(row_warnings, group)).to_arrow().cast(pa.string())]


def _too_large(fault: str) -> TooLargeError:
    remedy = "Send the header 'Accept: text/csv', which has no such limit."
    return TooLargeError("too_large", f"A Parquet reply {fault}. {remedy}")
