"""Predictions as CSV that is safe to open in a spreadsheet."""

import io
import os
from collections.abc import Iterable
from itertools import chain, islice
from typing import IO

import numpy as np
import orjson
import polars as pl

from service.actions.predictions import Batch
from service.api.reply_columns import column_names, numbers, row_warnings
from service.blocks import Floats

# What a spreadsheet would take for a formula.
FORMULA = r"^(\s*[=+\-@]|[\t\r])"
NUMBER = r"^[+-]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
# An id such as -A7 or @bob can call no function and name no other file. A mark would break joins.
WORD = r"^[-+@][\w.\-]*$"
NEEDS_QUOTES = r'^$|[",\r\n]'
NEEDS_CARE = f"{FORMULA}|{NEEDS_QUOTES}"
NAMES_AT_ONCE = 2**8


def write(batches: Iterable[Batch], file: IO[bytes]) -> None:
    for batch in batches:
        if batch.first_row == 0:
            _write_header(batch, file)
        _write_rows(batch, file)


def _write_header(batch: Batch, file: IO[bytes]) -> None:
    names = column_names(batch)
    while some := list(islice(names, NAMES_AT_ONCE)):
        file.write(",".join(as_fields(pl.Series(some))).encode() + b",")
    file.seek(-1, os.SEEK_CUR)
    file.write(b"\n")


def _write_rows(batch: Batch, file: IO[bytes]) -> None:
    """The kept cells are made safe as one column: Polars pays for every column."""
    kept = as_fields(pl.Series(list(chain.from_iterable(batch.kept.values())), dtype=pl.String))
    columns = [kept.slice(start, batch.rows) for start in range(0, len(kept), batch.rows)]
    labels = pl.Series(batch.prediction.predictions, strict=False)
    columns.append(as_fields(labels) if labels.dtype == pl.String else labels)
    if blocks := [values.reshape(batch.rows, -1) for _, _, values in numbers(batch)]:
        columns += _as_columns(np.hstack(blocks))
    columns.append(as_fields(row_warnings(batch)))
    frame = pl.DataFrame({str(position): cells for position, cells in enumerate(columns)})
    frame.write_csv(text := io.BytesIO(), include_header=False, quote_style="never")
    file.write(text.getbuffer())


def _as_columns(matrix: Floats) -> list[pl.Series]:
    """Where there are more columns than rows, each row's numbers are one text, with commas."""
    if matrix.shape[1] <= len(matrix):
        return [*map(pl.Series, np.ascontiguousarray(matrix.T))]
    text = orjson.dumps(np.ascontiguousarray(matrix), option=orjson.OPT_SERIALIZE_NUMPY)
    return [pl.Series(text[2:-2].decode().split("],["))]


def as_fields(cells: pl.Series) -> pl.Series:
    if cells.null_count() == len(cells) or not cells.str.contains(NEEDS_CARE).any():
        return cells
    is_formula = cells.str.contains(FORMULA) & ~cells.str.contains(f"{NUMBER}|{WORD}")
    cells = ("'" + cells).zip_with(is_formula, cells)
    quoted = '"' + cells.str.replace_all('"', '""', literal=True) + '"'
    return quoted.zip_with(cells.str.contains(NEEDS_QUOTES), cells)
